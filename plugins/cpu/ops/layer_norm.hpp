// What group_norm shares with layer_norm.
#ifndef PDPLUG_PLUGINS_CPU_OPS_LAYER_NORM_HPP
#define PDPLUG_PLUGINS_CPU_OPS_LAYER_NORM_HPP

#include "cpu/ops/float_rows.hpp"

namespace pd::plugins::host {

// Returns the mean and the variance of a row that is not empty. The variance is accurate once
// `epsilon` has been added to it.
Moments measure_row(const float* x, int64_t length, double epsilon);
Moments measure_row(const double* x, int64_t length, double epsilon);

}  // namespace pd::plugins::host

#endif
