// Sums and extremes over any set of axes, for jobs. Results do not depend on the number of threads.
#ifndef PDPLUG_PLUGINS_CPU_OPS_REDUCE_HPP
#define PDPLUG_PLUGINS_CPU_OPS_REDUCE_HPP

#include <pdplug/data_type.h>

#include <cstdint>

#include "common/axes.hpp"
#include "cpu/ops/buffer.hpp"

namespace pd::plugins::host {

// The axes to reduce, as steps that each remove one run of neighbours. A job may capture it.
class Reduction {
 public:
  // Bit d of `mask` is set if dim d of `shape` goes.
  Reduction(Shape shape, uint64_t mask);

  // None if the tensor is empty, or if only dims of 1 go.
  Span<AxisSplit> steps() const { return {steps_, step_count_}; }

 private:
  AxisSplit steps_[PD_MAX_RANK / 2];
  size_t step_count_ = 0;
};

enum class Reducer { sum, mean, max, min };

// `x` is converted to accumulator_for(out.dtype) as it is read.
void reduce_over(Reducer reducer, Buffer out, Buffer x, const Reduction& reduction);

// One of float32, float64, int64 and uint64, which holds every value of `dtype`.
constexpr PD_DataType accumulator_for(PD_DataType dtype) {
  return is_float(dtype) || dtype == PD_DTYPE_UINT64 ? wide(dtype) : PD_DTYPE_INT64;
}

// Calls f(Type<T>{}) for the T that accumulator_for(dtype) names.
template <class F>
void visit_accumulator(PD_DataType dtype, const F& f) {
  if (is_float(dtype)) return visit_wide_float(dtype, f);
  dtype == PD_DTYPE_UINT64 ? f(Type<uint64_t>{}) : f(Type<int64_t>{});
}

}  // namespace pd::plugins::host

#endif
