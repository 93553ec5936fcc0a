#include "faults/strict_device.hpp"

#include <cstring>
#include <deque>
#include <map>
#include <set>

#include "faults/injection.hpp"
#include "support/support.hpp"

namespace faults::strict {
namespace {

struct Work {
  std::function<void()> run;
  std::vector<const void*> addresses;
};

struct Queue {
  std::deque<Work> waiting;
  size_t done = 0;

  size_t end() const { return done + waiting.size(); }
  void run_until(size_t position) {
    for (; done < position; ++done, waiting.pop_front()) waiting.front().run();
  }
};

struct Stream {
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
};

struct Event {
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
  size_t position = 0;
};

struct Driver {
  int current = 0;
  std::set<int> started;
  std::map<const char*, size_t> blocks;
  std::set<Stream*> streams;
  std::set<Event*> events;
  std::multimap<int, std::shared_ptr<Queue>> queues;  // by device; they outlive their streams
  std::string misuse;
} driver;

void expect_use(bool right, const char* misuse) {
  if (!right && driver.misuse.empty()) driver.misuse = misuse;
}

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

// The start of each callback. The runtime may recover from a failure of one that is `optional`.
struct Callback : Unwatched {
  explicit Callback(const char* name, bool optional = false) {
    if (callback_is_due(name, optional)) throw std::runtime_error(kCallbackFailure);
  }
};
#define CALLBACK(optional)                     \
  const Callback callback(__func__, optional); \
  expect_use(driver.current == id, "a callback ran while another device was current")

Queue& queue_of(Stream* stream) {
  pd::require(driver.streams.count(stream), "a dead stream was used");
  return *stream->queue;
}

struct Common {
  explicit Common(int id) : id(id) {}
  int id;

  static void set_current(int device) {
    const Callback callback(__func__, true);
    driver.current = device;
  }
  static int current() { return Callback(__func__, true), driver.current; }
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
  // These two destroy even when they report a failure, since the runtime cannot know otherwise.
  void destroy_stream(Stream* stream) const {
    expect_use(driver.streams.erase(stream), "a dead stream was destroyed");
    delete stream;
    CALLBACK(false);
  }
  void destroy_event(Event* event) const {
    expect_use(driver.events.erase(event), "a dead event was destroyed");
    delete event;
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

  bool stream_is_capturing(Stream*) const { return Callback(__func__, true), false; }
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

struct BlockingCopies : Common {
  using Common::Common;
  void copy_within(void* dst, const void* src, size_t n) const { copy_to_device(dst, src, n); }
  void copy_to_peer(int, void* dst, const void* src, size_t n) const { copy_within(dst, src, n); }
  void* allocate_async(size_t bytes, Stream*) const { return allocate(bytes); }
  void deallocate_async(void* data, size_t bytes, Stream*) const { deallocate(data, bytes); }
};

void add(pd::Context context, pd::TensorRef x, pd::TensorRef y, pd::TensorMut out) {
  if (x.shape() != y.shape()) throw pd::Error(PD_ERROR_UNSUPPORTED, "it cannot broadcast");
  float* sums = context.allocate<float>(out);
  const Unwatched unwatched;
  if (callback_is_due(__func__, false)) pd::fail(PD_ERROR_DEVICE, kCallbackFailure);
  const auto run = [sums, a = x.data<float>(), b = y.data<float>(), count = out.size()] {
    std::transform(a, a + count, b, sums, std::plus<>());
  };
  queue_of(context.stream<Stream*>()).waiting.push_back({run, {sums, x.raw_data(), y.raw_data()}});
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
  plugin.kernel<add, float>("add");
  plugin.op<infer_twins>("twins(Tensor x) -> (Tensor a, Tensor b)");
  plugin.kernel<twins>("twins", pd::KernelOptions().on("cpu").input(0, PD_DTYPE_FLOAT64));
}

template <class Device>
void init(CustomRuntimeParams* params) {
  pd::detail::run_init(describe_plugin<Device>, params);
}

}  // namespace

std::string plugin(Kind kind) {
  std::string path = support::fixture("blank");
  support::editable_descriptor(path).init =
      kind == Kind::kQueuedCopies ? init<QueuedCopies> : init<BlockingCopies>;
  return path;
}

bool is_busy(const void* address) {
  return any_waiting_address([&](const void* used) { return used == address; });
}

void check_use() {
  pd::require(driver.misuse.empty(), driver.misuse);
  pd::require(!any_waiting_address(std::not_fn(is_in_a_block)),
              "queued work was left with pageable memory");
}

void check_nothing_is_left() {
  check_use();
  pd::require(driver.blocks.empty(), driver.blocks.size(), " blocks of device memory leaked");
  pd::require(driver.streams.size() == driver.started.size(), "a stream leaked");
  pd::require(driver.events.size() <= 2 * driver.streams.size(), "an event leaked");
}

}  // namespace faults::strict
