// Recorders: whatever takes a stream's work in place of running it. runtime/program has three: a
// recording, the lowering of its composites, and the capture of a native graph.
#pragma once

#include "core/tensor.hpp"
#include "device/stream_set.hpp"

namespace pdplug {

struct Call;
struct Plan;

// Each take_ function returns false to let the work go on in the ordinary way.
class Recorder {
 public:
  virtual ~Recorder() = default;

  virtual StorageRef allocate(int64_t bytes) = 0;

  // A planned call, and later its kernel with the tensors that the kernel would get.
  virtual bool take_call(const Call&, const Plan&, Tensors /*inputs*/, Tensors /*outputs*/) {
    return false;
  }
  virtual bool take_kernel(const Call&, Tensors /*inputs*/, Tensors /*outputs*/) { return false; }

  // A composite has made its calls, and is to be counted in the report of missed kernels.
  virtual bool take_composite(const Call&) noexcept { return false; }

  // A copy from or to the device, and later its transfer of bytes if no kernel does the job.
  virtual bool take_copy(const Tensor& dst, const Tensor& src, Blocking) = 0;
  virtual bool take_transfer(const Tensor& /*dst*/, const Tensor& /*src*/) { return false; }

  // Fails for work that cannot be put off, which `what` names.
  [[noreturn]] virtual void refuse(std::string_view what) = 0;
};

namespace detail {
inline std::atomic<int> recorder_count{0};
}

// False nearly always, and then no caller needs to look further.
inline bool recorders_exist() {
  return PD_UNLIKELY(detail::recorder_count.load(std::memory_order_relaxed) != 0);
}

// The one that takes this thread's work on the device's current stream, or null.
std::shared_ptr<Recorder> recorder_for(Device& device);

inline void refuse_if_recorded(Device& device, std::string_view what) {
  if (const auto recorder = recorders_exist() ? recorder_for(device) : nullptr)
    recorder->refuse(what);
}

// Fails if the tensor has no values, because the work that writes it has only been recorded.
void check_has_values(const Tensor& tensor);

// Gives `recorder` the stream's work until it is detached. On a default stream, which every thread
// uses unless it has chosen another, that is the calling thread's work alone.
void attach_recorder(Stream& stream, std::shared_ptr<Recorder> recorder);
void detach_recorder(const Recorder& recorder) noexcept;
bool is_attached(const Recorder& recorder);
std::shared_ptr<Recorder> recorder_attached_to(const Stream& stream);

// The one that takes this thread's work on `stream`, or null.
inline std::shared_ptr<Recorder> recorder_of(Stream& stream) {
  if (!recorders_exist()) return nullptr;
  Device& device = stream.device();
  return &stream == &device.streams().current() ? recorder_for(device)
                                                : recorder_attached_to(stream);
}

// `consumer` waits for an event of a recorded stream, so its work is part of that recording too.
// Does nothing if the recording has ended.
void join_recorder(Stream& consumer, const std::shared_ptr<Recorder>& recorder);

// While this lasts, `recorder` takes the thread's work on `device`, and all of its other work runs.
// With a null `recorder`, everything runs.
class RecorderScope {
 public:
  RecorderScope(Device& device, Recorder* recorder);
  ~RecorderScope();
  RecorderScope(const RecorderScope&) = delete;
  RecorderScope& operator=(const RecorderScope&) = delete;

 private:
  friend std::shared_ptr<Recorder> recorder_for(Device& device);
  static inline thread_local const RecorderScope* innermost_ = nullptr;

  const RecorderScope* outer_ = innermost_;
  Device& device_;
  Recorder* recorder_;
};

}  // namespace pdplug
