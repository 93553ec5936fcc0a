/* A plugin in C with what 1.1 added: the device "old_c", which has every optional group of
 * callbacks, and ops with a composite, a gradient and a pattern. Its work is done at once. */
#include <pdplug/pdplug.h>

#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* out = a * x + y */
typedef struct Job {
  float* out;
  const float *x, *y;
  float a;
  int64_t count;
} Job;

struct PD_Graph_st {
  Job jobs[8];
  int count;
};
struct C_Stream_st {
  PD_Graph capture;
};
struct C_Event_st {
  double seconds;
};
struct PD_NativeCommunicator_st {
  bool aborted;
};

static double device_clock; /* each job takes exactly a second */

static void run(Job job) {
  for (int64_t i = 0; i < job.count; ++i) job.out[i] = job.a * job.x[i] + job.y[i];
  ++device_clock;
}

#define MAKE(handle) return (*(handle) = calloc(1, sizeof **(handle))) ? C_SUCCESS : C_FAILED
#define FREE(handle) return free(handle), C_SUCCESS
#define COPY(dst, src, bytes) return memmove(dst, src, bytes), C_SUCCESS

static C_Status allocate(C_Device d, void** data, size_t size) {
  return (*data = malloc(size)) ? C_SUCCESS : C_FAILED;
}
static C_Status deallocate(C_Device d, void* data, size_t size) { FREE(data); }
static C_Status copy(C_Device d, void* dst, const void* src, size_t size) { COPY(dst, src, size); }

static C_Status create_stream(C_Device d, C_Stream* stream) { MAKE(stream); }
static C_Status destroy_stream(C_Device d, C_Stream stream) { FREE(stream); }
static C_Status create_event(C_Device d, C_Event* event) { MAKE(event); }
static C_Status destroy_event(C_Device d, C_Event event) { FREE(event); }
static C_Status device_is_done(C_Device d) { return C_SUCCESS; }
static C_Status stream_is_done(C_Device d, C_Stream stream) { return C_SUCCESS; }
static C_Status event_is_done(C_Device d, C_Event event) { return C_SUCCESS; }
static C_Status wait_event(C_Device d, C_Stream stream, C_Event event) { return C_SUCCESS; }
static C_Status record_event(C_Device d, C_Stream stream, C_Event event) {
  return event->seconds = device_clock, C_SUCCESS;
}
static C_Status elapsed(C_Device d, C_Event start, C_Event end, double* seconds) {
  return *seconds = end->seconds - start->seconds, C_SUCCESS;
}

static C_Status begin_capture(C_Device d, C_Stream stream) { MAKE(&stream->capture); }
static C_Status end_capture(C_Device d, C_Stream stream, PD_Graph* graph) {
  return *graph = stream->capture, stream->capture = NULL, C_SUCCESS;
}
static C_Status launch_graph(C_Device d, C_Stream stream, PD_Graph graph) {
  for (int i = 0; i < graph->count; ++i) run(graph->jobs[i]);
  return C_SUCCESS;
}
static C_Status destroy_graph(C_Device d, PD_Graph graph) { FREE(graph); }

static C_Status get_properties(C_Device d, PD_DeviceProperties* properties) {
  if (properties->size < sizeof *properties) return C_FAILED;
  properties->total_memory = 1000, properties->compute_units = 7;
  properties->major = 2, properties->minor = 3;
  return C_SUCCESS;
}
static C_Status has_dtype(C_Device d, PD_DataType dtype, bool* has) {
  return *has = dtype == PD_DTYPE_FLOAT32 || dtype == PD_DTYPE_INT8, C_SUCCESS;
}

/* The collectives serve a group of one rank, where each is a copy. */
typedef PD_NativeCommunicator Group;
static C_Status make_id(C_Device d, void* id) {
  return ((char*)id)[PD_COMMUNICATOR_ID_BYTES - 1] = 'z', C_SUCCESS;
}
static C_Status join(C_Device d, const void* id, int32_t rank, int32_t count, double timeout,
                     Group* group) {
  if (((const char*)id)[PD_COMMUNICATOR_ID_BYTES - 1] != 'z' || rank != 0 || count != 1)
    return C_FAILED;
  MAKE(group);
}
static C_Status abort_group(C_Device d, Group group) { return group->aborted = true, C_SUCCESS; }
static C_Status check_group(C_Device d, Group group) {
  return group->aborted ? C_FAILED : C_SUCCESS;
}
static C_Status leave(C_Device d, Group group) { FREE(group); }
static C_Status reduce(C_Device d, C_Stream stream, Group group, void* dst, const void* src,
                       size_t count, PD_DataType dtype, PD_ReduceOp op) {
  if (op == PD_REDUCE_PRODUCT) return PD_SetError(PD_ERROR_UNSUPPORTED, "no product"), C_FAILED;
  COPY(dst, src, count * PD_DataTypeGetSize(dtype));
}
static C_Status exchange(C_Device d, C_Stream stream, Group group, void* dst, const void* src,
                         size_t bytes) {
  COPY(dst, src, bytes);
}
static C_Status broadcast(C_Device d, C_Stream stream, Group group, void* data, size_t bytes,
                          int32_t root) {
  return root == 0 ? C_SUCCESS : C_FAILED;
}
static C_Status send_and_receive(C_Device d, C_Stream stream, Group group, const PD_Message* sends,
                                 size_t send_count, const PD_Message* receives,
                                 size_t receive_count) {
  if (send_count != 1 || receive_count != 1 || sends->peer != receives->peer) return C_FAILED;
  COPY(receives->data, sends->data, sends->bytes);
}

