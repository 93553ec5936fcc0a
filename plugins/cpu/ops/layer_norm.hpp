// What group_norm and rms_norm share with layer_norm.
#ifndef PDPLUG_PLUGINS_CPU_OPS_LAYER_NORM_HPP
#define PDPLUG_PLUGINS_CPU_OPS_LAYER_NORM_HPP

#include "cpu/ops/float_rows.hpp"

namespace pd::plugins::host {

// Outside this range of the variance plus epsilon, squares may have overflowed or underflowed.
inline bool suits_float(double spread) { return spread > 1e-30 && spread < 1e30; }

// Returns the mean and the variance of a row that is not empty. The variance is accurate once
// `epsilon` has been added to it.
Moments measure_row(const float* x, int64_t length, double epsilon);
Moments measure_row(const double* x, int64_t length, double epsilon);

}  // namespace pd::plugins::host

#endif
