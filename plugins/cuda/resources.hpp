// Memory on the thread's current device, and calls made during a capture. Safe from any thread.
#pragma once

#include <cstdint>

#include "cuda/current_device.hpp"
#include "cuda/queue.hpp"
#include "cuda/status.hpp"

namespace pd::cuda {

constexpr int kMaxDevices = 128;

// While any thread captures a graph, CUDA forbids calls that a replay would miss, such as a query,
// a wait, an allocation or a free. This permits them on this thread, for work that is no part of
// the graph. What is queued on a stream that is being captured still joins its graph.
class OutsideCapture {
 public:
  OutsideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

bool is_capturing(cudaStream_t stream);

// Whether the GPU has cudaMallocAsync and its kin.
bool has_memory_pools(int id);

// Frees memory that came from a pool, or else from cudaMalloc, once the stream's work is done. Only
// the first can be queued; the second waits.
void free_after(cudaStream_t stream, void* data, bool from_pool);

}  // namespace pd::cuda
