// What queued work needs of the thread's current device. It is declared without CUDA's headers, so
// that the tests can stand in for the device. Safe from any thread.
#pragma once

#include <cstddef>

#include "cuda/fault.hpp"

using cudaStream_t = struct CUstream_st*;

namespace pd::cuda {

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

// Host memory that the device can write. It lasts until the process ends.
volatile ValueFault* value_fault();

// After a wait: throws if a kernel has met a bad value since the last report.
void report_value_fault();

}  // namespace pd::cuda
