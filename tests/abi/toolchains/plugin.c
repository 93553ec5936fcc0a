/* The device NAME. Its `add` and its download fail for 101 elements. */
#include <pdplug/pdplug.h>

#include <stdlib.h>
#include <string.h>

static C_Status allocate(C_Device device, void** data, size_t size) {
  return (void)device, (*data = malloc(size)) ? C_SUCCESS : C_FAILED;
}

static C_Status deallocate(C_Device device, void* data, size_t size) {
  return (void)device, (void)size, free(data), C_SUCCESS;
}

static C_Status upload(C_Device device, void* to, const void* from, size_t size) {
  return (void)device, memcpy(to, from, size), C_SUCCESS;
}

static C_Status download(C_Device device, void* to, const void* from, size_t size) {
  if (size != 101 * sizeof(float)) return upload(device, to, from, size);
  PD_SetError(PD_ERROR_DEVICE, "the download of " NAME " fails");
  return C_ERROR;
}

static void add(PD_KernelContext* context) {
  const PD_KernelArgs* args = PD_KernelContextGetArgs(context);
  const int64_t count = args->input_views[0]->numel;
  if (count == 101) {
    PD_FailKernel(PD_ERROR_KERNEL, "the kernel of " NAME " fails");
    return;
  }
  const float* x = args->input_views[0]->data;
  const float* y = args->input_views[1]->data;
  float* sum = PD_DeviceContextAllocateTensor(args->device_context, args->outputs[0], 0,
                                              PD_DTYPE_FLOAT32, NULL);
  for (int64_t i = 0; i < count; ++i) sum[i] = x[i] + y[i];
}

static void init(CustomRuntimeParams* params) {
  params->device_type = NAME;
  params->interface->device_memory_allocate = allocate;
  params->interface->device_memory_deallocate = deallocate;
  params->interface->memory_copy_h2d = upload;
  params->interface->memory_copy_d2h = download;
  PD_KernelArgumentType tensors[] = {PD_ARG_TYPE_TENSOR, PD_ARG_TYPE_TENSOR};
  PD_RegisterPhiKernel("add", NAME, PD_DTYPE_FLOAT32, PD_LAYOUT_ANY, 2, tensors, 0, NULL, 1,
                       tensors, NULL, add, NULL);
}

PD_PLUGIN(NAME, "1.0", init);
