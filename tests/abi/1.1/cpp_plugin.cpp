// A plugin in C++ with what 1.1 added: the device "old_cpp", which has every new member, and ops
// with a composite, a gradient and a pattern. Its work is done at once, unless it is captured.
#include <pdplug/call.hpp>
#include <pdplug/plugin.hpp>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <utility>

namespace {

using Graph = std::vector<std::function<void()>>;
struct Group {};
struct Mark {
  double seconds = 0;
};

double device_clock = 0;  // each kernel takes exactly a second

struct Queue {
  void add(std::function<void()> work) {
    if (capture) return capture->push_back(std::move(work));
    work();
    ++device_clock;
  }
  Graph* capture = nullptr;
};

class Device {
 public:
  explicit Device(int) {}
  static void get_device_properties(int, PD_DeviceProperties& properties) {
    properties.compute_units = 9;
  }
  static bool device_has_dtype(int, pd::DataType dtype) { return dtype == PD_DTYPE_FLOAT32; }

  void* allocate(size_t bytes) { return std::malloc(bytes); }
  void deallocate(void* data, size_t) { std::free(data); }
  void copy_to_device(void* to, const void* from, size_t n) { std::memcpy(to, from, n); }
  void copy_to_host(void* to, const void* from, size_t n) { std::memcpy(to, from, n); }
  void copy_within(void* to, const void* from, size_t n) { std::memcpy(to, from, n); }

  Queue* create_stream() { return new Queue; }
  void destroy_stream(Queue* queue) { delete queue; }
  void synchronize_stream(Queue*) {}
  void synchronize() {}
  void report_stream_failure(Queue*) {}
  Mark* create_event() { return new Mark; }
  void destroy_event(Mark* mark) { delete mark; }
  void record_event(Mark* mark, Queue*) { mark->seconds = device_clock; }
  void synchronize_event(Mark*) {}
  bool event_is_done(Mark*) { return true; }
  void wait_event(Mark*, Queue*) {}

  Mark* create_timing_event() { return new Mark; }
  double elapsed_seconds(Mark* start, Mark* end) { return end->seconds - start->seconds; }

  void begin_capture(Queue* queue) { queue->capture = new Graph; }
  Graph* end_capture(Queue* queue) { return std::exchange(queue->capture, nullptr); }
  void launch_graph(Graph* graph, Queue* queue) {
    for (const auto& work : *graph) queue->add(work);
  }
  void destroy_graph(Graph* graph) { delete graph; }

  // The collectives serve a group of one rank, where each is a copy.
  void make_communicator_id(void* id) { *static_cast<char*>(id) = 'z'; }
  Group* create_communicator(const void* id, int32_t rank, int32_t count, double) {
    pd::require(*static_cast<const char*>(id) == 'z' && rank == 0 && count == 1);
    return new Group;
  }
  void abort_communicator(Group*) {}
  void check_communicator(Group*) {}
  void destroy_communicator(Group* group) { delete group; }
  void all_reduce(void* to, const void* from, size_t count, pd::DataType dtype, PD_ReduceOp, Group*,
                  Queue*) {
    std::memmove(to, from, count * pd::size_of(dtype));
  }
  void reduce_scatter(void* to, const void* from, size_t count, pd::DataType dtype, PD_ReduceOp op,
                      Group* group, Queue* queue) {
    all_reduce(to, from, count, dtype, op, group, queue);
  }
  void all_gather(void* to, const void* from, size_t n, Group*, Queue*) { copy_within(to, from, n); }
  void all_to_all(void* to, const void* from, size_t n, Group*, Queue*) { copy_within(to, from, n); }
  void broadcast(void*, size_t, int32_t root, Group*, Queue*) { pd::require(root == 0); }
  void send_and_receive(pd::Span<PD_Message> sends, pd::Span<PD_Message> receives, Group*, Queue*) {
    copy_within(receives[0].data, sends[0].data, sends[0].bytes);
  }
};

void multiply(pd::Context context, pd::TensorRef x, pd::TensorRef y, pd::TensorMut out) {
  pd::require(x.shape() == y.shape());
  context.stream<Queue*>()->add(
      [n = x.size(), xs = x.data<float>(), ys = y.data<float>(), to = context.allocate<float>(out)] {
        for (int64_t i = 0; i < n; ++i) to[i] = xs[i] * ys[i];
      });
}

void square(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  multiply(context, x, x, out);
}

// It is only proportional to the gradient, which is enough to tell that it ran.
void square_grad(pd::Context, pd::TensorRef x, pd::TensorRef out_grad, pd::TensorMut x_grad) {
  pd::call_into("multiply", {x, out_grad}, {}, {x_grad});
}

void infer_square(pd::MetaRef x, pd::MetaMut out) { out.set(x.dtype(), x.shape()); }
void infer_grad(pd::MetaRef x, pd::MetaRef, pd::MetaMut x_grad) { infer_square(x, x_grad); }

void init(pd::Plugin& plugin) {
  plugin.device<Device>("old_cpp");
  plugin.arithmetic(PD_ARITHMETIC_APPROXIMATE_FUNCTIONS);
  plugin.filter_kernels([](const char* op) { return std::strcmp(op, "add") != 0; });
  plugin.kernel<multiply, float>("add");
  plugin.kernel<multiply, float>("multiply");
  plugin.filter_kernels(nullptr);
  plugin.op<infer_square>("squared(Tensor x) -> (Tensor out)", PD_OP_PURE_INFERENCE);
  plugin.kernel<square, float>("squared");
  plugin.op<infer_grad>("squared_grad(Tensor x, Tensor out_grad) -> (Tensor x_grad)");
  plugin.composite<square_grad, float>("squared_grad", "multiply");
  plugin.gradient("squared", "squared_grad");
  plugin.serves("squared", "vendor::squared");
  plugin.pattern("multiply(x, x) -> squared(x)");
}

}  // namespace

PD_CPP_PLUGIN("old_cpp", "1.1", init);
