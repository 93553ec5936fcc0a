// What the Scalar attributes of arange, pow, scale, argmax and cumsum mean, on every device.
#ifndef PDPLUG_PLUGINS_COMMON_SCALARS_HPP
#define PDPLUG_PLUGINS_COMMON_SCALARS_HPP

#include <pdplug/kernel_args.hpp>

#include <algorithm>
#include <cmath>

#include "common/arithmetic.hpp"
#include "common/axes.hpp"
#include "common/types.hpp"

namespace pd::plugins {

// Gives arange's output its shape, and calls visit(start, step) with two doubles or two int64s.
template <class Visit>
void visit_range(Scalar start, Scalar end, Scalar step, TensorMut out, const Visit& visit) {
  require(step.to<double>() != 0, "attribute 'step' is 0");
  const auto run = [&](auto first, auto by, int64_t count) {
    if (out.shape() != Shape{count}) out.set_shape({count});
    visit(first, by);
  };
  if (is_float(start.dtype()) || is_float(end.dtype()) || is_float(step.dtype())) {
    const double count = std::ceil((end.to<double>() - start.to<double>()) / step.to<double>());
    return run(start.to<double>(), step.to<double>(),
               std::max<int64_t>(convert<int64_t>(count), 0));
  }
  // The distance may not fit an int64.
  const auto by = step.to<int64_t>();
  const auto low = (by > 0 ? start : end).to<int64_t>();
  const auto high = (by > 0 ? end : start).to<int64_t>();
  const uint64_t distance = convert<uint64_t>(high) - convert<uint64_t>(low);
  const uint64_t count = high > low ? (distance - 1) / convert<uint64_t>(Abs{}(by)) + 1 : 0;
  run(start.to<int64_t>(), by, convert<int64_t>(count));
}

inline IntegerPower integer_power(Scalar y) {
  const auto exponent = y.to<double>();
  require(exponent >= 0 && exponent == std::floor(exponent), "attribute 'y' is ", exponent,
          ", but the power of an integer must be a whole number, at least 0");
  return {y.to<uint64_t>()};
}

// A float saturates at the limits of the tensor's own dtype.
inline Scale<uint64_t> integer_scale(Scalar factor, Scalar bias, bool bias_after_scale,
                                     DataType dtype) {
  const auto bits = [dtype](Scalar value) {
    return visit_dtype(dtype, [&](auto type) -> uint64_t {
      using T = typename decltype(type)::type;
      if constexpr (std::is_integral_v<T>) return convert<uint64_t>(value.to<T>());
      return 0;
    });
  };
  return Scale<uint64_t>::of(bits(factor), bits(bias), bias_after_scale);
}

inline AxisSplit scan_split(TensorRef x, Scalar axis, bool flatten) {
  return flatten ? AxisSplit{1, x.size(), 1} : split_at(x.shape(), axis.to<int64_t>());
}

}  // namespace pd::plugins

#endif
