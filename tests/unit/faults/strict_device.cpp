#include "faults/strict_device.hpp"

#include <cstring>

#include "faults/strict_driver.hpp"
#include "support/support.hpp"

namespace faults::strict {
namespace {

bool is_in_a_block(const void* address) {
  const auto after = driver.blocks.upper_bound(static_cast<const char*>(address));
  return after != driver.blocks.begin() &&
         address < std::prev(after)->first + std::prev(after)->second;
}

template <class Test>
bool any_waiting_address(Test test) {
  for (const auto& [device, queue] : driver.queues) {
    for (const Work& work : queue->waiting) {
      if (std::any_of(work.addresses.begin(), work.addresses.end(), test)) return true;
    }
  }
  return false;
}

struct Common {
  explicit Common(int id) : id(id) {}
  int id;

  static void set_current(int device) {
    const Callback callback(__func__, true);
    current_device = device;
  }
  static int current() { return Callback(__func__, true), current_device; }
  static std::string describe(int) { return Callback(__func__), "strict"; }
  pd::MemoryInfo memory_info() { return Callback(__func__), pd::MemoryInfo{2, 1}; }

  void* allocate(size_t bytes) const {
    const Unwatched unwatched;
    if (callback_is_due(__func__, true)) return nullptr;
    return const_cast<char*>(driver.blocks.emplace(new char[bytes](), bytes).first->first);
  }
  void deallocate(void* data, size_t) const {
    CALLBACK(false);
    expect_use(!is_busy(data), "memory was freed under queued work");
    expect_use(driver.blocks.erase(static_cast<char*>(data)), "memory was freed twice");
    delete[] static_cast<char*>(data);
  }
  void copy_to_device(void* dst, const void* src, size_t bytes) const {
    CALLBACK(false);
    std::memcpy(dst, src, bytes);
  }
  void copy_to_host(void* dst, const void* src, size_t n) const { copy_to_device(dst, src, n); }

  Stream* create_stream() const {
    CALLBACK(false);
    Stream* stream = *driver.streams.insert(new Stream()).first;
    driver.queues.emplace(id, stream->queue);
    return stream;
  }
  void destroy_stream(Stream* stream) const {
    destroy(driver.streams, stream);
    CALLBACK(false);
  }
  void destroy_event(Event* event) const {
    destroy(driver.events, event);
    CALLBACK(true);
  }
  void synchronize_stream(Stream* stream) const {
    CALLBACK(false);
    queue_of(stream).run_until(queue_of(stream).end());
  }
  void synchronize() const {
    CALLBACK(false);
    for (auto [entry, end] = driver.queues.equal_range(id); entry != end;) {
      entry->second->run_until(entry->second->end());
      entry = entry->second.use_count() == 1 ? driver.queues.erase(entry) : std::next(entry);
    }
  }
  Event* create_event() const {
    CALLBACK(true);
    return *driver.events.insert(new Event()).first;
  }
  void record_event(Event* event, Stream* stream) const {
    CALLBACK(true);
    *event = {stream->queue, queue_of(stream).end()};
  }
  void synchronize_event(Event* event) const {
    CALLBACK(false);
    event->queue->run_until(event->position);
  }
};

struct QueuedCopies : Common {
  using Common::Common;
  void* allocate_pinned(size_t bytes) const { return allocate(bytes); }
  void deallocate_pinned(void* data, size_t bytes) const { deallocate(data, bytes); }

  void copy_within_async(void* dst, const void* src, size_t bytes, Stream* stream) const {
    CALLBACK(false);
    queue_of(stream).waiting.push_back({[=] { std::memcpy(dst, src, bytes); }, {dst, src}});
  }
  void copy_to_device_async(void* dst, const void* src, size_t bytes, Stream* stream) const {
    copy_within_async(dst, src, bytes, stream);
  }
  void copy_to_host_async(void* dst, const void* src, size_t bytes, Stream* stream) const {
    copy_within_async(dst, src, bytes, stream);
  }
  void copy_to_peer_async(int, void* dst, const void* src, size_t bytes, Stream* stream) const {
    copy_within_async(dst, src, bytes, stream);
  }

