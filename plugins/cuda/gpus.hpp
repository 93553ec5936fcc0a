// Which GPUs the plugin can use. Safe from any thread.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pd::cuda {

struct Card {
  std::string name;
  int architecture;  // 90 for sm_90
  uint64_t bytes;
  int multiprocessors;  // 0 if NVML cannot tell
};

// CUDA's numbers for the GPUs that the plugin has code for. If there are none, it throws the
// reason. This and the next two leave CUDA uninitialised where they can, so that a forked child can
// use it. None of them creates a context.
const std::vector<int>& usable_gpus();

std::string describe_gpu(int id);
Card complete_card(int id);  // with every field known

// Throws unless the plugin has code for the GPU. It asks CUDA, whose numbers may have come to mean
// other GPUs since they were listed.
void require_usable(int id);

}  // namespace pd::cuda
