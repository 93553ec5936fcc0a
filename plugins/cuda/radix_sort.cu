// The plugin's one instance of CUB's sort. It serves every dtype, since each instance takes long to
// compile.
#define CCCL_DISABLE_NVTX
#include <cub/device/device_radix_sort.cuh>

#include "cuda/sorted_pairs.hpp"
#include "cuda/status.hpp"

namespace pd::cuda {

Pairs queue_radix_sort(Pairs pairs, Pairs spare, int64_t count, int bits, cudaStream_t stream) {
  cub::DoubleBuffer<uint64_t> keys(pairs.keys, spare.keys);
  cub::DoubleBuffer<int64_t> positions(pairs.positions, spare.positions);
  size_t bytes = 0;
  const auto sort = [&](void* workspace) {
    check(
        cub::DeviceRadixSort::SortPairs(workspace, bytes, keys, positions, count, 0, bits, stream),
        "CUB's radix sort");
  };
  sort(nullptr);  // only sets `bytes`, to 1 or more
  const Scratch workspace(bytes, stream);
  sort(workspace.data());
  return {keys.Current(), positions.Current()};
}

}  // namespace pd::cuda
