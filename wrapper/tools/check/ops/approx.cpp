#include "ops/approx.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace check::ops {

// NaN and infinity have no error, and neither does a result computed from them, such as exp(-inf).
Approx::Approx(Real value, Real error)
    : value(value), error(std::isfinite(value) && !std::isnan(error) ? error : 0) {}

Approx add_ulps(Approx a, Real ulps) {
  const Real size = std::fabs(a.value);
  if (size < error_rules.flush_limit && size > 0) {
    error_rules.met_a_subnormal = true;
    if (error_rules.always_flushes) return std::copysign(0.0L, a.value);
    a.error += size / error_rules.unit;
  }
  return {a.value, a.error + ulps * size};
}

Approx if_approximate(Approx a, Real ulps, Real absolute) {
  if (!error_rules.approximate_functions) return a;
  const Real more = ulps * std::fabs(a.value) + absolute;
  return std::isfinite(more) ? Approx(a.value, a.error + more) : a;
}

// Hardware drops the low bits or rounds them, and dropping loses more. A factor that is exact, and
// that TF32 can hold, loses nothing.
Approx matrix_factor(Approx a) {
  if (!error_rules.tf32 || a.value == 0 || !std::isfinite(a.value)) return a;
  const Real step = std::ldexp(kTf32Epsilon, std::max(std::ilogb(a.value), FLT_MIN_EXP - 1));
  const Real steps = std::fabs(a.value) / step;
  const Real lost = a.error > 0 ? std::fmax(step, kTf32Epsilon * std::fabs(a.value))
                                : (steps - std::floor(steps)) * step;
  return {a.value, a.error + lost / error_rules.unit};
}

Approx operator-(Approx a) { return {-a.value, a.error}; }
Approx operator+(Approx a, Approx b) { return add_ulps({a.value + b.value, a.error + b.error}); }
Approx operator-(Approx a, Approx b) { return a + -b; }

Approx operator*(Approx a, Approx b) {
  // The product of the two errors matters only where both values are near 0. It is scaled by
  // float32's epsilon, the largest that a kernel computes with.
  return add_ulps({a.value * b.value, std::fabs(a.value) * b.error + std::fabs(b.value) * a.error +
                                          a.error * b.error * FLT_EPSILON});
}

// OpenCL allows a division 2.5 ulp. Another half lets a kernel multiply by the reciprocal.
Approx operator/(Approx a, Approx b) {
  const Real quotient = a.value / b.value;
  return add_ulps({quotient, (a.error + std::fabs(quotient) * b.error) / std::fabs(b.value)}, 3);
}

Approx sqrt(Approx a) {
  const Real root = std::sqrt(a.value);
  return add_ulps({root, a.error / (2 * root)}, 3);
}

// A fast exp is 2 to the power of a rounded product, so its error grows with its argument.
Approx exp(Approx a) {
  const Real power = std::exp(a.value);
  return if_approximate(add_ulps({power, a.error * power}, 3), 2 * std::fabs(a.value));
}

// Near 1, a fast logarithm has an absolute error.
Approx log(Approx a) {
  const Approx logarithm = add_ulps({std::log(a.value), a.error / a.value}, 3);
  return if_approximate(logarithm, 0, a.value >= 0.5 && a.value <= 2 ? 4 : 0);
}

// A fast sine or cosine first divides the angle by a whole turn, and rounds that.
Approx sin(Approx a) {
  return if_approximate(add_ulps({std::sin(a.value), a.error}, 4), 0,
                        kApproximateError + 2 * std::fabs(a.value));
}

Approx cos(Approx a) {
  return if_approximate(add_ulps({std::cos(a.value), a.error}, 4), 0,
                        kApproximateError + 2 * std::fabs(a.value));
}

Approx tanh(Approx a) {
  const Real t = std::tanh(a.value);
  return if_approximate(add_ulps({t, a.error * (1 - t * t)}, 5), 0, kApproximateError);
}

Approx erf(Approx a) {
  const Real slope = M_2_SQRTPI * std::exp(-a.value * a.value);
  return if_approximate(add_ulps({std::erf(a.value), a.error * slope}, 16), 0, kApproximateError);
}

Sum::Sum(PD_DataType dtype) : dtype_(dtype), wraps_(is_integer(dtype)) {}

void Sum::operator+=(Approx term) {
  if (wraps_) bits_ += bits_of(term.value);
  sum_ = {sum_.value + term.value, sum_.error + term.error};
  magnitudes_ += std::fabs(term.value);
  ++terms_;
}

void Sum::add_product(Approx a, Approx b) {
  *this += wraps_ ? wrapped(bits_of(a.value) * bits_of(b.value), dtype_) : a * b;
}

Approx Sum::total() const {
  if (wraps_) return wrapped(bits_, dtype_);
  // The worst case is n roundings that all go one way, but so wide a bound would hide a term that a
  // long sum skipped. 4 sqrt(n) is over twenty standard deviations of the error of adding in order.
  return {sum_.value, sum_.error + std::fmin(terms_, 4 * std::sqrt(terms_)) * magnitudes_};
}

Approxes totals(const std::vector<Sum>& sums) {
  Approxes values;
  values.reserve(sums.size());
  for (const Sum& sum : sums) values.push_back(sum.total());
  return values;
}

Expected exactly(PD_DataType dtype, Shape shape, std::vector<Value> values) {
  return {{dtype, std::move(shape), std::move(values)}, {}};
}

Expected within_error(PD_DataType dtype, Shape shape, const Approxes& values,
                      PD_DataType arithmetic) {
  Expected result = exactly(dtype, std::move(shape), {});
  for (const Approx& a : values) result.array.values.push_back(rounded({a.value}, dtype));
  if (!is_inexact(dtype)) return result;
  if (arithmetic == PD_DTYPE_UNDEFINED) arithmetic = wide(dtype);
  const Real unit = epsilon(arithmetic);
  // A kernel's formula may halve a value on the way, and so flush one that is just normal.
  const Real underflow = least_normal(arithmetic) * (error_rules.flush_limit > 0 ? 4 : 1);
  for (size_t i = 0; i < values.size(); ++i) {
    const auto [value, error] = values[i];
    const Real nearest = result.array.values[i].real;
    Real tolerance = 0;
    if (error > 0) {
      const Real bound = error * unit + underflow;
      for (const Real end : {value - bound, value + bound}) {
        const Real allowed = rounded({end}, dtype).real;
        if (allowed != nearest) tolerance = std::fmax(tolerance, std::fabs(allowed - nearest));
      }
    }
    result.tolerance.push_back(tolerance);
  }
  return result;
}

}  // namespace check::ops
