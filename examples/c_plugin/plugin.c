/* A whole plugin in C: the device "cdev", whose memory is plain malloc, and a float32 `add`.
 *
 *   cc -std=c11 -shared -fPIC plugin.c $(pkg-config --cflags --libs pdplug-plugin) \
 *     -o libpdplug_cdev.so
 */
#include <pdplug/pdplug.h>

#include <stdlib.h>
#include <string.h>

static C_Status allocate(C_Device device, void** data, size_t size) {
  (void)device;
  *data = malloc(size);
  return *data ? C_SUCCESS : C_FAILED;
}

static C_Status deallocate(C_Device device, void* data, size_t size) {
  (void)device, (void)size;
  free(data);
  return C_SUCCESS;
}

static C_Status copy(C_Device device, void* dst, const void* src, size_t size) {
  (void)device;
  memcpy(dst, src, size);
  return C_SUCCESS;
}

/* The host has checked the dtypes, made the inputs dense and set the output's dims. With these
 * parameters the function is also the eager entry that Paddle calls. */
static void add(const PD_DeviceContext* device, const PD_Tensor* x, const PD_Tensor* y,
                PD_Tensor* out) {
  const int64_t count = PD_TensorGetElementCount(out, NULL);
  if (PD_TensorGetElementCount(x, NULL) != count || PD_TensorGetElementCount(y, NULL) != count) {
    PD_FailKernel(PD_ERROR_UNSUPPORTED, "this add does not broadcast");
    return;
  }
  /* A failure with no status to go to fails the call, so it is enough to stop. */
  float* sum = PD_DeviceContextAllocateTensor(device, out, 0, PD_DTYPE_FLOAT32, NULL);
  if (!sum || count == 0) return;
  const float* a = PD_TensorGetDataPointer(x, NULL);
  const float* b = PD_TensorGetDataPointer(y, NULL);
  for (int64_t i = 0; i < count; ++i) sum[i] = a[i] + b[i];
}

static void add_kernel(PD_KernelContext* context) {
  add(PD_KernelContextGetDeviceContext(context), PD_KernelContextInputAt(context, 0),
      PD_KernelContextInputAt(context, 1), PD_KernelContextOutputAt(context, 0));
}

static void init(CustomRuntimeParams* params) {
  params->device_type = "cdev";
  params->interface->device_memory_allocate = allocate;
  params->interface->device_memory_deallocate = deallocate;
  params->interface->memory_copy_h2d = copy;
  params->interface->memory_copy_d2h = copy;

  PD_KernelArgumentType tensors[] = {PD_ARG_TYPE_TENSOR, PD_ARG_TYPE_TENSOR};
  PD_RegisterPhiKernel("add", "cdev", PD_DTYPE_FLOAT32, PD_LAYOUT_ANY, 2, tensors, 0, NULL, 1,
                       tensors, NULL, add_kernel, PD_EAGER_ENTRY(add));
}

PD_PLUGIN("cdev", "1.0", init);
