#include "activity.hpp"

#include <unistd.h>

#include <chrono>
#include <cmath>
#include <map>

namespace bridge {
namespace {

using ActivitiesByDevice = std::map<c10::DeviceIndex, std::vector<Activity>>;

// Guarded by table_mutex(). It is never freed, since the drivers may have shut down by then.
ActivitiesByDevice& recorded_activities() {
  static auto* const activities = new ActivitiesByDevice();
  return *activities;
}

thread_local std::vector<uint64_t> entered_profiled_ops;

int64_t profiler_time() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

int64_t nanoseconds_between(const Timestamp& start, const Timestamp& end) {
  return std::llround(1e9 * checked(PD_TimestampGetSecondsSince, end.get(), start.get()));
}

void record_activity(std::string name, bool is_copy, c10::Device device,
                     c10::function_ref<void()> queue) {
  if (device.is_cpu()) return queue();
  Activity activity{std::move(name), is_copy,
                    c10::impl::getDeviceGuardImpl(kDeviceType)->getStream(device),
                    entered_profiled_ops.empty() ? 0 : entered_profiled_ops.back(), gettid()};
  activity.call_begin = profiler_time();
  activity.before = mark_current_stream(device);
  queue();
  activity.after = mark_current_stream(device);
  activity.call_end = profiler_time();
  if (!activity.before || !activity.after) return;
  const std::lock_guard lock(table_mutex());
  if (detail::records_activity)
    recorded_activities()[activity.stream.device_index()].push_back(std::move(activity));
}

// Timers give only the time between two timestamps. Each is measured from the one before it, since
// a driver that counts in a float is not exact over a long span. Then all are moved to the earliest
// place on the host's axis at which none is reached before it was made. That is the true place if
// the stream was idle for one of them, so a last one is made when the work is over.
void place_in_time(std::vector<Activity>& activities, c10::Device device) {
  Timestamp previous = activities.front().before;
  int64_t device_time = 0;
  int64_t origin = INT64_MIN;
  const auto advance_to = [&](const Timestamp& timestamp, int64_t made_at) {
    device_time += nanoseconds_between(std::exchange(previous, timestamp), timestamp);
    origin = std::max(origin, made_at - device_time);
    return device_time;
  };
  for (Activity& each : activities) {
    each.run_begin = advance_to(each.before, each.call_begin);
    each.run_end = advance_to(each.after, each.call_begin);
  }
  const int64_t now = profiler_time();
  if (const Timestamp last = mark_current_stream(device)) advance_to(last, now);
  for (Activity& each : activities) {
    each.run_begin += origin;
    each.run_end += origin;
  }
}

}  // namespace

Timestamp mark_current_stream(c10::Device device) {
  PD_Place* place = place_of(device);
  const PD_Stream stream = checked(PD_PlaceGetCurrentStream, place);
  if (checked(PD_StreamIsCapturing, place, stream)) return nullptr;
  return {checked(PD_NewTimestamp, place, stream), PD_DeleteTimestamp};
}

void start_recording_activity() { detail::records_activity = true; }

std::vector<Activity> stop_recording_activity() {
  ActivitiesByDevice taken;
  {
    const std::lock_guard lock(table_mutex());
    detail::records_activity = false;
    taken.swap(recorded_activities());
  }
  std::vector<Activity> all;
  for (auto& [index, activities] : taken) {
    const c10::Device device(kDeviceType, index);
    try {
      place_in_time(activities, device);
      std::move(activities.begin(), activities.end(), std::back_inserter(all));
    } catch (const std::exception& error) {  // the profiler would not survive it
      const auto* ours = dynamic_cast<const c10::Error*>(&error);
      TORCH_WARN("the profile leaves out the work of ", device, ": ",
                 ours ? ours->what_without_backtrace() : error.what());
    }
  }
  return all;
}

void enter_profiled_op(uint64_t id) { entered_profiled_ops.push_back(id); }

void leave_profiled_op() {
  if (!entered_profiled_ops.empty()) entered_profiled_ops.pop_back();
}

void detail::record_kernel(const char* name, c10::Device device, c10::function_ref<void()> queue) {
  record_activity(name, false, device, queue);
}

void detail::record_copy(c10::Device to, c10::Device from, c10::function_ref<void()> queue) {
  const std::string name =
      c10::str("copy ", PD_PlaceGetName(place_of(from)), " to ", PD_PlaceGetName(place_of(to)));
  record_activity(name, true, from.is_cpu() ? to : from, queue);
}

}  // namespace bridge
