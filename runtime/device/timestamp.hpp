// The moment at which a stream reaches a point. See PD_NewTimestamp.
#pragma once

#include <chrono>

#include "device/event.hpp"

struct PD_Timestamp {
 public:
  // The caller holds the stream open.
  explicit PD_Timestamp(pdplug::Stream& stream);

  // Waits for both, and reports failures as a wait for an event does.
  double seconds_since(const PD_Timestamp& start) const;

 private:
  pdplug::Device& device_;
  std::shared_ptr<pdplug::Event> event_;             // null on a device without streams
  std::chrono::steady_clock::time_point host_time_;  // only for a device without timers
};

namespace pdplug {

// Asks a device with timers. Both events must have been reached.
double elapsed_seconds(Device& device, C_Event start, C_Event end);

}  // namespace pdplug
