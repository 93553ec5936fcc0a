// Queues take_along_axis, put_along_axis and check_range, on a stream of the thread's current
// device. The memory is borrowed until the work has run, and there is at least one index.
#pragma once

#include "common/combine.hpp"
#include "common/loop.hpp"
#include "cuda/queue.hpp"

namespace pd::cuda {

// A loop over the shape of the indices. Each index names an element of the "indexed" tensor, and
// goes with its own element of the "plain" one.
struct AxisLoop {
  enum { kIndexed, kIndices, kPlain };  // the operands
  plugins::Loop<3> loop;                // as if every index were 0; its rank is at least 1
  int axis;
  int64_t axis_size;  // of the indexed tensor
  int64_t axis_stride;
};

using plugins::Combine;

// A bad index gives a zero and a fault.
void queue_take(const AxisLoop& take, cudaStream_t stream);

// A bad index is passed over, and gives a fault.
void queue_put(const AxisLoop& put, Combine reduction, bool include_self, cudaStream_t stream);

void queue_check_range(int64_t* out, plugins::Operand x, int64_t count, const Range& range,
                       cudaStream_t stream);

}  // namespace pd::cuda
