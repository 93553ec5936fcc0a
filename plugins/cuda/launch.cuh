// Running, on a stream, the kernels that are written as one thread's share. The tests replace this
// file with one that runs them on the host.
#pragma once

#include "cuda/index.hpp"
#include "cuda/status.hpp"

namespace pd::cuda {

// __grid_constant__ lets the kernel index its plan where it is, with no copy per thread.
template <class Kernel>
__global__ void __launch_bounds__(kThreads) run_loop_kernel(const __grid_constant__ Kernel kernel) {
  if constexpr (std::is_void_v<typename Kernel::Shared>) {
    kernel(blockIdx.x, threadIdx.x);
  } else {
    __shared__ typename Kernel::Shared shared;
    const auto block = kernel.locate(blockIdx.x);
    kernel.read(block, threadIdx.x, shared);
    __syncthreads();
    kernel.write(block, threadIdx.x, shared);
  }
}

// For a kernel that indexes in 64 bits. With shared memory, it has a barrier after each stage.
template <class Kernel>
__global__ void __launch_bounds__(kThreads)
    run_grid_kernel(const __grid_constant__ Kernel kernel, int64_t first_block) {
  const int64_t block = first_block + blockIdx.x;
  if constexpr (std::is_void_v<typename Kernel::Shared>) {
    kernel(block, threadIdx.x);
  } else {
    __shared__ typename Kernel::Shared shared;
    const auto own = kernel.begin(block, threadIdx.x, shared);
    __syncthreads();
    for (int step = 0; step < kernel.steps; ++step) {
      kernel.step(step, own, shared);
      __syncthreads();
    }
    kernel.end(own, shared);
  }
}

struct LaunchOn {
  cudaStream_t stream;

  template <class Kernel>
  void operator()(const Kernel& kernel, uint32_t blocks) const {
    run_loop_kernel<<<blocks, kThreads, 0, stream>>>(kernel);
    check_launch();
  }

  template <class Kernel>
  void grid(const Kernel& kernel, int64_t blocks) const {
    for_each_launch(blocks, [&](int64_t first, uint32_t count) {
      run_grid_kernel<<<count, kThreads, 0, stream>>>(kernel, first);
      check_launch();
    });
  }
};

}  // namespace pd::cuda
