// Running the kernels of map_kernels.hpp and tile_kernel.hpp on a stream.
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

struct LaunchOn {
  cudaStream_t stream;

  template <class Kernel>
  void operator()(const Kernel& kernel, uint32_t blocks) const {
    run_loop_kernel<<<blocks, kThreads, 0, stream>>>(kernel);
    check_launch();
  }
};

}  // namespace pd::cuda
