// Turning CUDA's status codes into errors that carry its own words.
#pragma once

#include <cuda_runtime_api.h>

#include <pdplug/error.hpp>

namespace pd::cuda {

// Also clears the thread's last error, so that a later launch is not blamed for this one.
inline void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  fail(status == cudaErrorMemoryAllocation ? PD_ERROR_OUT_OF_MEMORY : PD_ERROR_DEVICE, what, ": ",
       cudaGetErrorString(status), " (", cudaGetErrorName(status), ")");
}

// A launch that is refused says so here. One that fails as it runs says so at the next wait.
inline void check_launch() { check(cudaGetLastError(), "a kernel launch"); }

#define PD_CUDA(function, ...) ::pd::cuda::check(function(__VA_ARGS__), #function)

}  // namespace pd::cuda
