// The checks of a device's timers, and of what it says about itself.
#include <pdplug/span.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <sstream>
#include <thread>

#include "check/device_checks.hpp"

namespace check {
namespace {

double host_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// A timing event, with the bounds that the host has seen on when it was reached. A busy machine
// makes the bounds wider, but never wrong.
class TimingEvent {
 public:
  explicit TimingEvent(const Driver& driver) : driver_(driver) {
    driver.call("create_timing_event", driver.extension().create_timing_event, &event_);
  }
  TimingEvent(const TimingEvent&) = delete;
  TimingEvent& operator=(const TimingEvent&) = delete;
  ~TimingEvent() { driver_.try_call(driver_.table().destroy_event, event_); }

  void record_and_wait(const RawStream& stream) {
    earliest = last_pending = host_seconds();
    driver_.call("record_event", driver_.table().record_event, stream.get(), event_);
    recorded = host_seconds();
    // The polling has a limit, since some drivers start their work only when waited for.
    for (const auto query = driver_.table().query_event; query && last_pending < earliest + 1;) {
      const double asked = host_seconds();
      if (driver_.try_call(query, event_) != C_FAILED) break;
      last_pending = asked;
      std::this_thread::yield();
    }
    driver_.call("synchronize_event", driver_.table().synchronize_event, event_);
    latest = host_seconds();
  }

  double seconds_since(const TimingEvent& start) const {
    double seconds = NAN;
    driver_.call("get_elapsed_seconds", driver_.extension().get_elapsed_seconds, start.event_,
                 event_, &seconds);
    return seconds;
  }

  double earliest = 0;
  double latest = 0;
  double recorded = 0;      // when record_event returned
  double last_pending = 0;  // when query_event last said "not yet"

 private:
  const Driver& driver_;
  C_Event event_ = nullptr;
};

// A timer may differ from the host's clock by this factor.
constexpr double kTimerMargin = 2;

// Returns what is wrong with `seconds`, for an interval that took from `least` to `most`.
const char* timer_fault(double seconds, double least, double most) {
  const auto agrees = [&](double value) {
    return value >= least / kTimerMargin && value <= most * kTimerMargin;
  };
  if (agrees(seconds)) return nullptr;
  if (agrees(-seconds)) return "gives the time between two events with the wrong sign";
  if (agrees(seconds / 1e3)) return "gives milliseconds, not seconds, in get_elapsed_seconds";
  if (agrees(seconds / 1e6)) return "gives microseconds, not seconds, in get_elapsed_seconds";
  if (agrees(seconds / 1e9)) return "gives nanoseconds, not seconds, in get_elapsed_seconds";
  return "has timers that disagree with the host's clock";
}

// Returns the time that the timers give for a pause between two events.
double time_a_pause(TimingEvent& start, const RawStream& start_stream, TimingEvent& end,
                    const RawStream& end_stream) {
  start.record_and_wait(start_stream);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  end.record_and_wait(end_stream);
  const double seconds = end.seconds_since(start);
  const double least = end.earliest - start.latest, most = end.latest - start.earliest;
  const char* fault = timer_fault(seconds, least, most);
  if (!fault) return seconds;
  std::ostringstream detail;
  detail << "It gave " << seconds << " for an interval of " << least << " s to " << most << " s.";
  throw DeviceFault(fault, detail.str());
}

// Whether an event behind queued copies has a time long before the stream reached it. There is no
// answer if the stream reached it too soon after the record to tell those two moments apart.
std::optional<bool> is_timed_early(const Driver& driver, TimingEvent& start, TimingEvent& end) {
  constexpr size_t kSize = size_t{4} << 20;
  const RawBuffer source(driver, RawBuffer::kPinned, kSize);
  const RawBuffer target(driver, RawBuffer::kDevice, kSize);
  const RawStream stream(driver);
  start.record_and_wait(stream);
  for (int i = 0; i < 8; ++i) {
    driver.queue_upload(stream.get(), target.data(), source.data(), kSize);
  }
  end.record_and_wait(stream);
  const double least = (end.last_pending - start.latest) / kTimerMargin;
  if (least <= end.recorded - start.earliest) return std::nullopt;
  return end.seconds_since(start) < least;
}

// An op that is defined for every dtype only moves elements, unless it is `add` or `multiply`.
// `check_range` serves the indices of such ops.
bool computes_in_its_dtype(const PD_OpInfo& op) {
  const std::string_view name = op.name;
  if (op.tier == 0 || name == "check_range") return false;
  const PD_DataType* end = op.dtypes + op.dtype_count;
  return name == "add" || name == "multiply" ||
         std::find(op.dtypes, end, PD_DTYPE_FLOAT8_E5M2) == end;
}

}  // namespace

void check_timers(Worker& worker, const Driver& driver) {
  require_callback(driver.extension().create_timing_event, "timers");
  const RawStream stream(driver), other_stream(driver);
  TimingEvent first(driver), second(driver);
  worker.set_activity("two timing events with a pause between them");
  const double forward = time_a_pause(first, stream, second, stream);
  worker.set_activity("get_elapsed_seconds from a later event to an earlier one");
  if (!(std::abs(first.seconds_since(second) + forward) < forward / 100))
    throw DeviceFault("does not give a negative time from a later event to an earlier one");
  worker.set_activity("the same timing events, recorded again in the other order");
  time_a_pause(second, stream, first, stream);
  worker.set_activity("timing events on two streams");
  time_a_pause(first, stream, second, other_stream);

  if (!driver.queues_uploads()) return;
  worker.set_activity("timing events around queued copies");
  // A sound driver may be slow to say that an event is reached, but not every time.
  for (int round = 0, early_rounds = 0; round < 12; ++round) {
    const std::optional<bool> is_early = is_timed_early(driver, first, second);
    if (!is_early) continue;
    if (!*is_early) return;
    if (++early_rounds == 3)
      throw DeviceFault(
          "takes an event's time when it is recorded, not when its stream reaches it");
  }
}

void check_properties(Worker& worker, const Driver& driver) {
  const PD_DeviceExtension& extension = driver.extension();
  require_callback(extension.get_properties || extension.has_dtype, "get_properties or has_dtype");
  worker.set_activity("get_properties");
  if (extension.get_properties) driver.place().properties();
  if (!extension.has_dtype) return;

  worker.set_activity("has_dtype");
  const PD_PluginInfo& plugin = worker.plugin();
  const std::vector<pd::Place> places = places_of(driver.place());
  for (const PD_KernelInfo* kernel :
       pd::Span<const PD_KernelInfo*>(plugin.kernels, plugin.kernel_count)) {
    if (kernel->dtype == PD_DTYPE_UNDEFINED || !computes_in_its_dtype(*kernel->definition) ||
        std::string_view(kernel->device_type) != plugin.device_type) {
      continue;
    }
    // Kernels belong to the device type, and its devices may be of several models.
    const auto has_it = [&](pd::Place place) { return place.has_dtype(kernel->dtype); };
    if (std::any_of(places.begin(), places.end(), has_it)) continue;
    const char* dtype = PD_DataTypeGetName(kernel->dtype);
    throw DeviceFault(std::string("has a ") + dtype + " kernel for " + kernel->op +
                      ", but says in has_dtype that it lacks " + dtype);
  }
}

}  // namespace check
