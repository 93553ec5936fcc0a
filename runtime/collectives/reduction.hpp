// Reductions across ranks, by the plugin's own if it has one for the dtype and op, or else by
// others.
#pragma once

#include "collectives/communicator.hpp"

namespace pdplug::collectives {

// Whether each rank gets all of the result, as in all_reduce, or its part, as in reduce_scatter.
enum class Result : uint8_t { kWhole, kOwnPart };

// Fails unless `op` has a meaning for `dtype`.
void check_reduction(PD_DataType dtype, PD_ReduceOp op);

// The tensors are dense and of rank 1. They may be equal for a whole result, and else do not
// overlap.
void reduce(Communicator& communicator, Result result, const Tensor& dst, const Tensor& src,
            PD_ReduceOp op);

}  // namespace pdplug::collectives
