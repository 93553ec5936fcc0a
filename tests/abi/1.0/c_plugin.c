/* A plugin in C: the device "old_c", and ops that report what a kernel and its inference see. */
#include <pdplug/pdplug.h>

#include <stdio.h>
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
  if (size == 13) {
    PD_SetError(PD_ERROR_DEVICE, "13 bytes are unlucky");
    return C_ERROR;
  }
  memcpy(dst, src, size);
  return C_SUCCESS;
}

static C_Status count_devices(size_t* count) { return *count = 2, C_SUCCESS; }
static C_Status list_devices(size_t* ids) { return ids[0] = 0, ids[1] = 5, C_SUCCESS; }

static C_Status memory_stats(C_Device device, size_t* total, size_t* spare) {
  return (void)device, *total = 1000, *spare = 600, C_SUCCESS;
}

static C_Status describe(C_Device device, char* text, size_t capacity) {
  snprintf(text, capacity, "board %d", device->id);
  return C_SUCCESS;
}

/* Strided, of rank 1, through the views. */
static void add(PD_KernelContext* context) {
  const PD_KernelArgs* args = PD_KernelContextGetArgs(context);
  if (args->size < sizeof *args || args->input_count != 2 || args->output_count != 1 ||
      args->stream || args->inputs[1] != PD_KernelContextInputAt(context, 1)) {
    PD_FailKernel(PD_ERROR_KERNEL, "wrong arguments");
    return;
  }
  const PD_TensorView* x = args->input_views[0];
  const PD_TensorView* y = args->input_views[1];
  const PD_TensorView* out = args->output_views[0];
  if (x->rank != 1) {
    PD_FailKernel(PD_ERROR_UNSUPPORTED, "rank 1 only");
    return;
  }
  PD_DeviceContextAllocateTensor(args->device_context, args->outputs[0], 0, x->dtype, NULL);
  for (int64_t i = 0; i < out->numel; ++i) {
    ((float*)out->data)[i * out->strides[0]] =
        ((float*)x->data)[i * x->strides[0]] + ((float*)y->data)[i * y->strides[0]];
  }
}

