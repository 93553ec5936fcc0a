// Queues work on dense tensors, on a stream of the thread's current device. The memory is borrowed
// until the work has run. No shape is empty, and `out` has the dtype of `x` unless it names its
// own.
#pragma once

#include "common/axes.hpp"
#include "common/loop.hpp"
#include "common/random.hpp"
#include "cuda/layer_plan.hpp"
#include "cuda/queue.hpp"

namespace pd::cuda {

using plugins::AxisSplit;
using plugins::Operand;

void queue_range(Operand out, int64_t count, int64_t start, int64_t step, cudaStream_t stream);
void queue_range(Operand out, int64_t count, double start, double step, cudaStream_t stream);
void queue_uniform(Operand out, int64_t count, const plugins::UniformSequence& sequence,
                   cudaStream_t stream);

// For int32 and int64. Here `plan.k` may be 0.
void queue_integer_matmul(void* out, Operand x, const void* y, const MatmulPlan& plan,
                          cudaStream_t stream);

// The matrices are [length, inner].
void queue_tril(void* out, Operand x, AxisSplit shape, int32_t diagonal, cudaStream_t stream);

// `index` has `tuples` rows, each of which indexes `dims`, the first dims of `x`, and so picks a
// slice. Here `dims` and the slices may be empty. A bad index gives zeros and a fault.
void queue_gather(void* out, const void* x, Shape dims, int64_t slice_bytes, Operand index,
                  int64_t tuples, cudaStream_t stream);

void queue_argmax(Operand out, Operand x, AxisSplit shape, cudaStream_t stream);
void queue_argsort(void* out, int64_t* indices, Operand x, AxisSplit shape, bool descending,
                   cudaStream_t stream);

// The rows are [outer, length]. `scale.data` and `invvar` may be null, and `invvar` is wide.
void queue_rms_norm(void* out, void* invvar, Operand x, Operand scale, AxisSplit shape,
                    double epsilon, cudaStream_t stream);

// For these two, `out` may be exactly `x`.
void queue_log_softmax(void* out, Operand x, AxisSplit shape, cudaStream_t stream);
void queue_cumsum(void* out, Operand x, AxisSplit shape, bool exclusive, bool reverse,
                  cudaStream_t stream);

}  // namespace pd::cuda
