// Queues the passes of a Fold, which fold_kernel.hpp describes, along the lines of a dense tensor.
#pragma once

#include "cuda/fold_kernel.hpp"
#include "cuda/launch.cuh"
#include "cuda/queue.hpp"

namespace pd::cuda {

template <class Fold, class In, Loads How = Loads::kBatched>
void queue_pass(const Fold& fold, const ReducePass& pass, const void* x, void* out, bool is_last,
                cudaStream_t stream) {
  LaunchOn{stream}.grid(
      FoldKernel<Fold, In, How>{fold, pass, static_cast<const In*>(x), out, is_last}, pass.blocks);
}

inline size_t count_parts(const ReducePass& pass) {
  return static_cast<size_t>(pass.shape.outer * pass.parts * pass.shape.inner);
}

// One pass, or two.
inline std::vector<ReducePass> plan_fold(AxisSplit shape) {
  return plan_reduction({shape.outer, shape.length, shape.inner}, {1});
}

template <class Bits, class Fold>
void queue_fold(const Fold& fold, const std::vector<ReducePass>& passes, const void* x, void* out,
                cudaStream_t stream) {
  using State = typename Fold::State;
  if (passes.size() == 1) return queue_pass<Fold, Bits>(fold, passes[0], x, out, true, stream);
  const Scratch parts(count_parts(passes[0]) * sizeof(State), stream);
  queue_pass<Fold, Bits>(fold, passes[0], x, parts.data(), false, stream);
  queue_pass<Fold, State>(fold, passes[1], parts.data(), out, true, stream);
}

}  // namespace pd::cuda
