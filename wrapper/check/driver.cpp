#include "check/driver.hpp"

#include <malloc.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>

#include "cli/catalog.hpp"
#include "cli/text.hpp"

namespace check {
namespace {

constexpr const char* kMeters[] = {"device memory, in tensors that it never deletes",
                                   "device memory", "host memory"};
using Usage = std::array<int64_t, std::size(kMeters)>;

Usage usage_of(pd::Place place) {
#if __GLIBC_PREREQ(2, 33)
  const auto heap = mallinfo2();
#else
  const auto heap = mallinfo();
#endif
  const PD_MemoryStats stats = place.memory_stats();
  return {static_cast<int64_t>(stats.allocated),
          static_cast<int64_t>(stats.device_total - stats.device_free),
          static_cast<int64_t>(heap.uordblks + heap.hblkhd)};
}

}  // namespace

Driver::Driver(pd::Place place) : place_(place) {
  for (const PD_PluginInfo* plugin : cli::loaded_plugins()) {
    if (plugin->device_type == cli::device_type_of(place)) plugin_ = plugin;
  }
  place.memory_stats();  // the first use, at which the host initialises the device
}

void Driver::fail(const char* name, C_Status status) const {
  const std::string reason = PD_GetLastErrorMessage();
  pd::fail(PD_ERROR_DEVICE, name, " on ", place_, " returned status ", static_cast<int>(status),
           reason.empty() ? "" : ": ", reason);
}

void Driver::write(void* device, std::string_view bytes) const {
  if (bytes.empty()) return;
  if (!plugin_) return void(bytes.copy(static_cast<char*>(device), bytes.size()));
  call("memory_copy_h2d", table().memory_copy_h2d, device, bytes.data(), bytes.size());
}

std::string Driver::read(const void* device, size_t size) const {
  if (size == 0) return "";
  if (!plugin_) return {static_cast<const char*>(device), size};
  // The spare bytes are for a copy that overruns, which the device's checks report.
  std::string bytes(size + 256, '\0');
  call("memory_copy_d2h", table().memory_copy_d2h, bytes.data(), device, size);
  bytes.resize(size);
  return bytes;
}

Block::Block(const Driver& driver, Space space, size_t size)
    : driver_(driver),
      space_(space == kPinned && !driver.table().host_memory_allocate ? kHost : space),
      size_(size) {
  if (space_ == kDevice)
    driver.call("device_memory_allocate", driver.table().device_memory_allocate, &data_, size);
  if (space_ == kPinned)
    driver.call("host_memory_allocate", driver.table().host_memory_allocate, &data_, size);
  if (space_ == kHost) data_ = host_.assign(size, '\0').data();
}

// After a fault the block is abandoned: freeing it might crash, and hide the finding.
Block::~Block() {
  if (std::uncaught_exceptions() > 0) return;
  if (space_ == kDevice) driver_.attempt(driver_.table().device_memory_deallocate, data_, size_);
  if (space_ == kPinned) driver_.attempt(driver_.table().host_memory_deallocate, data_, size_);
}

void Block::write(std::string_view bytes) const {
  space_ == kDevice ? driver_.write(data_, bytes) : void(bytes.copy(data(), size_));
}

std::string Block::read() const {
  return space_ == kDevice ? driver_.read(data_, size_) : std::string(data(), size_);
}

Queue::Queue(const Driver& driver) : driver_(driver) {
  driver.call("create_stream", driver.table().create_stream, &stream_);
}

Queue::~Queue() {
  driver_.attempt(driver_.table().synchronize_stream, stream_);
  driver_.attempt(driver_.table().destroy_stream, stream_);
}

void Queue::synchronize() const {
  driver_.call("synchronize_stream", driver_.table().synchronize_stream, stream_);
}

Marker::Marker(const Driver& driver) : driver_(driver) {
  driver.call("create_event", driver.table().create_event, &event_);
}

void Marker::record(const Queue& queue) const {
  driver_.call("record_event", driver_.table().record_event, queue.get(), event_);
}

void Marker::synchronize() const {
  driver_.call("synchronize_event", driver_.table().synchronize_event, event_);
}

std::vector<pd::Place> places_of(pd::Place place) {
  std::vector<pd::Place> found;
  for (const pd::Place other : pd::places()) {
    if (cli::device_type_of(other) == cli::device_type_of(place)) found.push_back(other);
  }
  return found;
}

// Caches and pools stop growing, and other users of a device do not keep step with our calls. So a
// leak is growth in each of several ever longer rounds, at a steady rate in the last two, which
// stops when the calls do.
std::optional<Finding> find_leak(pd::Place place, const std::function<void()>& action,
                                 const std::function<void()>& settle) {
  constexpr int64_t kBatch = 8;
  constexpr int64_t kLeastPerCall = 8;
  const auto repeat = [&](int64_t calls) {
    for (int64_t i = 1; i <= calls; ++i) {
      action();
      if (i % kBatch == 0) settle();
    }
    return usage_of(place);
  };
  Usage before = repeat(kBatch);
  Usage rate;
  rate.fill(INT64_MAX);
  Usage earlier_rate{};
  constexpr int64_t kLastRound = 1024;
  std::chrono::steady_clock::duration round_time{};
  for (const int64_t calls : std::array<int64_t, 5>{16, 64, 256, 512, kLastRound}) {
    const auto start = std::chrono::steady_clock::now();
    const Usage after = repeat(calls);
    round_time = std::chrono::steady_clock::now() - start;
    bool grows = false;
    earlier_rate = rate;
    for (size_t i = 0; i < rate.size(); ++i) {
      rate[i] = rate[i] < kLeastPerCall ? 0 : (after[i] - before[i]) / calls;
      grows |= rate[i] >= kLeastPerCall;
    }
    if (!grows) return std::nullopt;
    before = after;
  }
  std::this_thread::sleep_for(
      std::min<decltype(round_time)>(round_time, std::chrono::milliseconds(500)));
  const Usage at_rest = usage_of(place);
  for (size_t i = 0; i < rate.size(); ++i) {
    const bool stops = at_rest[i] - before[i] < rate[i] * kLastRound / 8;
    if (stops && rate[i] >= kLeastPerCall && rate[i] < 2 * earlier_rate[i] &&
        earlier_rate[i] < 2 * rate[i]) {
      return Finding("leak", std::string("leaks ") + kMeters[i],
                     "It keeps about " + cli::counted(rate[i], "byte") + " each time.");
    }
  }
  return std::nullopt;
}

void on_threads(size_t count, const std::function<void(size_t)>& job) {
  std::atomic<size_t> started{0};
  std::vector<std::exception_ptr> errors(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      for (++started; started < count;) std::this_thread::yield();
      try {
        job(i);
      } catch (...) {
        errors[i] = std::current_exception();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace check
