// One element of a buffer of any float dtype, for jobs that touch only a few.
#ifndef PDPLUG_PLUGINS_CPU_OPS_SINGLE_VALUES_HPP
#define PDPLUG_PLUGINS_CPU_OPS_SINGLE_VALUES_HPP

#include "cpu/ops/buffer.hpp"

namespace pd::plugins::host {

template <class Visit>
auto visit_float_elements(Buffer buffer, Visit visit) {
  if (buffer.dtype == PD_DTYPE_FLOAT32) return visit(buffer.as<float>());
  if (buffer.dtype == PD_DTYPE_FLOAT64) return visit(buffer.as<double>());
  if (buffer.dtype == PD_DTYPE_FLOAT16) return visit(buffer.as<float16>());
  return visit(buffer.as<bfloat16>());
}

inline double value_at(Buffer from, int64_t index) {
  return visit_float_elements(from, [=](auto* data) { return convert<double>(data[index]); });
}

inline void set_value(Buffer to, int64_t index, double value) {
  visit_float_elements(
      to, [=](auto* data) { data[index] = convert<std::remove_pointer_t<decltype(data)>>(value); });
}

}  // namespace pd::plugins::host

#endif
