/* A host in C:  c_host FOLDER_OF_PLUGINS */
#include <pdplug/pdplug.h>

#include <string.h>

#include "expect.h"

static PD_Status s;
#define OK(call) EXPECT(((call), s == C_SUCCESS))
#define FAILS(call, code) \
  EXPECT(((call), s == C_FAILED && PD_GetLastErrorCode() == PD_ERROR_##code))
#define SAME(a, b) (strcmp(a, b) == 0)
#define DIMS(...) ((const int64_t[]){__VA_ARGS__})
#define TENSORS(...) ((PD_Tensor* const[]){__VA_ARGS__})

static float numbers[] = {1, 2, 3, 4, 5, 6};

static PD_Tensor* on_numbers(int64_t rank, const int64_t* dims) {
  return PD_NewTensorFromMemory(NULL, PD_DTYPE_FLOAT32, rank, dims, NULL, numbers,
                                PD_TENSOR_READ_ONLY, NULL, NULL, &s);
}

static PD_Tensor* to(const PD_Tensor* tensor, const char* place) {
  return PD_NewTensorTo(tensor, PD_GetPlace(place, &s), PD_DTYPE_UNDEFINED, PD_FORMAT_PRESERVE, 0,
                        &s);
}

static double at(const PD_Tensor* tensor, int index) {
  PD_Tensor* host = PD_NewTensorTo(tensor, PD_GetPlaceAt(0), PD_DTYPE_FLOAT64, PD_FORMAT_CONTIGUOUS,
                                   PD_TO_COPY, &s);
  EXPECT(host);
  const double value = ((double*)PD_TensorGetDataPointer(host, &s))[index];
  PD_DeleteTensor(host);
  return value;
}

static void catalog(const char* folder) {
  uint32_t major = 0, minor = 0;
  PD_GetAbiVersion(&major, &minor);
  EXPECT(major == PD_ABI_MAJOR && minor + 1 > PD_ABI_MINOR);
  FAILS(PD_LoadPlugin("old_c", &s), NOT_FOUND);
  OK(PD_AddPluginFolder(folder, &s));
  const PD_PluginInfo* p = PD_LoadPlugin("old_c", &s);
  EXPECT(p && p->size >= sizeof *p && p == PD_GetPluginAt(1));
  EXPECT(SAME(p->name, "old_c") && SAME(p->version, "1.2.3") &&
         strstr(p->path, "libpdplug_old_c.so"));
  EXPECT(p->abi_major == PD_ABI_MAJOR && p->abi_minor <= minor);
  EXPECT(SAME(p->device_type, "old_c") && p->device_count == 2 && SAME(p->no_device_reason, ""));
  EXPECT(p->kernel_count == 4 && p->set_aside_count == 0);
  EXPECT(p->device_table->memory_copy_h2d && p->device_extension->describe);
  const PD_KernelInfo* k = p->kernels[1];
  EXPECT(SAME(k->op, "flip") && SAME(k->device_type, "old_c") && k->dtype == PD_DTYPE_FLOAT32);
  EXPECT(k->arg_dtypes[1] == PD_DTYPE_FLOAT64 && k->arg_layouts[0] == k->layout);
  const PD_OpInfo* op = PD_GetOp("scale", &s);
  EXPECT(op && SAME(op->name, "scale") && strstr(op->signature, "Tensor x") && *op->summary);
  EXPECT(op->input_count == 1 && op->attr_count == 3 && op->output_count == 1 && op->tier > 0);
  EXPECT((op->flags & PD_OP_ELEMENTWISE) && op->args[1]->kind == PD_ARG_TYPE_SCALAR);
  EXPECT(SAME(op->args[2]->name, "bias") && SAME(op->args[2]->default_value, "0"));
  EXPECT(p->kernels[0]->definition == PD_GetOp("add", &s) && PD_GetOpAt(0) && !PD_GetOpAt(1 << 30));
  OK(PD_LoadAllPlugins(&s));
}

static void dtypes_and_places(void) {
#define CHECK_DTYPE(dtype, name, bytes)                                                  \
  EXPECT(SAME(PD_DataTypeGetName(dtype), name) && PD_DataTypeGetSize(dtype) == (bytes)); \
  EXPECT(PD_DataTypeFromName(name, &s) == (dtype));
  PD_FOR_EACH_DTYPE(CHECK_DTYPE)
  EXPECT(SAME(PD_DataLayoutGetName(PD_LAYOUT_NHWC), "NHWC"));
  PD_Place* place = PD_GetPlace("old_c:5", &s);
  EXPECT(place && !PD_PlaceIsHost(place) && PD_PlaceGetDeviceId(place) == 5);
  EXPECT(SAME(PD_PlaceGetName(place), "old_c:5") &&
         SAME(PD_PlaceGetDescription(place, &s), "board 5"));

  PD_DeleteTensor(PD_NewTensorOn(place, PD_DTYPE_INT8, 1, DIMS(100), NULL, &s));
  PD_MemoryStats stats = {.size = sizeof stats};
  OK(PD_PlaceGetMemoryStats(place, &stats, &s));
  EXPECT(stats.allocated == 0 && stats.peak_allocated >= 100 && stats.reserved >= 100);
  EXPECT(stats.cache_misses == 1 && stats.device_total == 1000 && stats.device_free == 600);
  OK(PD_PlaceEmptyCache(place, &s));
  OK(PD_PlaceResetMemoryPeaks(place, &s));
  OK(PD_PlaceGetMemoryStats(place, &stats, &s));
  EXPECT(stats.peak_reserved == 0 && stats.cache_hits == 0 && stats.retries == 0);
}

static void count_release(void* count) { ++*(int*)count; }

static void tensors(void) {
  int released = 0;
  PD_Tensor* x = PD_NewTensorFromMemory(NULL, PD_DTYPE_FLOAT32, 2, DIMS(2, 3), NULL, numbers, 0,
                                        count_release, &released, &s);
  PD_Tensor* column = PD_NewTensorAsStrided(x, 1, DIMS(2), DIMS(-3), 16, &s);
  EXPECT(at(column, 0) == 5 && at(column, 1) == 2 && PD_TensorGetOffset(column, &s) == 16);
  EXPECT(PD_TensorGetNumDims(x, &s) == 2 && PD_TensorGetDim(x, 1, &s) == 3);
  EXPECT(PD_TensorGetNumStrides(x, &s) == 2 && PD_TensorGetStride(x, 0, &s) == 3);
  EXPECT(PD_TensorGetElementCount(x, &s) == 6 && PD_TensorGetByteSize(column, &s) == 8);
  EXPECT(PD_TensorGetHolder(x, &s) == PD_TensorGetHolder(column, &s));
  EXPECT(PD_PlaceIsHost(PD_TensorGetPlace(x, &s)) &&
         PD_TensorGetDataLayout(x, &s) == PD_LAYOUT_NCHW);
  FAILS(PD_TensorGetDim(x, 2, &s), OUT_OF_RANGE);
  FAILS(PD_NewTensorAsStrided(x, 1, DIMS(7), NULL, 0, &s), INVALID_ARGUMENT);

  PD_Tensor* y = PD_NewTensor();
  const PD_TensorView* view = PD_TensorGetView(y, &s);
  EXPECT(!PD_TensorIsInitialized(y, &s) && !PD_TensorIsValid(y, &s));
  OK(PD_TensorShareDataWith(y, x, &s));
  EXPECT(view->size >= sizeof *view && view->flags == PD_TENSOR_CONTIGUOUS &&
         view->data == numbers);
  OK(PD_TensorSetDims(y, 1, DIMS(2), &s));
  OK(PD_TensorSetStrides(y, 1, DIMS(2), &s));
  OK(PD_TensorSetOffset(y, 4, &s));
  OK(PD_TensorSetDataType(y, PD_DTYPE_INT32, &s));
  OK(PD_TensorSetDataLayout(y, PD_LAYOUT_NHWC, &s));
  EXPECT(view->rank == 1 && view->dims[0] == 2 && view->strides[0] == 2 && view->offset == 4);
  EXPECT(view->numel == 2 && view->dtype == PD_TensorGetPDDataType(y, &s) && view->flags == 0);

  size_t entries[] = {0, 1, 2}, bounds[] = {0, 3};
  PD_List data, offset;
  OK(PD_TensorResetLoD(x, (PD_List){3, entries}, (PD_List){2, bounds}, &s));
  OK(PD_TensorShareLoDWith(y, x, &s));
  OK(PD_TensorGetLoD(y, &data, &offset, &s));
  EXPECT(data.size == 3 && offset.size == 2 && ((size_t*)data.data)[2] == 2);
  PD_DeleteInt64List(data);
  PD_DeleteInt64List(offset);
  PD_DeleteInt32List((PD_List){0, NULL});
  PD_DeleteFloat32List((PD_List){0, NULL});
  PD_DeleteFloat64List((PD_List){0, NULL});

  OK(PD_TensorSetMemory(y, NULL, PD_DTYPE_FLOAT32, 1, DIMS(2), NULL, numbers, PD_TENSOR_READ_ONLY,
                        &s));
  FAILS(PD_TensorCopy(y, column, 0, &s), READ_ONLY);
  PD_DeleteTensor(x);
  EXPECT(released == 0);
  PD_DeleteTensor(column);
  EXPECT(released == 1);
}

static void dlpack(void) {
  PD_Tensor* x = to(on_numbers(1, DIMS(6)), "old_c:5");
  EXPECT(at(PD_NewTensorFromDLPack(PD_TensorToDLPack(x, &s), &s), 5) == 6);
  EXPECT(at(PD_NewTensorFromDLPackLegacy(PD_TensorToDLPackLegacy(x, &s), &s), 4) == 5);
  struct {
    void* data;
    int32_t device_type, device_id, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
  } dl;
  OK(PD_TensorFillDLTensor(x, &dl, &s));
  EXPECT(dl.shape[0] == 6 &&
         PD_DataTypeFromDLPack(dl.code, dl.bits, dl.lanes, &s) == PD_DTYPE_FLOAT32);
  int32_t type = 0, id = 0;
  OK(PD_PlaceToDLPack(PD_TensorGetPlace(x, &s), &type, &id, &s));
  EXPECT(type == 12 && id == dl.device_id &&
         PD_PlaceFromDLPack(type, id, &s) == PD_TensorGetPlace(x, &s));
}

static void attributes(void) {
  const PD_Attr attrs[] = {{NULL, PD_VALUE_BOOL, 0, {.i = 1}},
                           {NULL, PD_VALUE_INT, 0, {.i = -2}},
                           {"c", PD_VALUE_UINT, 0, {.u = 1ULL << 40}},
                           {"d", PD_VALUE_FLOAT, 0, {.f = 0.5}},
                           {"e", PD_VALUE_TEXT, 0, {.s = "0.1"}},
                           {"f", PD_VALUE_STRING, 0, {.s = "seven!!"}},
                           {"g", PD_VALUE_FLOAT, 0, {.f = 2.5}},
                           {"h", PD_VALUE_INTS, 2, {.ints = DIMS(1, 9)}},
                           {"i", PD_VALUE_DATA_TYPE, 0, {.i = PD_DTYPE_FLOAT64}},
                           {"j", PD_VALUE_STRING, 0, {.s = "NHWC"}},
                           {"k", PD_VALUE_STRING, 0, {.s = "old_c:5"}},
                           {"l", PD_VALUE_TEXT, 0, {.s = "[false, true]"}},
                           {"p", PD_VALUE_FLOATS, 1, {.floats = (double[]){15.25}}},
                           {"q", PD_VALUE_STRINGS, 2, {.strings = (const char*[]){"a", "abc"}}}};
  const double wanted[] = {1, -2, 0x1p40, 0.5, 0.1, 7,    22,    9, 12,
                           1, 5,  1,      12,  13,  14.5, 15.25, 3, 9};
  PD_Tensor* out = PD_NewTensor();
  OK(PD_CallOp("c_echo", NULL, NULL, 0, attrs, 14, &out, 1, &s));
  for (int i = 0; i < 36; ++i) EXPECT(at(out, i) == wanted[i % 18]);
  FAILS(PD_CallOp("c_echo", NULL, NULL, 0, NULL, 0, &out, 1, &s), WRONG_TYPE);
}

static void count_missed(const PD_MissedKernel* missed, void* total) {
  EXPECT(missed->size >= sizeof *missed && SAME(missed->device_type, "old_c") &&
         missed->seconds >= 0);
  EXPECT(missed->dtype == PD_DTYPE_FLOAT32 &&
         (SAME(missed->op, "add") || SAME(missed->op, "mine")));
  *(uint64_t*)total += missed->calls;
}

static void calls(void) {
  PD_Place* place = PD_GetPlace("old_c", &s);
  PD_Tensor* x = to(on_numbers(1, DIMS(6)), "old_c");
  PD_Tensor* backwards = PD_NewTensorAsStrided(x, 1, DIMS(6), DIMS(-1), 20, &s);
  PD_Tensor* out = PD_NewTensor();
  OK(PD_ClearMissedKernels(&s));
  OK(PD_CallOp("add", NULL, TENSORS(x, backwards), 2, NULL, 0, &out, 1, &s));
  PD_BoundOp* add = PD_NewBoundOp("add", place, PD_DTYPE_FLOAT32, NULL, 0, &s);
  OK(PD_BoundOpCall(add, TENSORS(out, x), 2, &out, 1, &s));
  PD_DeleteBoundOp(add);

  /* The kernel refuses rank 2, which leaves it to the CPU. */
  PD_Tensor* matrix = PD_NewTensorAsStrided(x, 2, DIMS(2, 3), NULL, 0, &s);
  PD_Tensor* doubled = PD_NewTensor();
  OK(PD_CallOp("add", NULL, TENSORS(matrix, matrix), 2, NULL, 0, &doubled, 1, &s));
  OK(PD_BeginFallback("mine", place, PD_DTYPE_FLOAT32, &s));
  OK(PD_EndFallback("mine", place, PD_DTYPE_FLOAT32, 0.5, &s));
  uint64_t missed = 0;
  OK(PD_VisitMissedKernels(count_missed, &missed, &s));
  EXPECT(missed == 2 && at(out, 0) == 8 && at(out, 5) == 13 && at(doubled, 5) == 12);

  PD_Tensor* third = PD_NewTensorAsStrided(x, 0, NULL, NULL, 8, &s);
  PD_Tensor* twice = PD_NewTensorOn(place, PD_DTYPE_FLOAT64, 0, NULL, NULL, &s);
  OK(PD_CallOp("flip", NULL, &third, 1, NULL, 0, &twice, 1, &s));
  EXPECT(at(twice, 0) == 6);

  PD_Tensor* items = PD_NewTensorList(TENSORS(on_numbers(0, NULL), to(third, "cpu")), 2, &s);
  PD_Tensor* results[] = {PD_NewTensor(), PD_NewTensor()};
  OK(PD_CallOp("c_offsets", NULL, TENSORS(on_numbers(0, NULL), items), 2, NULL, 0,
               TENSORS(PD_NewTensorList(results, 2, &s)), 1, &s));
  EXPECT(at(results[0], 0) == 2 && at(results[1], 0) == 4 &&
         PD_TensorVectorToList(items).size == 2);

  FAILS(to(PD_NewTensorOn(NULL, PD_DTYPE_INT8, 1, DIMS(13), NULL, &s), "old_c"), DEVICE);
  EXPECT(strstr(PD_GetLastErrorMessage(), "13 bytes are unlucky"));
}

static void inference(void) {
  PD_MetaTensor* x = PD_NewMetaTensor();
  PD_MetaTensor* out = PD_NewMetaTensor();
  OK(PD_MetaTensorSetDims(x, 2, DIMS(3, -1), &s));
  OK(PD_MetaTensorSetDataType(x, PD_DTYPE_BFLOAT16, &s));
  OK(PD_InferOp("transpose", &x, 1, &(PD_Attr){"perm", PD_VALUE_TEXT, 0, {.s = "1,0"}}, 1, &out, 1,
                &s));
  EXPECT(PD_MetaTensorIsValid(out, &s) && PD_MetaTensorGetPDDataType(out, &s) == PD_DTYPE_BFLOAT16);
  EXPECT(PD_MetaTensorGetNumDims(out, &s) == 2 && PD_MetaTensorGetDim(out, 1, &s) == 3);
  EXPECT(PD_MetaTensorGetElementCount(out, &s) == -1 && PD_MetaTensorGetNumStrides(out, &s) == 2);
  OK(PD_MetaTensorSetStrides(out, 2, DIMS(8, 2), &s));
  OK(PD_MetaTensorSetDataLayout(out, PD_LAYOUT_NHWC, &s));
  EXPECT(PD_MetaTensorGetStride(out, 1, &s) == 2 &&
         PD_MetaTensorGetDataLayout(out, &s) == PD_LAYOUT_NHWC);
  PD_DeleteMetaTensor(x);
  PD_DeleteMetaTensor(out);
}

static void streams(const char* name) {
  PD_Place* place = PD_GetPlace(name, &s);
  PD_Stream first = PD_NewStream(place, &s), second = PD_NewStream(place, &s);
  PD_Event event = PD_NewEvent(place, &s);
  PD_Tensor* pinned = PD_NewTensorPinned(place, PD_DTYPE_FLOAT32, 1, DIMS(6), NULL, &s);
  EXPECT(PD_TensorGetView(pinned, &s)->flags & PD_TENSOR_PINNED);
  OK(PD_PlaceSetCurrentStream(place, first, &s));
  EXPECT(first != second && PD_PlaceGetCurrentStream(place, &s) == first);
  PD_Tensor* x = to(on_numbers(1, DIMS(6)), name);
  OK(PD_CallOp("add", NULL, TENSORS(x, x), 2, NULL, 0, &x, 1, &s));
  OK(PD_TensorCopy(pinned, x, PD_TO_NON_BLOCKING, &s));
  OK(PD_EventRecord(place, event, first, &s));
  OK(PD_StreamWaitEvent(place, second, event, &s));
  OK(PD_TensorUseOnStream(x, second, &s));
  OK(PD_StreamSynchronize(place, second, &s));
  OK(PD_EventSynchronize(place, event, &s));
  EXPECT(PD_EventIsDone(place, event, &s) && ((float*)PD_TensorGetView(pinned, &s)->data)[5] == 12);
  OK(PD_PlaceSynchronize(place, &s));
  OK(PD_StreamIsDone(place, first, &s));
  OK(PD_DeleteEvent(place, event, &s));
  OK(PD_DeleteStream(place, first, &s));
  OK(PD_DeleteStream(place, second, &s));
}

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  catalog(argv[1]);
  dtypes_and_places();
  tensors();
  dlpack();
  attributes();
  calls();
  inference();
  streams("old_cpp:1");
  streams("sim:0");
  puts("ok");
  return 0;
}
