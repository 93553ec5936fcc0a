// Queues loops on a stream of the thread's current device. Each is simplified and not empty.
#pragma once

#include "common/loop.hpp"
#include "cuda/queue.hpp"

namespace pd::cuda {

void queue_copy(const plugins::Loop<2>& loop, cudaStream_t stream);
void queue_fill(const plugins::Loop<1>& loop, const plugins::Element& value, cudaStream_t stream);
void queue_binary(plugins::BinaryOp op, const plugins::Loop<3>& loop, cudaStream_t stream);

// See functions.hpp. It is only declared here, so that editing a function recompiles one kernel
// file.
template <int Inputs, bool GivesBool>
struct FamilyMember;
void queue_function(const FamilyMember<1, false>& function, const plugins::Loop<2>& loop,
                    cudaStream_t stream);
void queue_function(const FamilyMember<2, false>& function, const plugins::Loop<3>& loop,
                    cudaStream_t stream);
void queue_function(const FamilyMember<2, true>& function, const plugins::Loop<3>& loop,
                    cudaStream_t stream);
// The inputs are the condition, x and y.
void queue_where(const plugins::Loop<4>& loop, cudaStream_t stream);

}  // namespace pd::cuda
