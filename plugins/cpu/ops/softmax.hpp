// Softmax, for the jobs of other kernels.
#ifndef PDPLUG_PLUGINS_CPU_OPS_SOFTMAX_HPP
#define PDPLUG_PLUGINS_CPU_OPS_SOFTMAX_HPP

#include "common/axes.hpp"
#include "cpu/ops/buffer.hpp"

namespace pd::plugins::host {

// The softmax of `x`, or its logarithm, along the split's length. The two buffers may have any
// float dtypes, and `out` may be exactly `x`.
void softmax_along(Buffer out, Buffer x, AxisSplit split, bool log);

}  // namespace pd::plugins::host

#endif
