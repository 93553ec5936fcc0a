#include "trace/stream_timeline.hpp"

#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <map>
#include <thread>

#include "core/fork.hpp"
#include "device/stream_set.hpp"
#include "trace/device_clock.hpp"

namespace pdplug::trace {
namespace {

using namespace std::chrono_literals;

class Timeline {
 public:
  Timeline(Device& device, DeviceClock& clock, std::string track)
      : device_(device), clock_(clock), track_(std::move(track)) {}
  const std::string& track() const { return track_; }

  void mark_start(C_Stream stream, Time queued) {
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    start_ = record_new_event(device_, stream);
    start_queued_ = queued;
  }

  void add(C_Stream stream, Slice slice, Time queued) {
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    SharedEvent end = record_new_event(device_, stream);
    SharedEvent start = start_queued_ == queued ? std::move(start_) : nullptr;
    if (!watching_) std::thread([this] { watch(); }).detach();
    watching_ = true;
    pending_.push_back({std::move(start), std::move(end), std::move(slice), queued});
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
    SharedEvent start;  // may be null
    SharedEvent end;
    Slice slice;
    Time queued;
  };

  // A driver may report a fault only once, so one that this thread takes must not be lost.
  template <class Step>
  static bool succeeds(const Pending& work, Step&& step) noexcept {
    const auto failure = quietly(step);
    if (failure)
      quietly(
          [&] { warn(concat("while tracing ", quote(work.slice.name), ": ", failure->what())); });
    return !failure;
  }

  // For work that the host saw to be done at the time `seen`.
  std::pair<Time, Time> interval_of(const Pending& work, Time seen) {
    const Time earliest = std::max(work.queued, last_end_);
    if (!device_.type().has_timers()) return {earliest, seen};
    const Time end = clock_.host_time_of(work.end, work.queued, seen);
    if (!work.start) return {earliest, std::max(earliest, end)};
    const Time::duration length =
        std::max(time_between(device_, work.start, work.end), Time::duration::zero());
    const Time begin = std::max(earliest, end - length);
    return {begin, begin + length};
  }

  void watch() noexcept {
    std::unique_lock lock(mutex_);
    while (changed_.wait_for(lock, 200ms, [&] { return !pending_.empty(); }) && !closed_) {
      const Pending& work = pending_.front();
      lock.unlock();
      bool has_slice = succeeds(work, [&] {
        device_.call("synchronize_event", device_.table().synchronize_event, work.end.get());
      });
      const Time seen = now();
      std::pair interval(seen, seen);
      lock.lock();
      if (closed_) break;
      has_slice = has_slice && succeeds(work, [&] { interval = interval_of(work, seen); });
      last_end_ = interval.second;
      lock.unlock();
      if (has_slice) write_slice(track_, work.slice, interval.first, interval.second);
      lock.lock();
      if (closed_) break;
      pending_.pop_front();
      changed_.notify_all();
    }
    watching_ = false;
  }

  Device& device_;
  DeviceClock& clock_;
  const std::string track_;
  Time last_end_;  // only the watching thread uses it

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Pending> pending_;
  SharedEvent start_;  // the latest mark, until its work is added
  Time start_queued_;
  bool watching_ = false;
  bool closed_ = false;
};

struct DeviceTimelines {
  explicit DeviceTimelines(Device& device) : clock(device) {}

  DeviceClock clock;
  // By native handle, so a driver that reuses handles also reuses tracks.
  std::map<C_Stream, Timeline> streams;
};

PerProcess<std::map<const Device*, DeviceTimelines>> timelines;

void close_timelines() {
  const Time deadline = now() + 2s;
  const auto all = timelines.lock();
  for (auto& [device, of_device] : *all) {
    for (auto& [stream, timeline] : of_device.streams) timeline.close(deadline);
  }
}

Timeline& timeline_of(Stream& stream) {
  Device& device = stream.device();
  const auto all = timelines.lock();
  auto& [clock, streams] = all->try_emplace(&device, device).first->second;
  if (streams.empty()) {
    streams.try_emplace(device.streams().default_stream().native(), device, clock,
                        concat(device.name, " stream 0"));
    // Once for each device, after it has started, so that this runs before its driver's own
    // handlers.
    std::atexit([] { quietly(close_timelines); });
  }
  return streams
      .try_emplace(stream.native(), device, clock, concat(device.name, " stream ", streams.size()))
      .first->second;
}

}  // namespace

std::string track_of(Stream& stream) { return timeline_of(stream).track(); }

void mark_start(Stream& stream, Time queued) {
  if (!stream.is_capturing()) timeline_of(stream).mark_start(stream.native(), queued);
}

void add_when_done(Stream& stream, Slice slice, Time queued) {
  if (!stream.is_capturing()) timeline_of(stream).add(stream.native(), std::move(slice), queued);
}

}  // namespace pdplug::trace