static void queue(const PD_KernelArgs* args, void* out, float a) {
  const PD_TensorView* x = args->input_views[0];
  const Job job = {out, x->data, args->input_views[1]->data, a, x->numel};
  const PD_Graph graph = ((C_Stream)args->stream)->capture;
  if (!graph) {
    run(job);
  } else if (graph->count < 8) {
    graph->jobs[graph->count++] = job;
  } else {
    PD_FailKernel(PD_ERROR_DEVICE, "the graph is full");
  }
}

static void into_output(PD_KernelContext* context, float a) {
  const PD_KernelArgs* args = PD_KernelContextGetArgs(context);
  queue(args,
        PD_DeviceContextAllocateTensor(args->device_context, args->outputs[0], 0, PD_DTYPE_FLOAT32,
                                       NULL),
        a);
}
static void add(PD_KernelContext* context) { into_output(context, 1); }
static void twice_plus(PD_KernelContext* context) { into_output(context, 2); }
static void accumulate(PD_KernelContext* context) {
  const PD_KernelArgs* args = PD_KernelContextGetArgs(context);
  queue(args, args->input_views[0]->data, 1);
}

/* The composite of twice_plus_grad, whose result is twice its first input. */
static void doubled(PD_KernelContext* context) {
  const PD_KernelArgs* args = PD_KernelContextGetArgs(context);
  PD_Tensor* inputs[] = {args->inputs[0], args->inputs[0]};
  PD_Status status;
  PD_CallOp("pdplug::add", NULL, inputs, 2, NULL, 0, args->outputs, 1, &status);
  if (status != C_SUCCESS) PD_FailKernel(PD_GetLastErrorCode(), "add failed");
}

static void like_the_first(PD_InferMetaContext* context) {
  PD_MetaTensor* x = PD_InferMetaContextInputAt(context, 0);
  PD_MetaTensor* out = PD_InferMetaContextOutputAt(context, 0);
  int64_t dims[PD_MAX_RANK];
  const int64_t rank = PD_MetaTensorGetNumDims(x, NULL);
  for (int64_t i = 0; i < rank; ++i) dims[i] = PD_MetaTensorGetDim(x, (size_t)i, NULL);
  PD_MetaTensorSetDims(out, rank, dims, NULL);
  PD_MetaTensorSetDataType(out, PD_DTYPE_FLOAT32, NULL);
}

static void init(CustomRuntimeParams* params) {
  params->device_type = "old_c";
  C_DeviceInterface* table = params->interface;
  table->device_memory_allocate = allocate, table->device_memory_deallocate = deallocate;
  table->memory_copy_h2d = table->memory_copy_d2h = table->memory_copy_d2d = copy;
  table->create_stream = create_stream, table->destroy_stream = destroy_stream;
  table->create_event = create_event, table->destroy_event = destroy_event;
  table->synchronize_device = device_is_done;
  table->synchronize_stream = table->query_stream = stream_is_done;
  table->synchronize_event = table->query_event = event_is_done;
  table->record_event = record_event, table->stream_wait_event = wait_event;
  PD_RegisterDeviceExtension(&(PD_DeviceExtension){.size = sizeof(PD_DeviceExtension),
                                                   .report_stream_failure = stream_is_done,
                                                   .begin_capture = begin_capture,
                                                   .end_capture = end_capture,
                                                   .launch_graph = launch_graph,
                                                   .destroy_graph = destroy_graph,
                                                   .create_timing_event = create_event,
                                                   .get_elapsed_seconds = elapsed,
                                                   .get_properties = get_properties,
                                                   .has_dtype = has_dtype,
                                                   .make_communicator_id = make_id,
                                                   .create_communicator = join,
                                                   .abort_communicator = abort_group,
                                                   .check_communicator = check_group,
                                                   .destroy_communicator = leave,
                                                   .all_reduce = reduce,
                                                   .all_gather = exchange,
                                                   .reduce_scatter = reduce,
                                                   .broadcast = broadcast,
                                                   .all_to_all = exchange,
                                                   .send_and_receive = send_and_receive});
  PD_RegisterArithmetic(PD_ARITHMETIC_FLUSH_SUBNORMALS | PD_ARITHMETIC_TF32);

  PD_KernelArgumentType tensors[] = {PD_ARG_TYPE_TENSOR, PD_ARG_TYPE_TENSOR};
#define KERNEL(name, outputs)                                                                    \
  PD_RegisterPhiKernel(#name, "old_c", PD_DTYPE_FLOAT32, PD_LAYOUT_ANY, 2, tensors, 0, NULL, \
                       outputs, tensors, NULL, name, NULL)
  KERNEL(add, 1);
  PD_RegisterOp("twice_plus(Tensor x, Tensor y) -> (Tensor out)", like_the_first,
                PD_OP_PURE_INFERENCE | PD_OP_UPDATES_IN_PLACE);
  KERNEL(twice_plus, 1);
  PD_RegisterOp("accumulate(Tensor! total, Tensor x) -> ()", NULL, 0);
  KERNEL(accumulate, 0);
  PD_RegisterOp("twice_plus_grad(Tensor out_grad) -> (Tensor x_grad)", like_the_first, 0);
  PD_RegisterComposite("twice_plus_grad", "old_c", PD_DTYPE_FLOAT32, "add:key!", 1, tensors, 0,
                       NULL, 1, tensors, doubled);
  PD_RegisterOpGradient("twice_plus", "twice_plus_grad");
  PD_RegisterOpServes("twice_plus", "vendor::twice_plus");
  PD_RegisterPattern("add(add(x, x), y) -> twice_plus(x, y)");
}

PD_PLUGIN("old_c", "1.2.3", init);
