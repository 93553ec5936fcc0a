// The thread's current device, and calls made during a capture. Safe from any thread.
#pragma once

#include <cstdint>

#include "cuda/queue.hpp"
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

}  // namespace pd::cuda
