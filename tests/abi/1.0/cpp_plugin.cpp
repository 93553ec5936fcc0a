// A plugin in C++: the device "old_cpp", which has every optional member, and ops of its own.
#include <pdplug/plugin.hpp>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>

namespace {

// Work runs only when someone waits for it, so a wait that the host leaves out gives wrong data.
struct Queue {
  void run_until(size_t mark) {
    while (started < mark) work[started++]();
  }
  std::deque<std::function<void()>> work;
  size_t started = 0;
};

struct Mark {
  Queue* queue = nullptr;
  size_t at = 0;
  void reach() const {
    if (queue) queue->run_until(at);
  }
};

thread_local int current_id = 0;

class Device {
 public:
  static constexpr int dlpack_device_type = 12;
  static constexpr bool has_null_stream = false;
  static int count() { return 2; }
  static std::string describe(int id) { return "card " + std::to_string(id); }
  static void set_current(int id) { current_id = id; }
  static int current() { return current_id; }
  explicit Device(int id) : id_(id) {}

  void* allocate(size_t bytes) { return std::malloc(bytes); }
  void deallocate(void* data, size_t) { std::free(data); }
  void* allocate_pinned(size_t bytes) { return std::malloc(bytes); }
  void deallocate_pinned(void* data, size_t) { std::free(data); }
  void* allocate_async(size_t bytes, Queue*) { return allocate(bytes); }
  void deallocate_async(void* data, size_t, Queue* queue) {
    queue->work.emplace_back([data] { std::free(data); });
  }
  pd::MemoryInfo memory_info() const { return {4096, size_t{1024} + id_}; }
  void set_bytes(void* data, unsigned char value, size_t bytes) { std::memset(data, value, bytes); }

  void copy_to_device(void* to, const void* from, size_t n) { std::memcpy(to, from, n); }
  void copy_to_host(void* to, const void* from, size_t n) { std::memcpy(to, from, n); }
  void copy_within(void* to, const void* from, size_t n) { std::memcpy(to, from, n); }
  void copy_to_peer(int, void* to, const void* from, size_t n) { std::memcpy(to, from, n); }
  // These two may be given memory that is not pinned, and must be done with it when they return.
  void copy_to_device_async(void* to, const void* from, size_t n, Queue* queue) {
    copy_within_async(to, from, n, queue);
    synchronize_stream(queue);
  }
  void copy_to_host_async(void* to, const void* from, size_t n, Queue* queue) {
    copy_to_device_async(to, from, n, queue);
  }
  void copy_within_async(void* to, const void* from, size_t n, Queue* queue) {
    queue->work.emplace_back([=] { std::memcpy(to, from, n); });
  }
  void copy_to_peer_async(int, void* to, const void* from, size_t n, Queue* queue) {
    copy_within_async(to, from, n, queue);
  }

  Queue* create_stream() { return &queues_.emplace_back(); }
  void destroy_stream(Queue* queue) { synchronize_stream(queue); }
  void synchronize_stream(Queue* queue) { queue->run_until(queue->work.size()); }
  bool stream_is_done(Queue* queue) { return queue->started == queue->work.size(); }
  bool stream_is_capturing(Queue*) { return false; }
  void synchronize() {
    for (Queue& queue : queues_) synchronize_stream(&queue);
  }
  Mark* create_event() { return new Mark; }
  void destroy_event(Mark* mark) { delete mark; }
  void record_event(Mark* mark, Queue* queue) { *mark = {queue, queue->work.size()}; }
  void synchronize_event(Mark* mark) { mark->reach(); }
  bool event_is_done(Mark* mark) { return !mark->queue || mark->queue->started >= mark->at; }
  void wait_event(Mark* mark, Queue* queue) {
    queue->work.emplace_back([copy = *mark] { copy.reach(); });
  }

