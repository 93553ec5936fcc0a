#include "device/timestamp.hpp"

#include <cmath>

double pdplug::elapsed_seconds(Device& device, C_Event start, C_Event end) {
  double seconds = NAN;
  device.call("get_elapsed_seconds", device.extension().get_elapsed_seconds, start, end, &seconds);
  if (!std::isfinite(seconds))
    fail(PD_ERROR_DEVICE, device.name, ": get_elapsed_seconds did not give a finite number");
  return seconds;
}

PD_Timestamp::PD_Timestamp(pdplug::Stream& stream) : device_(stream.device()) {
  using pdplug::Event;
  const bool has_timers = device_.type().has_timers();
  if (device_.type().has_streams()) {
    if (stream.is_capturing()) {
      pdplug::fail(PD_ERROR_UNSUPPORTED, "a stream of ", device_.name,
                   " cannot be timed while it is being captured into a graph");
    }
    event_ =
        std::make_shared<Event>(device_, has_timers ? Event::Kind::kTiming : Event::Kind::kPlain);
    event_->record(stream);
    if (!has_timers) event_->wait(stream.hold_open());
  }
  host_time_ = std::chrono::steady_clock::now();
}

double PD_Timestamp::seconds_since(const PD_Timestamp& start) const {
  if (&start.device_ != &device_) {
    pdplug::fail(PD_ERROR_INVALID_ARGUMENT, "a timestamp of ", device_.name,
                 " cannot be compared with one of ", start.device_.name);
  }
  device_.start();
  if (event_) {
    start.event_->synchronize();
    event_->synchronize();
  }
  if (!device_.type().has_timers())
    return std::chrono::duration<double>(host_time_ - start.host_time_).count();
  return pdplug::elapsed_seconds(device_, start.event_->native(), event_->native());
}
