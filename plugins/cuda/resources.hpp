// What kernels need of the thread's current device besides a stream. Safe from any thread.
#pragma once

#include <cstdint>

#include "cuda/status.hpp"

namespace pd::cuda {

constexpr int kMaxDevices = 128;

// While any thread captures a graph, CUDA forbids calls that a replay would miss, such as a query
// or an allocation. This permits them on this thread, for work that is no part of the graph.
class OutsideCapture {
 public:
  OutsideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

inline int current_device() {
  int id = 0;
  PD_CUDA(cudaGetDevice, &id);
  return id;
}

// Temporary memory in stream order. Unlike pd::Context::empty, it can be captured in a graph.
class Scratch {
 public:
  Scratch(size_t bytes, cudaStream_t stream);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();
  void* data() const { return data_; }

 private:
  void* data_ = nullptr;
  cudaStream_t stream_;
};

// Where a kernel leaves word of a bad index. A trap would do, but it would end all use of the
// device, by every library in the process. This is host memory that the device can write.
struct IndexFault {
  int64_t index;
  int64_t limit;
  int32_t happened;
};
volatile IndexFault* index_fault();

// After a wait: throws if a kernel has met a bad index since the last report.
void report_index_fault();

}  // namespace pd::cuda