  bool stream_is_capturing(Stream* stream) const {
    return Callback(__func__, true), stream->captured != nullptr;
  }
  bool stream_is_done(Stream* stream) const {
    CALLBACK(false);
    return queue_of(stream).waiting.empty();
  }
  bool event_is_done(Event* event) const {
    CALLBACK(true);
    return event->queue->done >= event->position;
  }
  void wait_event(Event* event, Stream* stream) const {
    CALLBACK(false);
    queue_of(stream).waiting.push_back({[at = *event] { at.queue->run_until(at.position); }, {}});
  }
};

struct WithGraphs : QueuedCopies {
  using QueuedCopies::QueuedCopies;
  void begin_capture(Stream* stream) const {
    CALLBACK(true);
    expect_use(!std::exchange(driver.is_capturing, true), "a capture began during another");
    stream->captured = std::make_unique<Queue>();
  }
  Queue* end_capture(Stream* stream) const {
    std::unique_ptr<Queue> graph = std::move(stream->captured);
    expect_use(std::exchange(driver.is_capturing, false), "a capture ended that had not begun");
    CALLBACK(true);
    return *driver.graphs.insert(graph.release()).first;
  }
  void launch_graph(Queue* graph, Stream* stream) const {
    CALLBACK(false);
    pd::require(driver.graphs.count(graph), "a dead graph was launched");
    for (const Work& work : graph->waiting) queue_of(stream).waiting.push_back(work);
  }
  void destroy_graph(Queue* graph) const {
    destroy(driver.graphs, graph);
    CALLBACK(true);
  }
};

// There is one rank, so each collective is a copy. Of the reductions, only a float32 sum is taken.
struct WithCollectives : WithGraphs {
  using WithGraphs::WithGraphs;
  void make_communicator_id(void*) const { CALLBACK(false); }
  Communicator* create_communicator(const void*, int, int, double) const {
    CALLBACK(false);
    return *driver.communicators.insert(new Communicator()).first;
  }
  void abort_communicator(Communicator* group) const {
    group->is_aborted = true;
    CALLBACK(true);
  }
  void check_communicator(Communicator*) const { CALLBACK(false); }
  void destroy_communicator(Communicator* group) const { destroy(driver.communicators, group); }

