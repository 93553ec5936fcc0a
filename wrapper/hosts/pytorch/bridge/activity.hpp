// What the devices did while torch.profiler was recording. profiler.cpp passes it on to PyTorch.
#pragma once

#include "bridge.hpp"

namespace bridge {

using Timestamp = std::shared_ptr<PD_Timestamp>;

// Marks the device's current stream. Null if that is being captured, since its work does not run.
Timestamp mark_current_stream(c10::Device device);

// One call of an op, or one copy. Times are nanoseconds since the epoch, as the profiler's are.
struct Activity {
  std::string name;
  bool is_copy;
  c10::Stream stream;
  uint64_t profiled_op;  // the profiler's id for the op that made the call, or 0
  int32_t thread;
  int64_t call_begin = 0, call_end = 0;  // on the host
  int64_t run_begin = 0, run_end = 0;    // on the device; set by stop_recording_activity
  Timestamp before{}, after{};
};

void start_recording_activity();
// Waits for the work. If a device fails meanwhile, there is a warning, and its work is left out.
std::vector<Activity> stop_recording_activity();

// The profiler says which op this thread is in.
void enter_profiled_op(uint64_t id);
void leave_profiled_op();

namespace detail {
inline std::atomic<bool> records_activity{false};
inline std::atomic<bool> device_was_profiled{false};
void record_kernel(const char* name, c10::Device device, c10::function_ref<void()> queue);
void record_copy(c10::Device to, c10::Device from, c10::function_ref<void()> queue);
}  // namespace detail

// Asking PyTorch would add 8 ns to each allocation and release, so that is left out until a
// profiler has first been given the device.
inline void note_device_is_profiled() { detail::device_was_profiled = true; }
inline bool memory_is_profiled() {
  return C10_UNLIKELY(detail::device_was_profiled.load(std::memory_order_relaxed)) &&
         c10::memoryProfilingEnabled();
}

// These run `queue`, which queues work on the device's current stream. With no profiler they add
// one load to it.
template <class Queue>
void profile_kernel(const char* name, c10::Device device, const Queue& queue) {
  if (C10_LIKELY(!detail::records_activity.load(std::memory_order_relaxed))) return queue();
  detail::record_kernel(name, device, queue);
}

template <class Queue>
void profile_copy(c10::Device to, c10::Device from, const Queue& queue) {
  if (C10_LIKELY(!detail::records_activity.load(std::memory_order_relaxed))) return queue();
  detail::record_copy(to, from, queue);
}

// profiler.cpp

void install_profiler();

}  // namespace bridge
