// Whether a value that a kernel gave is right.
#include <algorithm>
#include <cmath>

#include "ops/numbers.hpp"

namespace check {

bool number_matches(long double expected, long double actual, const long double* tolerance) {
  if (tolerance && std::isinf(*tolerance)) return true;
  if (std::isnan(expected) || std::isnan(actual)) return std::isnan(expected) && std::isnan(actual);
  if (!tolerance) return expected == actual && std::signbit(expected) == std::signbit(actual);
  return expected == actual || std::fabs(expected - actual) <= *tolerance;
}

bool value_matches(Value expected, Value actual, PD_DataType dtype, const long double* tolerance) {
  if (!ops::is_inexact(dtype) && expected.real == actual.real) return true;
  return number_matches(expected.real, actual.real, tolerance) &&
         (!ops::is_complex(dtype) || number_matches(expected.imag, actual.imag, tolerance));
}

bool Expected::accepts(size_t index, Value actual) const {
  if (value_matches(array.values[index], actual, array.dtype,
                    tolerance.empty() ? nullptr : &tolerance[index]))
    return true;
  const auto [first, end] = alternatives.equal_range(index);
  return std::any_of(first, end, [&](const auto& entry) {
    const Alternative& other = entry.second;
    const long double own = array.values[index].real;
    const bool is_between = (own <= actual.real && actual.real <= other.value.real) ||
                            (own >= actual.real && actual.real >= other.value.real);
    return (other.spans && is_between) ||
           value_matches(other.value, actual, array.dtype, &other.tolerance);
  });
}

}  // namespace check
