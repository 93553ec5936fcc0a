// The least and the greatest finite number of a dtype.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_OPS_LIMITS_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_OPS_LIMITS_HPP

#include <limits>

#include "composite/value.hpp"

namespace pd::onnx {

struct Limits {
  composite::Number least;
  composite::Number greatest;
};

inline Limits limits_of(DataType dtype) {
  const auto either_sign = [](double greatest) { return Limits{-greatest, greatest}; };
  if (dtype == PD_DTYPE_FLOAT16) return either_sign(0x1.ffcp15);
  if (dtype == PD_DTYPE_BFLOAT16) return either_sign(0x1.fep127);
  if (dtype == PD_DTYPE_FLOAT32) return either_sign(std::numeric_limits<float>::max());
  if (dtype == PD_DTYPE_FLOAT64) return either_sign(std::numeric_limits<double>::max());
  if (dtype == PD_DTYPE_BOOL) return {false, true};
  const uint64_t all_bits = UINT64_MAX >> (64 - 8 * size_of(dtype));
  if (plugins::without_sign(dtype) == dtype) return {0, all_bits};
  const auto greatest = static_cast<int64_t>(all_bits / 2);
  return {-greatest - 1, greatest};
}

}  // namespace pd::onnx

#endif
