// Putting the times of a device's events on the host's time axis.
#pragma once

#include "device/device.hpp"
#include "trace/trace_file.hpp"

namespace pdplug::trace {

// A driver's event, which is destroyed with its last reference. Unlike an Event, it leaves what the
// runtime knows of a stream as it is.
using SharedEvent = std::shared_ptr<C_Event_st>;

// It is a timing event if the device has timers.
SharedEvent record_new_event(Device& device, C_Stream stream);

// For timing events that have been reached.
Time::duration time_between(Device& device, const SharedEvent& start, const SharedEvent& end);

// A device's timers give only the time between two events. So each event is placed by its distance
// from the one that was placed before it. That distance is short, so it loses nothing in a driver
// that counts in a float. What the host observed bounds each result, so the clocks cannot drift
// apart. One object serves all of a device's streams, from any thread.
class DeviceClock {
 public:
  explicit DeviceClock(Device& device) : device_(device) {}

  // `event` was recorded after the time `queued`, and the host saw it reached at the time `seen`.
  // The result is late by about the quickest of the host's recent wake-ups.
  Time host_time_of(const SharedEvent& event, Time queued, Time seen);

 private:
  Device& device_;
  std::mutex mutex_;
  SharedEvent latest_;
  Time latest_time_;
  Time latest_seen_;
};

}  // namespace pdplug::trace
