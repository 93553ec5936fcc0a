#include "trace/device_clock.hpp"

#include <algorithm>

#include "device/event.hpp"
#include "device/timestamp.hpp"

namespace pdplug::trace {

SharedEvent record_new_event(Device& device, C_Stream stream) {
  C_Event native = Event::create_native(
      device, device.type().has_timers() ? Event::Kind::kTiming : Event::Kind::kPlain);
  SharedEvent event(native, [&device](C_Event unused) {
    device.destroy("destroy_event", device.table().destroy_event, unused);
  });
  device.call("record_event", device.table().record_event, stream, native);
  return event;
}

Time::duration time_between(Device& device, const SharedEvent& start, const SharedEvent& end) {
  constexpr double kMostSeconds = 1e9;  // so that a faulty timer cannot overflow a Time
  const double seconds = elapsed_seconds(device, start.get(), end.get());
  return std::chrono::round<Time::duration>(
      std::chrono::duration<double>(std::clamp(seconds, -kMostSeconds, kMostSeconds)));
}

Time DeviceClock::host_time_of(const SharedEvent& event, Time queued, Time seen) {
  const std::lock_guard lock(mutex_);
  Time time = seen;
  if (latest_) {
    // `seen` corrects a device's clock that is fast. One that is slow needs this allowance, of 100
    // parts in a million, which is more than two crystals differ by.
    const Time::duration allowance = (seen - latest_seen_) / 10'000;
    time =
        std::clamp(latest_time_ + time_between(device_, latest_, event) + allowance, queued, seen);
  }
  latest_ = event;
  latest_time_ = time;
  latest_seen_ = seen;
  return time;
}

}  // namespace pdplug::trace
