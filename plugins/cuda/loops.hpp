// Queues loops on a stream of the thread's current device. Each is simplified and not empty.
#pragma once

#include <cuda_runtime_api.h>

#include "common/loop.hpp"

namespace pd::cuda {

void queue_copy(const plugins::Loop<2>& loop, cudaStream_t stream);
void queue_fill(const plugins::Loop<1>& loop, const plugins::Element& value, cudaStream_t stream);
void queue_binary(plugins::BinaryOp op, const plugins::Loop<3>& loop, cudaStream_t stream);

}  // namespace pd::cuda
