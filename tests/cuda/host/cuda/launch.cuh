// Takes the place of plugins/cuda/launch.cuh, and runs each thread of each block on the host.
#pragma once

#include <memory>

#include "cuda/map_kernels.hpp"
#include "cuda/queue.hpp"
#include "cuda/tile_kernel.hpp"
#include "emulation.hpp"

namespace pd::cuda {

struct LaunchOn {
  cudaStream_t stream;

  template <class Operation>
  void operator()(const TileKernel<Operation>& kernel, uint32_t blocks) const {
    note("in ", kernel.plan.in);
    note("out ", kernel.plan.out);
    const auto shared = std::make_unique<typename TileKernel<Operation>::Shared>();
    for (uint32_t block = 0; block < blocks; ++block) {
      const auto place = kernel.locate(block);
      for (uint32_t thread = 0; thread < kThreads; ++thread) kernel.read(place, thread, *shared);
      for (uint32_t thread = 0; thread < kThreads; ++thread) kernel.write(place, thread, *shared);
    }
  }

  template <class Kernel>
  void operator()(const Kernel& kernel, uint32_t blocks) const {
    emulation::log().paths.insert(kernel.plan.by_rows ? "rows" : "elements");
    for (uint32_t thread = 0; thread < blocks * kThreads; ++thread)
      kernel(thread / kThreads, thread % kThreads);
  }

  template <class Kernel>
  void grid(const Kernel& kernel, int64_t blocks) const {
    emulation::Log& log = emulation::log();
    if (log.grids.size() < emulation::Log::kMostGrids) log.grids.push_back(blocks);
    for (int64_t block = std::max<int64_t>(blocks - log.last_blocks, 0); block < blocks; ++block)
      run_block(kernel, block, log.backwards);
  }

 private:
  static void note(const std::string& name, const TileSide& side) {
    emulation::log().paths.insert(
        name + (side.is_packed ? "packed" : (side.is_vector ? "vectors" : "elements")));
  }

  template <class Kernel>
  static void run_block(const Kernel& kernel, int64_t block, bool backwards) {
    const auto each_thread = [backwards](const auto& run) {
      for (int i = 0; i < kThreads; ++i) run(backwards ? kThreads - 1 - i : i);
    };
    if constexpr (std::is_void_v<typename Kernel::Shared>) {
      each_thread([&](int thread) { kernel(block, thread); });
    } else {
      typename Kernel::Shared shared;
      std::memset(&shared, emulation::kPoison, sizeof shared);
      decltype(kernel.begin(block, 0, shared)) own[kThreads];
      each_thread([&](int thread) { own[thread] = kernel.begin(block, thread, shared); });
      for (int step = 0; step < kernel.steps; ++step)
        each_thread([&](int thread) { kernel.step(step, own[thread], shared); });
      each_thread([&](int thread) { kernel.end(own[thread], shared); });
    }
  }
};

}  // namespace pd::cuda
