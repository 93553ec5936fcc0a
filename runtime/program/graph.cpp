#include "program/graph.hpp"

#include "device/memory_pool.hpp"
#include "device/recorder.hpp"
#include "trace/trace.hpp"

namespace pdplug {
namespace {

// While kernels are captured, gives them memory that the graph keeps, and stops whatever would
// happen now and not at each launch of the graph.
class CaptureGuard final : public Recorder {
 public:
  CaptureGuard(Stream& user, std::vector<StorageRef>& scratch) : user_(user), scratch_(scratch) {}

  // Whether something was refused since the last call, even if a kernel went on regardless.
  bool take_refusal() { return std::exchange(has_refused_, false); }

  StorageRef allocate(int64_t bytes) override {
    const auto serves = [&](const StorageRef& lent) {
      return !lent.get()->is_shared() && lent.get()->bytes >= bytes;
    };
    if (const auto free = std::find_if(lent_.begin(), lent_.end(), serves); free != lent_.end())
      return *free;
    const StorageRef& real = scratch_.emplace_back(allocate_for_graph(bytes, user_));
    // A buffer is not tracked, so its use on the capturing stream leaves no ticket.
    lent_.push_back(Buffer::make(user_.device(), bytes, Buffer::Role::kTemporary));
    auto& buffer = static_cast<Buffer&>(*lent_.back().get());
    buffer.data = real.get()->data;
    buffer.memory = {real};  // a kernel may keep its workspace for longer than the graph lasts
    return lent_.back();
  }

  // A tracked tensor is one that the kernel holds, or pinned memory that a copy is staged in.
  bool take_kernel(const Call&, Tensors inputs, Tensors outputs) override {
    for (const Tensors tensors : {inputs, outputs})
      for_each_tensor(tensors, [&](const Tensor& tensor) { refuse_if_tracked(tensor); });
    return false;
  }

  bool take_copy(const Tensor& dst, const Tensor& src, Blocking) override {
    if (dst.place() != src.place()) refuse("a copy between places");
    return false;
  }

  bool take_transfer(const Tensor& dst, const Tensor& src) override {
    if (!user_.device().table().async_memory_copy_d2d) refuse("a copy that waits");
    refuse_if_tracked(dst);
    refuse_if_tracked(src);
    return false;
  }

  // Not PD_ERROR_UNSUPPORTED, which would pass for a kernel's refusal of the call.
  [[noreturn]] void refuse(std::string_view what) override {
    has_refused_ = true;
    fail(PD_ERROR_INTERNAL, what, " cannot be captured");
  }

 private:
  void refuse_if_tracked(const Tensor& tensor) {
    if (tensor.is(traits::kTracked)) refuse("a tensor that is not the program's");
  }

  Stream& user_;
  std::vector<StorageRef>& scratch_;
  std::vector<StorageRef> lent_;
  bool has_refused_ = false;
};

// An op that writes nothing is called for what it does on the host.
bool is_known_to_need_host(const Node& node) {
  bool writes = false;
  node.for_each_written([&](const Tensor&) { writes = true; });
  return !writes || node.seed;
}

}  // namespace

StorageRef allocate_for_graph(int64_t bytes, Stream& stream) {
  return stream.device().memory().allocate(bytes, stream, MemoryPool::Need::kOptional);
}

CaptureStream::CaptureStream(Device& device, const Nodes& nodes) : device_(device) {
  for (const Node& node : nodes) needs_host_.push_back(is_known_to_need_host(node));
  stream_ = device.streams().create_for_capture();
}

CaptureStream::~CaptureStream() {
  C_Stream native = stream_->native();
  stream_ = OpenStream();
  quietly([&] { device_.streams().destroy(native, false); });
}

Graph::~Graph() {
  for (const Segment& segment : segments_) {
    if (segment.native && !device_.lost_to_fork())
      device_.destroy("destroy_graph", device_.extension().destroy_graph, *segment.native);
  }
}

std::unique_ptr<Graph> Graph::capture(Launches& launches, CaptureStream& capture, Stream& stream) {
  Device& device = capture.device_;
  auto graph = std::make_unique<Graph>(device);
  CaptureGuard guard(stream, graph->scratch_);
  const RecorderScope guarded(device, &guard);
  const StreamSet::Borrowed current(*capture.stream_.get());
  std::vector<bool>& needs_host = capture.needs_host_;
  for (size_t first = 0; first < launches.size();) {
    size_t last = first + 1;
    while (last < launches.size() && needs_host[last] == needs_host[first]) ++last;
    Segment& segment = graph->segments_.emplace_back(Segment{first, last, std::nullopt});
    const auto run = [&](size_t i) {
      const auto failure = quietly([&] { launches.run(i, i + 1, *capture.stream_.get(), {}); });
      return !guard.take_refusal() && !failure;
    };
    const bool is_worth_it = !needs_host[first] && last - first > 1;
    if (const auto failed = is_worth_it
                                ? graph->capture_segment(segment, *capture.stream_.get(), run)
                                : std::nullopt) {
      needs_host[*failed] = true;
      graph->segments_.pop_back();
    } else {
      if (segment.native && trace::is_on()) segment.number = launches.trace_as_graph(first, last);
      first = last;
    }
  }
  return graph;
}

// Returns the launch that could not be captured, if there is one.
std::optional<size_t> Graph::capture_segment(Segment& segment, Stream& capturing,
                                             const std::function<bool(size_t)>& run) {
  const PD_DeviceExtension& callbacks = device_.extension();
  device_.call("begin_capture", callbacks.begin_capture, capturing.native());
  size_t next = segment.first;
  while (next < segment.last && run(next)) ++next;
  PD_Graph native = nullptr;
  const std::optional<Error> failure = quietly(
      [&] { device_.call("end_capture", callbacks.end_capture, capturing.native(), &native); });
  if (next < segment.last) {
    if (!failure) device_.destroy("destroy_graph", callbacks.destroy_graph, native);
    return next;
  }
  if (failure) throw Error(*failure);
  segment.native = native;
  return std::nullopt;
}

LaunchCounts Graph::run(Launches& launches, Stream& stream, Span<const int32_t> seeds) const {
  LaunchCounts counts;
  for (const auto& [first, last, native, number] : segments_) {
    if (!native) {
      launches.run(first, last, stream, seeds);
      counts.plain += last - first;
      continue;
    }
    const trace::Time begin = trace::is_on() ? trace::begin_work(stream) : trace::Time();
    device_.call("launch_graph", device_.extension().launch_graph, stream.native(), *native);
    if (trace::is_on()) trace::add_graph_launch(device_, number, last - first, begin);
    ++counts.graphs;
  }
  return counts;
}

}  // namespace pdplug
