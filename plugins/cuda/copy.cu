#include "cuda/launch.cuh"
#include "cuda/loops.hpp"
#include "cuda/run.hpp"

namespace pd::cuda {

void queue_copy(const Loop<2>& loop, cudaStream_t stream) { run_copy(loop, LaunchOn{stream}); }

}  // namespace pd::cuda