 private:
  int id_;
  std::deque<Queue> queues_;
};

template <class T>
void axpy(pd::Context context, pd::TensorRef x, std::optional<pd::TensorRef> y, float a,
          pd::TensorMut out) {
  if (a < 0) pd::fail(PD_ERROR_OUT_OF_RANGE, "a is ", a, " for ", x.dtype(), x.shape());
  context.stream<Queue*>()->work.emplace_back([a, n = x.size(), xs = x.data<T>(),
                                               ys = y ? y->data<T>() : nullptr,
                                               result = context.allocate<T>(out)] {
    for (int64_t i = 0; i < n; ++i) result[i] = T(a * xs[i] + (ys ? ys[i] : T(0)));
  });
}

void infer_axpy(pd::MetaRef x, std::optional<pd::MetaRef> y, float, pd::MetaMut out) {
  pd::require(!y || y->shape() == x.shape(), "y differs from ", x.shape());
  out.set(x.dtype(), x.shape());
  out.set_layout(x.layout());
}

void add(pd::Context context, pd::TensorRef x, pd::TensorRef y, pd::TensorMut out) {
  axpy<float>(context, x, y, 1, out);
}

// Gives the last of each attribute.
void echo(pd::Context context, bool a, int32_t b, int64_t c, float d, double e, std::string_view f,
          pd::Scalar g, pd::IntArray h, pd::DataType i, pd::DataLayout j, pd::Place k,
          pd::Span<bool> l, pd::Span<int32_t> m, pd::Span<int64_t> n, pd::Span<float> o,
          pd::Span<double> p, pd::Span<std::string_view> q, pd::Span<pd::Scalar> r,
          pd::TensorMut out) {
  pd::require(!context.stream() && context.handle() && g.handle());
  pd::require(context.random() != context.random());
  pd::Tensor scratch = context.empty(PD_DTYPE_FLOAT64, {18});
  double* next = scratch.mutable_data<double>();
  const auto put = [&](auto... values) { ((*next++ = static_cast<double>(values)), ...); };
  const auto last = [](auto list) { return list[list.size() - 1]; };
  put(a, b, c, d, e, f.size(), g.to<int8_t>(), last(h), i, j, k.id(), last(l), last(m), last(n),
      last(o), last(p), last(q).size(), last(r).dtype());
  out.set_shape(scratch.shape());
  context.allocate(out, scratch.dtype());
  out.copy_from(scratch);
}

// Each output is the same input, and `count` is how many tensors there were in all.
void pass(pd::Context context, pd::Span<pd::TensorRef> xs,
          std::optional<pd::Span<pd::TensorRef>> more, pd::Span<pd::TensorMut> outs,
          std::optional<pd::TensorMut> count) {
  for (size_t i = 0; i < xs.size(); ++i) outs[i].share_data_with(xs[i]);
  if (count) *context.allocate<int64_t>(*count) = xs.size() + (more ? more->size() : 0);
}

void infer_pass(pd::Span<pd::MetaRef> xs, std::optional<pd::Span<pd::MetaRef>>,
                pd::Span<pd::MetaMut> outs, pd::MetaMut count) {
  for (size_t i = 0; i < xs.size(); ++i) {
    pd::MetaRef::Dims dims = xs[i].shape();
    pd::require(xs[i].handle() && dims.size() == xs[i].rank() && !(dims != xs[i].shape()));
    dims[0] = xs[i].dim(0);
    outs[i].set(xs[i].dtype(), {dims.data(), dims.size()});
  }
  count.set(PD_DTYPE_INT64, {});
}

void init(pd::Plugin& plugin) {
  plugin.device<Device>("old_cpp");
  plugin.device_table().device_min_chunk_size = [](C_Device, size_t* size) {
    return *size = 256, C_SUCCESS;
  };
  plugin.kernel<add, float>("add");
  plugin.op<infer_axpy>("axpy(Tensor x, Tensor? y, float a = 1) -> (Tensor out)",
                        PD_OP_ELEMENTWISE);
  plugin.kernel(
      "axpy", PD_FOR_TYPES(axpy, float, pd::TypeList<pd::bfloat16>),
      pd::KernelOptions().layout(PD_LAYOUT_ANY).input(0, PD_LAYOUT_ANY).output(0, PD_LAYOUT_ANY));
  plugin.op(
      "cpp_echo(bool a, int b, int64 c, float d, double e, str f, Scalar g, IntArray h, DataType "
      "i, "
      "DataLayout j, Place k, bool[] l, int[] m = [1, 12], int64[] n = [13], float[] o = [14.5], "
      "double[] p = [], str[] q = [], Scalar[] r = [1, 2]) -> (Tensor out)");
  plugin.kernel<echo>("cpp_echo", pd::KernelOptions().on("cpu"));
  plugin.op<infer_pass>("pass_on(Tensor[] xs, Tensor[]? more) -> (Tensor[] outs, Tensor? count)");
  plugin.kernel<pass, pd::AllTypes>("pass_on", pd::KernelOptions()
                                                   .on("cpu")
                                                   .strided()
                                                   .input(1, PD_DTYPE_UNDEFINED)
                                                   .output(1, PD_DTYPE_INT64));
}

}  // namespace

PD_CPP_PLUGIN("old_cpp", "1.0", init);