/* The last of each attribute of c_echo. The two contexts have getters of the same names. */
enum { kAttrs = 18 };
#define LAST(T, list) ((T*)(list).data)[(list).size - 1]
#define READ_ATTRS(Context, context, seen)                                                    \
  do {                                                                                        \
    PD_IntArray* array = Context##IntArrayAttrAt(context, 7);                                 \
    const PD_List bools = Context##ListBoolAttrAt(context, 11);                               \
    const PD_List strings = Context##ListStringAttrAt(context, 16);                           \
    const PD_List scalars = Context##ListScalarAttrAt(context, 17);                           \
    const double all[kAttrs] = {Context##BoolAttrAt(context, 0),                              \
                                Context##Int32AttrAt(context, 1),                             \
                                (double)Context##Int64AttrAt(context, 2),                     \
                                Context##FloatAttrAt(context, 3),                             \
                                Context##DoubleAttrAt(context, 4),                            \
                                (double)strlen(Context##StringAttrAt(context, 5)),            \
                                sum_of_conversions(Context##ScalarAttrAt(context, 6)),        \
                                (double)((int64_t*)PD_IntArrayGetDataPointer(array)           \
                                             .data)[PD_IntArrayGetElementCount(array) - 1],   \
                                Context##DataTypeAttrAt(context, 8),                          \
                                Context##DataLayoutAttrAt(context, 9),                        \
                                PD_PlaceGetDeviceId(Context##PlaceAttrAt(context, 10)),       \
                                LAST(uint8_t, bools),                                         \
                                LAST(int32_t, Context##ListInt32AttrAt(context, 12)),         \
                                (double)LAST(int64_t, Context##ListInt64AttrAt(context, 13)), \
                                LAST(float, Context##ListFloatAttrAt(context, 14)),           \
                                LAST(double, Context##ListDoubleAttrAt(context, 15)),         \
                                (double)strlen(LAST(char*, strings)),                         \
                                PD_ScalarGetDataType(LAST(PD_Scalar*, scalars))};             \
    memcpy(seen, all, sizeof all);                                                            \
    PD_DeleteUInt8List(bools);                                                                \
    PD_DeletePointerList(strings);                                                            \
    PD_DeletePointerList(scalars);                                                            \
  } while (0)

static double sum_of_conversions(PD_Scalar* s) {
  return (double)(PD_ScalarGetBoolData(s) + PD_ScalarGetInt8Data(s) + PD_ScalarGetInt16Data(s) +
                  PD_ScalarGetInt32Data(s) + PD_ScalarGetInt64Data(s)) +
         (double)(PD_ScalarGetUInt8Data(s) + PD_ScalarGetUInt16Data(s) + PD_ScalarGetUInt32Data(s) +
                  PD_ScalarGetUInt64Data(s)) +
         PD_ScalarGetFloat32Data(s) + PD_ScalarGetFloat64Data(s);
}

static double seen_by_inference[kAttrs];

static void infer_echo(PD_InferMetaContext* context) {
  READ_ATTRS(PD_InferMetaContext, context, seen_by_inference);
  PD_MetaTensor* out = PD_InferMetaContextOutputAt(context, 0);
  PD_MetaTensorSetDims(out, 2, (int64_t[]){2, kAttrs}, NULL);
  PD_MetaTensorSetDataType(out, PD_DTYPE_FLOAT64, NULL);
}

static void echo(PD_KernelContext* context) {
  double* out = PD_DeviceContextAllocateTensor(PD_KernelContextGetDeviceContext(context),
                                               PD_KernelContextOutputAt(context, 0), 0,
                                               PD_DTYPE_FLOAT64, NULL);
  READ_ATTRS(PD_KernelContext, context, out);
  memcpy(out + kAttrs, seen_by_inference, sizeof seen_by_inference);
}

/* (x0, x1[]) -> (out0[]): each output is x0 plus the same item of x1, all of rank 0. */
static void infer_offsets(PD_InferMetaContext* context) {
  const PD_List items = PD_InferMetaContextMultiInputAt(context, 1);
  const PD_List outs = PD_InferMetaContextMultiOutputAt(context, 0);
  const PD_DataType dtype =
      PD_MetaTensorGetPDDataType(PD_InferMetaContextInputAt(context, 0), NULL);
  for (size_t i = 0; i < outs.size; ++i)
    PD_MetaTensorSetDataType(((PD_MetaTensor**)outs.data)[i], dtype, NULL);
  const bool paired = items.size == outs.size;
  PD_DeletePointerList(items);
  PD_DeletePointerList(outs);
  if (!paired) PD_FailKernel(PD_ERROR_INVALID_ARGUMENT, "one output for each item");
}

static void offsets(PD_KernelContext* context) {
  const PD_List items = PD_KernelContextMultiInputAt(context, 1);
  const PD_List outs = PD_KernelContextMultiOutputAt(context, 0);
  const float* base = PD_TensorGetDataPointer(PD_KernelContextInputAt(context, 0), NULL);
  for (size_t i = 0; i < outs.size; ++i) {
    float* out = PD_DeviceContextAllocateTensor(NULL, ((PD_Tensor**)outs.data)[i], 0,
                                                PD_DTYPE_FLOAT32, NULL);
    *out = *base + *(float*)PD_TensorGetDataPointer(((PD_Tensor**)items.data)[i], NULL);
  }
  PD_DeletePointerList(items);
  PD_DeletePointerList(outs);
}

/* Registered as "flip", a name that is no op in 1.0 and is not registered as one here. If a later
 * release defines it, this kernel must keep its own meaning: out = 2 x, with x cast to float64. */
static void twice(PD_KernelContext* context) {
  const PD_DeviceContext* device = PD_KernelContextGetDeviceContext(context);
  PD_DeviceContextSetSeed(device, 7, NULL);
  const uint64_t first = PD_DeviceContextGetRandom(device, NULL);
  PD_DeviceContextSetSeed(device, PD_DeviceContextGetSeed(device, NULL), NULL);
  if (PD_DeviceContextGetRandom(device, NULL) != first || PD_DeviceContextGetStream(device, NULL)) {
    PD_FailKernel(PD_ERROR_KERNEL, "wrong device context");
    return;
  }
  double* out = PD_DeviceContextAllocateTensor(device, PD_KernelContextOutputAt(context, 0), 0,
                                               PD_DTYPE_FLOAT64, NULL);
  *out = 2 * *(double*)PD_TensorGetDataPointer(PD_KernelContextInputAt(context, 0), NULL);
}

static void define_twice(const PD_KernelKey* key, PD_Kernel* kernel) {
  PD_KernelArgsDef* args = PD_KernelGetArgsDef(kernel, NULL);
  const PD_List lists[] = {PD_KernelArgsDefGetInputArgDefs(args, NULL),
                           PD_KernelArgsDefGetOutputArgDefs(args, NULL)};
  for (int i = 0; i < 2; ++i) {
    PD_TensorArgDef* arg = LAST(PD_TensorArgDef*, lists[i]);
    if (PD_KernelKeyGetDataType((PD_KernelKey*)key, NULL) == PD_DTYPE_FLOAT32)
      PD_TensorArgDefSetDataType(arg, PD_DTYPE_FLOAT64, NULL);
    PD_TensorArgDefSetDataLayout(arg, PD_KernelKeyGetLayout((PD_KernelKey*)key, NULL), NULL);
    PD_DeletePointerList(lists[i]);
  }
}

static void never_called(void) { abort(); }

static void init(CustomRuntimeParams* params) {
  params->device_type = "old_c";
  params->sub_device_type = "v1";
  C_DeviceInterface* table = params->interface;
  table->device_memory_allocate = table->host_memory_allocate = allocate;
  table->device_memory_deallocate = table->host_memory_deallocate = deallocate;
  table->memory_copy_h2d = table->memory_copy_d2h = table->memory_copy_d2d = copy;
  table->get_device_count = count_devices;
  table->get_device_list = list_devices;
  table->device_memory_stats = memory_stats;
  PD_RegisterDeviceExtension(
      &(PD_DeviceExtension){.size = sizeof(PD_DeviceExtension), .describe = describe});

  PD_KernelArgumentType tensors[] = {PD_ARG_TYPE_TENSOR, PD_ARG_TYPE_TENSOR,
                                     PD_ARG_TYPE_LIST_TENSOR};
  PD_RegisterPhiKernel("add", "old_c", PD_DTYPE_FLOAT32, PD_LAYOUT_STRIDED, 2, tensors, 0, NULL, 1,
                       tensors, NULL, add, PD_EAGER_ENTRY(never_called));
  PD_RegisterPhiKernel("flip", "old_c", PD_DTYPE_FLOAT32, PD_LAYOUT_ANY, 1, tensors, 0, NULL, 1,
                       tensors, define_twice, twice, NULL);

  PD_RegisterOperator("c_offsets", 2, tensors + 1, 0, NULL, 1, tensors + 2, infer_offsets);
  PD_RegisterPhiKernel("c_offsets", "cpu", PD_DTYPE_FLOAT32, PD_LAYOUT_ANY, 2, tensors + 1, 0, NULL,
                       1, tensors + 2, NULL, offsets, NULL);

  PD_KernelArgumentType attrs[kAttrs] = {
      PD_ARG_TYPE_BOOL,         PD_ARG_TYPE_INT32,       PD_ARG_TYPE_INT64,
      PD_ARG_TYPE_FLOAT32,      PD_ARG_TYPE_FLOAT64,     PD_ARG_TYPE_STRING,
      PD_ARG_TYPE_SCALAR,       PD_ARG_TYPE_INT_ARRAY,   PD_ARG_TYPE_DATA_TYPE,
      PD_ARG_TYPE_DATA_LAYOUT,  PD_ARG_TYPE_PLACE,       PD_ARG_TYPE_LIST_BOOL,
      PD_ARG_TYPE_LIST_INT32,   PD_ARG_TYPE_LIST_INT64,  PD_ARG_TYPE_LIST_FLOAT32,
      PD_ARG_TYPE_LIST_FLOAT64, PD_ARG_TYPE_LIST_STRING, PD_ARG_TYPE_LIST_SCALAR};
  PD_RegisterOp(
      "c_echo(bool a, int b, int64 c, float d, double e, str f, Scalar g, IntArray h, DataType i, "
      "DataLayout j, Place k, bool[] l, int[] m = [1, 12], int64[] n = [13], float[] o = [14.5], "
      "double[] p = [], str[] q = [], Scalar[] r = [1, 2]) -> (Tensor out)",
      infer_echo, 0);
  PD_RegisterPhiKernel("c_echo", "cpu", PD_DTYPE_UNDEFINED, PD_LAYOUT_ANY, 0, NULL, kAttrs, attrs,
                       1, tensors, NULL, echo, NULL);
}

PD_PLUGIN("old_c", "1.2.3", init);
