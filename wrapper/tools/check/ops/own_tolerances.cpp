// How far a kernel for a plugin's own op may be from that plugin's reference kernel.
#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/catalog.hpp"

namespace check {

// The op's formula is unknown, so the tolerance is relative to the element plus a typical element,
// which stands for any terms that cancelled. The kernel and the reference both round, so they may
// also give neighbouring values. The error of a term such as exp(a * x) grows with x, so the
// tolerance grows with large inputs too. That leaves room for approximate functions already.
Expected expected_from(Array result, const Case& c, uint32_t declared) {
  Expected expected{std::move(result), {}};
  const Array& array = expected.array;
  if (array.dtype == PD_DTYPE_UNDEFINED || !ops::is_inexact(array.dtype)) return expected;
  const auto magnitude = [](const Value& value) {
    const ops::Real length = std::hypot(value.real, value.imag);
    return std::isfinite(length) ? length : 0;
  };
  ops::Real typical = 0;
  for (const Value& value : array.values) typical += magnitude(value) / array.values.size();
  const bool has_large_inputs = c.range != Range::kEveryday;
  ops::Real greatest_input = 0;
  bool inputs_are_finite = true;
  int64_t longest_dim = 0;
  for (const Argument& argument : c.inputs) {
    if (argument.empty()) continue;
    for (const int64_t dim : argument[0].shape) longest_dim = std::max(longest_dim, dim);
    for (const Value& value : argument[0].values) {
      greatest_input = std::fmax(greatest_input, magnitude(value));
      inputs_are_finite &= std::isfinite(value.real);
    }
  }
  const ops::Real growth = has_large_inputs ? std::fmax(1, greatest_input / 4) : 1;
  // A few elements may all have cancelled, and then only the inputs show the size of their terms.
  if (array.values.size() < 8) typical = std::fmax(typical, greatest_input / 64);
  // The error of a sum along a very long dim grows with the root of its length.
  const ops::Real ulps = std::fmax(256, 4 * std::sqrt(longest_dim));
  const ops::Real arithmetic = ulps * growth * ops::epsilon(ops::wide(array.dtype));
  const bool flushes = (declared & PD_ARITHMETIC_FLUSH_SUBNORMALS) != 0;
  const bool has_tf32 = (declared & PD_ARITHMETIC_TF32) != 0 && array.dtype == PD_DTYPE_FLOAT32;
  const ops::Real underflow =
      has_large_inputs || flushes ? growth * ops::least_normal(ops::wide(array.dtype)) : 0;
  for (const Value& value : array.values) {
    const ops::Real step =
        std::fmax(magnitude(value), ops::least_normal(array.dtype)) * ops::epsilon(array.dtype);
    // It may be the reference that overflowed on the way, and the kernel that is right.
    const bool unknown = has_large_inputs && inputs_are_finite &&
                         !(std::isfinite(value.real) && std::isfinite(value.imag));
    const ops::Real cut = has_tf32 ? ops::kTf32Epsilon * (magnitude(value) + 4 * typical) : 0;
    expected.tolerance.push_back(unknown ? ops::kInfinity
                                         : step + underflow + cut +
                                               arithmetic * (magnitude(value) + typical));
  }
  return expected;
}

}  // namespace check
