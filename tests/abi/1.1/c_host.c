/* A host in C, for what 1.1 added:  c_host FOLDER_OF_PLUGINS */
#include <pdplug/pdplug.h>

#include <string.h>

#include "expect.h"

static PD_Status s;
#define OK(call) EXPECT(((call), s == C_SUCCESS))
#define FAILS(call, code) \
  EXPECT(((call), s == C_FAILED && PD_GetLastErrorCode() == PD_ERROR_##code))
#define SAME(a, b) (strcmp(a, b) == 0)
#define TENSORS(...) ((PD_Tensor* const[]){__VA_ARGS__})

static PD_Place *old, *sim;

static PD_Tensor* scalar(float value, PD_Place* place) {
  PD_Tensor* host = PD_NewTensorFromMemory(NULL, PD_DTYPE_FLOAT32, 1, (int64_t[]){1}, NULL, &value,
                                           0, NULL, NULL, &s);
  PD_Tensor* result =
      PD_NewTensorTo(host, place, PD_DTYPE_UNDEFINED, PD_FORMAT_PRESERVE, PD_TO_COPY, &s);
  PD_DeleteTensor(host);
  EXPECT(result);
  return result;
}

static float value_of(const PD_Tensor* tensor) {
  PD_Tensor* host =
      PD_NewTensorTo(tensor, PD_GetPlaceAt(0), PD_DTYPE_UNDEFINED, PD_FORMAT_PRESERVE, 0, &s);
  EXPECT(host);
  const float value = *(float*)PD_TensorGetDataPointer(host, &s);
  PD_DeleteTensor(host);
  return value;
}

static PD_Tensor* call(const char* op, PD_Tensor* x, PD_Tensor* y) {
  PD_Tensor* out = PD_NewTensor();
  OK(PD_CallOp(op, NULL, TENSORS(x, y), y ? 2 : 1, NULL, 0, &out, 1, &s));
  return out;
}

static void catalog(const char* folder) {
  OK(PD_AddPluginFolder(folder, &s));
  OK(PD_LoadHardwarePlugins(&s));
  for (size_t i = 0; PD_GetPluginAt(i); ++i) EXPECT(!SAME(PD_GetPluginAt(i)->name, "sim"));
  const PD_PluginInfo* plugin = PD_LoadPlugin("old_c", &s);
  EXPECT(plugin->arithmetic == (PD_ARITHMETIC_FLUSH_SUBNORMALS | PD_ARITHMETIC_TF32));
  EXPECT(plugin->composite_count == 1 && SAME(plugin->composites[0]->needs, "add:key!"));
  OK(old = PD_GetPlace("old_c:0", &s));
  OK(sim = PD_GetPlace("sim:0", &s));

  const PD_OpInfo* add = PD_GetOpOn("add", old, &s);
  EXPECT(SAME(add->qualified_name, "pdplug::add") && add->level == PD_OP_LEVEL_CORE);
  EXPECT(add->since_minor == 0 && add->dtype_count > 0 && add->dtypes[0] != PD_DTYPE_UNDEFINED);
  EXPECT(strstr(add->samples, "x=") && PD_GetOp("matmul", &s)->timed_flops > 0);
  EXPECT(PD_GetOp("pdplug::attention", &s)->level == PD_OP_LEVEL_FUSED);
  EXPECT(PD_GetOp("silu", &s)->level == PD_OP_LEVEL_COMPOSITE);
  const PD_OpInfo* own = PD_GetOp("old_c::twice_plus", &s);
  EXPECT(own->flags == (PD_OP_PURE_INFERENCE | PD_OP_UPDATES_IN_PLACE));
  EXPECT(SAME(own->gradient->name, "twice_plus_grad") && SAME(own->serves, "vendor::twice_plus"));
  EXPECT(PD_GetOp("old_c::accumulate", &s)->args[0]->is_written);
  EXPECT(PD_GetKernelOn("add", old, PD_DTYPE_FLOAT32, &s)->needs == NULL);
  EXPECT(!PD_GetKernelOn("matmul", old, PD_DTYPE_FLOAT32, &s) && s == C_SUCCESS);
}

static void count_launches(const PD_CompositeUse* use, void* launches) {
  EXPECT(SAME(use->op, "twice_plus_grad") && SAME(use->device_type, "old_c"));
  EXPECT(use->size >= sizeof *use && use->dtype == PD_DTYPE_FLOAT32 && use->calls == 1);
  *(uint64_t*)launches += use->launches;
}

static void composites_and_written_inputs(void) {
  PD_Tensor* x = scalar(3, old);
  EXPECT(value_of(call("old_c::twice_plus_grad", x, NULL)) == 6);
  uint64_t launches = 0;
  OK(PD_VisitCompositeUses(count_launches, &launches, &s));
  EXPECT(launches == 1);
  OK(PD_CallOp("old_c::accumulate", NULL, TENSORS(x, scalar(4, old)), 2, NULL, 0, NULL, 0, &s));
  EXPECT(value_of(x) == 7);

  PD_Tensor* storage = PD_NewTensorOnStorageAt(old, PD_TensorGetView(x, &s)->data, &s);
  EXPECT(storage && PD_TensorGetView(storage, &s)->dtype == PD_DTYPE_UINT8);
  EXPECT(!PD_NewTensorOnStorageAt(old, &launches, &s) && s == C_SUCCESS);
}

static bool never(void) { return false; }

static void properties_and_timers(void) {
  PD_DeviceProperties properties = {.size = sizeof properties};
  OK(PD_PlaceGetProperties(old, &properties, &s));
  EXPECT(properties.total_memory == 1000 && properties.compute_units == 7);
  EXPECT(properties.major == 2 && properties.minor == 3);
  EXPECT(PD_PlaceHasDataType(old, PD_DTYPE_INT8, &s));
  EXPECT(!PD_PlaceHasDataType(old, PD_DTYPE_FLOAT64, &s));
  EXPECT(PD_PlaceHasTimers(old, &s) && PD_PlaceHasCollectives(old, &s));
  EXPECT(!PD_StreamIsCapturing(old, NULL, &s) && s == C_SUCCESS);

  PD_Tensor* x = scalar(1, old);
  PD_Timestamp* start = PD_NewTimestamp(old, NULL, &s);
  call("add", call("add", x, x), x);
  PD_Timestamp* end = PD_NewTimestamp(old, NULL, &s);
  PD_SetInterruptCheck(never);
  EXPECT(PD_TimestampGetSecondsSince(end, start, &s) == 2);
  PD_SetInterruptCheck(NULL);
  PD_DeleteTimestamp(start);
  PD_DeleteTimestamp(end);
}

static void programs(uint32_t flags) {
  PD_Tensor *x = scalar(0, old), *y = scalar(10, old);
  PD_Recording* recording = PD_NewRecording(old, &s);
  EXPECT(PD_PlaceIsRecording(old, &s) && !PD_PlaceIsRecording(NULL, &s));
  PD_Tensor* twice = call("add", x, x);
  PD_Tensor* sum = call("add", twice, y);
  PD_Tensor* result = call("add", sum, y);
  PD_DeleteTensor(twice);
  PD_DeleteTensor(sum);
  PD_Program* program = PD_RecordingFinish(recording, &x, 1, &result, 1, flags, &s);
  PD_DeleteRecording(recording);
  EXPECT(PD_ProgramAccepts(program, &y, 1, &s));
  EXPECT(!PD_ProgramAccepts(program, TENSORS(scalar(0, sim)), 1, &s));
  PD_Tensor *in = scalar(3, old), *out = PD_NewTensor();
  for (int i = 0; i < 8; ++i) {
    OK(PD_ProgramReplay(program, &in, 1, &out, 1, &s));
    EXPECT(value_of(out) == 26);
  }
  PD_ProgramStats stats = {.size = sizeof stats};
  OK(PD_ProgramGetStats(program, &stats, &s));
  EXPECT(stats.input_count == 1 && stats.output_count == 1);
  EXPECT(stats.calls[PD_PROGRAM_RECORDED] == 3 && stats.temporary_bytes > 0);
  EXPECT(stats.calls[PD_PROGRAM_LAUNCHES] == (flags ? 3 : 2));
  EXPECT(flags ? stats.plain_launches == 3 && !stats.graph_launches : stats.graph_launches == 1);
  EXPECT(!strstr(PD_ProgramGetText(program, PD_PROGRAM_FUSED, &s), "twice_plus") == (flags != 0));
  PD_DeleteProgram(program);
}

static float uniform(int32_t seed, PD_Tensor* out) {
  const PD_Attr attrs[] = {{"shape", PD_VALUE_TEXT, 0, {.s = "[1]"}},
                           {"seed", PD_VALUE_INT, 0, {.i = seed}}};
  OK(PD_CallOp("uniform", sim, NULL, 0, attrs, 2, &out, 1, &s));
  return PD_PlaceIsRecording(sim, &s) ? 0 : value_of(out);
}

static int32_t draw_seed(void* seed) { return *(int32_t*)seed; }
static void forget_seed(void* seed) { *(int32_t*)seed = 0; }
static uint64_t constant(void* number) { return *(uint64_t*)number; }

static void a_frameworks_generator(void) {
  uint64_t number = 42;
  const PD_FrameworkHooks hooks = {sizeof hooks, &number, constant, NULL};
  PD_SetFrameworkHooks(&hooks);
  EXPECT(uniform(0, PD_NewTensor()) == uniform(0, PD_NewTensor()));
  PD_SetFrameworkHooks(NULL);

  int32_t seed = 5;
  PD_Tensor *result = PD_NewTensor(), *out = PD_NewTensor();
  PD_Recording* recording = PD_NewRecording(sim, &s);
  uniform(PD_PlaceRecordSeed(sim, draw_seed, forget_seed, &seed, &s), result);
  PD_Program* program = PD_RecordingFinish(recording, NULL, 0, &result, 1, 0, &s);
  PD_DeleteRecording(recording);
  OK(PD_ProgramReplay(program, NULL, 0, &out, 1, &s));
  EXPECT(value_of(out) == uniform(5, PD_NewTensor()));
  PD_DeleteProgram(program);
  EXPECT(seed == 0);
}

static void collectives(void) {
  static char id[PD_COMMUNICATOR_ID_BYTES];
  OK(PD_PlaceMakeCommunicatorId(old, id, &s));
  PD_Communicator* group = PD_NewCommunicator(old, id, 0, 1, 60, &s);
  PD_Tensor* out = scalar(0, old);
  const int32_t self = 0;
  OK(PD_CommunicatorAllReduce(group, out, scalar(1, old), PD_REDUCE_MEAN, &s));
  EXPECT(value_of(out) == 1);
  OK(PD_CommunicatorAllGather(group, out, scalar(2, old), &s));
  EXPECT(value_of(out) == 2);
  OK(PD_CommunicatorReduceScatter(group, out, scalar(3, old), PD_REDUCE_MAX, &s));
  EXPECT(value_of(out) == 3);
  OK(PD_CommunicatorAllToAll(group, out, scalar(4, old), &s));
  OK(PD_CommunicatorBroadcast(group, out, 0, &s));
  EXPECT(value_of(out) == 4);
  OK(PD_CommunicatorSendAndReceive(group, TENSORS(scalar(5, old)), &self, 1, &out, &self, 1, &s));
  EXPECT(value_of(out) == 5);
  OK(PD_CommunicatorAllReduce(group, out, scalar(6, old), PD_REDUCE_PRODUCT, &s));
  EXPECT(value_of(out) == 6); /* the plugin refuses that reduction, so the runtime makes it */
  OK(PD_CommunicatorCheck(group, &s));
  OK(PD_CommunicatorAbort(group, &s));
  FAILS(PD_CommunicatorCheck(group, &s), DEVICE);
  PD_DeleteCommunicator(group);
}

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  catalog(argv[1]);
  composites_and_written_inputs();
  properties_and_timers();
  programs(0);
  programs(PD_PROGRAM_NO_FUSION | PD_PROGRAM_NO_GRAPHS);
  a_frameworks_generator();
  collectives();
  puts("ok");
  return 0;
}