  void all_gather(void* dst, const void* src, size_t bytes, Communicator* group,
                  Stream* stream) const {
    CALLBACK(false);
    expect_use(driver.communicators.count(group) && !group->is_aborted,
               "a dead communicator was used");
    queue_of(stream).waiting.push_back({[=] { std::memmove(dst, src, bytes); }, {dst, src}});
    ++driver.collective_count;
  }
  void all_reduce(void* dst, const void* src, size_t count, PD_DataType dtype, PD_ReduceOp op,
                  Communicator* group, Stream* stream) const {
    const Unwatched unwatched;
    if (dtype != PD_DTYPE_FLOAT32 || op != PD_REDUCE_SUM)
      throw pd::Error(PD_ERROR_UNSUPPORTED, "it has no such reduction");
    all_gather(dst, src, count * sizeof(float), group, stream);
  }
  void reduce_scatter(void* dst, const void* src, size_t count, PD_DataType dtype, PD_ReduceOp op,
                      Communicator* group, Stream* stream) const {
    all_reduce(dst, src, count, dtype, op, group, stream);
  }
  void broadcast(void* data, size_t bytes, int, Communicator* group, Stream* stream) const {
    all_gather(data, data, bytes, group, stream);
  }
  void send_and_receive(pd::Span<PD_Message> sends, pd::Span<PD_Message> receives,
                        Communicator* group, Stream* stream) const {
    for (size_t i = 0; i < sends.size(); ++i)
      all_gather(receives[i].data, sends[i].data, sends[i].bytes, group, stream);
  }
};

struct BlockingCopies : Common {
  using Common::Common;
  void copy_within(void* dst, const void* src, size_t n) const { copy_to_device(dst, src, n); }
  void copy_to_peer(int, void* dst, const void* src, size_t n) const { copy_within(dst, src, n); }
  void* allocate_async(size_t bytes, Stream*) const { return allocate(bytes); }
  void deallocate_async(void* data, size_t bytes, Stream*) const { deallocate(data, bytes); }
};

template <class Function>
void binary(pd::Context context, pd::TensorRef x, pd::TensorRef y, pd::TensorMut out) {
  if (x.shape() != y.shape()) throw pd::Error(PD_ERROR_UNSUPPORTED, "it cannot broadcast");
  float* results = context.allocate<float>(out);
  const Unwatched unwatched;
  const std::lock_guard lock(driver.mutex);
  if (callback_is_due("a kernel", driver.is_capturing)) pd::fail(PD_ERROR_DEVICE, kCallbackFailure);
  const auto run = [results, a = x.data<float>(), b = y.data<float>(), count = out.size()] {
    std::transform(a, a + count, b, results, Function());
  };
  queue_of(context.stream<Stream*>())
      .waiting.push_back({run, {results, x.raw_data(), y.raw_data()}});
}

void addcmul(pd::Context context, pd::TensorRef x, pd::TensorRef y, pd::TensorRef z, double,
             pd::TensorMut out) {
  context.allocate<float>(out);
  pd::call_into("add", {x, pd::call("multiply", {y, z})}, {}, {out});
}

void infer_twins(pd::MetaRef x, pd::MetaMut a, pd::MetaMut b) {
  for (const pd::MetaMut& out : {a, b}) out.set(PD_DTYPE_FLOAT64, x.shape());
}

void twins(pd::Context, pd::TensorRef x, pd::TensorMut a, pd::TensorMut b) {
  for (const pd::TensorMut& out : {a, b}) out.share_data_with(x);
}

template <class Body>
C_Status plain_callback(const char* name, Body body) {
  return pd::detail::as_callback([&] {
    const Callback callback(name);
    body();
  });
}

bool has_composite = false;

template <class Device>
void describe_plugin(pd::Plugin& plugin) {
  plugin.device<Device>("strict");
  C_DeviceInterface& table = plugin.device_table();
  table.initialize = [] { return plain_callback("initialize", [] {}); };
  table.get_device_count = [](size_t* n) { return plain_callback("count", [=] { *n = 2; }); };
  table.get_device_list = [](size_t* ids) {
    return plain_callback("get_device_list", [=] { ids[0] = 0, ids[1] = 1; });
  };
  static const auto make_object = table.init_device;
  table.init_device = [](C_Device device) {
    return plain_callback("init_device", [=] {
      expect_use(driver.started.insert(device->id).second, "a device was initialised twice");
      make_object(device);
    });
  };
  plugin.kernel<binary<std::plus<>>, float>("add");
  plugin.kernel<binary<std::multiplies<>>, float>("multiply");
  if (has_composite) plugin.composite<addcmul, float>("addcmul", "add multiply");
  plugin.op<infer_twins>("twins(Tensor x) -> (Tensor a, Tensor b)");
  plugin.kernel<twins>("twins", pd::KernelOptions().on("cpu").input(0, PD_DTYPE_FLOAT64));
}

template <class Device>
void init(CustomRuntimeParams* params) {
  pd::detail::run_init(describe_plugin<Device>, params);
}

}  // namespace

std::string plugin(Kind kind, bool with_composite) {
  has_composite = with_composite;
  std::string path = support::fixture("blank");
  support::editable_descriptor(path).init =
      kind == Kind::kQueuedCopies ? init<WithCollectives> : init<BlockingCopies>;
  return path;
}

bool is_busy(const void* address) {
  return any_waiting_address([&](const void* used) { return used == address; });
}

size_t collective_count() { return driver.collective_count; }

void check_use() {
  const std::lock_guard lock(driver.mutex);
  pd::require(!driver.is_capturing, "a capture was left open");
  pd::require(driver.misuse.empty(), driver.misuse);
  pd::require(!any_waiting_address(std::not_fn(is_in_a_block)),
              "queued work was left with pageable memory");
}

void check_nothing_is_left() {
  check_use();
  pd::require(driver.blocks.empty(), driver.blocks.size(), " blocks of device memory leaked");
  pd::require(driver.streams.size() == driver.started.size(), "a stream leaked");
  pd::require(driver.events.size() <= 2 * driver.streams.size(), "an event leaked");
  pd::require(driver.graphs.empty(), "a graph leaked");
  pd::require(driver.communicators.empty(), "a communicator leaked");
}

}  // namespace faults::strict
