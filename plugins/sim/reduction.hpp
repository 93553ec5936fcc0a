// Combining the values of several ranks, element by element.
#pragma once

#include <pdplug/device_interface.h>

#include <vector>

namespace sim {

// Writes `bytes` at `out`, which may be one of `inputs`. They are combined in their order, and a
// 16-bit float is rounded once.
using Reduction = void (*)(char* out, const std::vector<const char*>& inputs, size_t bytes);

// Like a real library, this refuses what is unusual, with PD_ERROR_UNSUPPORTED.
Reduction find_reduction(PD_DataType dtype, PD_ReduceOp op);

}  // namespace sim
