#include "cuda/launch.cuh"
#include "cuda/loops.hpp"
#include "cuda/run.hpp"

namespace pd::cuda {

void queue_fill(const Loop<1>& loop, const plugins::Element& value, cudaStream_t stream) {
  run_fill(loop, value, LaunchOn{stream});
}

void queue_binary(plugins::BinaryOp op, const Loop<3>& loop, cudaStream_t stream) {
  run_binary(op, loop, LaunchOn{stream});
}

}  // namespace pd::cuda
