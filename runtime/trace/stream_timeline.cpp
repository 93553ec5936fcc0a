#include "trace/stream_timeline.hpp"

#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <map>
#include <thread>

#include "core/fork.hpp"

namespace pdplug::trace {
namespace {

using namespace std::chrono_literals;

class Timeline {
 public:
  Timeline(Device& device, std::string track) : device_(device), track_(std::move(track)) {}
  const std::string& track() const { return track_; }

  void add(C_Stream stream, Slice slice, Time queued) {
    const C_DeviceInterface& table = device_.table();
    C_Event event = nullptr;
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    device_.call("create_event", table.create_event, &event);
    try {
      device_.call("record_event", table.record_event, stream, event);
      if (!watching_) std::thread([this] { watch(); }).detach();
      watching_ = true;
      pending_.push_back({event, std::move(slice), queued});
    } catch (...) {
      destroy(event);
      throw;
    }
    changed_.notify_all();
  }

  // After this the thread starts no call into the driver, which may be shutting down.
  void close(Time deadline) {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, deadline, [&] { return pending_.empty(); });
    closed_ = true;
  }

 private:
  struct Pending {
    C_Event event;
    Slice slice;
    Time queued;
  };

  void destroy(C_Event event) {
    device_.destroy("destroy_event", device_.table().destroy_event, event);
  }

  // A driver may report a fault only once, so one that this thread takes must not be lost.
  bool wait_for(const Pending& work) noexcept {
    const auto failure = quietly(
        [&] { device_.call("synchronize_event", device_.table().synchronize_event, work.event); });
    if (failure)
      quietly(
          [&] { warn(concat("while tracing ", quote(work.slice.name), ": ", failure->what())); });
    return !failure;
  }

  void watch() noexcept {
    std::unique_lock lock(mutex_);
    while (changed_.wait_for(lock, 200ms, [&] { return !pending_.empty(); }) && !closed_) {
      const Pending& work = pending_.front();
      lock.unlock();
      const bool done = wait_for(work);
      const Time end = now();
      if (done) write_slice(track_, work.slice, std::max(work.queued, last_end_), end);
      last_end_ = end;
      lock.lock();
      if (!closed_) destroy(work.event);
      pending_.pop_front();
      changed_.notify_all();
    }
    watching_ = false;
  }

  Device& device_;
  const std::string track_;
  Time last_end_;  // only the watching thread uses it

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Pending> pending_;
  bool watching_ = false;
  bool closed_ = false;
};

// By native handle, so a driver that reuses handles also reuses tracks.
PerProcess<std::map<const Device*, std::map<C_Stream, Timeline>>> timelines;

void close_timelines() {
  const Time deadline = now() + 2s;
  const auto all = timelines.lock();
  for (auto& [device, streams] : *all) {
    for (auto& [stream, timeline] : streams) timeline.close(deadline);
  }
}

Timeline& timeline_of(Stream& stream) {
  Device& device = stream.device();
  const auto all = timelines.lock();
  auto& streams = (*all)[&device];
  if (streams.empty()) {
    streams.try_emplace(device.streams().default_stream().native(), device,
                        concat(device.name, " stream 0"));
    // Once for each device, after it has started, so that this runs before its driver's own
    // handlers.
    std::atexit([] { quietly(close_timelines); });
  }
  return streams
      .try_emplace(stream.native(), device, concat(device.name, " stream ", streams.size()))
      .first->second;
}

}  // namespace

std::string track_of(Stream& stream) { return timeline_of(stream).track(); }

void add_when_done(Stream& stream, Slice slice, Time queued) {
  if (!stream.is_capturing()) timeline_of(stream).add(stream.native(), std::move(slice), queued);
}

}  // namespace pdplug::trace
