// The mathematical functions: powers, logarithms, trigonometry and their kin.
#include <cmath>

#include "ops/reference/elementwise.hpp"

namespace check::ops {
namespace {

template <Approx (*Function)(Approx)>
Results math_function(const Call& call) {
  return map_elements(call, Function);
}

// A function whose approximate form is a fast log, sin or erf of something, and has `Times` the
// absolute error of that.
template <Real (*Function)(Real), int Times = 1, int Ulps = static_cast<int>(kDerivedUlps)>
Results library_function(const Call& call) {
  return map_elements(call, [](Real x) {
    return if_approximate(add_ulps(Function(x), Ulps), 0, Times * kApproximateError);
  });
}

// A function whose approximate form is made from a fast exp. If it is a difference of two powers,
// it also has an absolute error.
template <Real (*Function)(Real), bool IsDifference = false>
Results exponential_function(const Call& call) {
  return map_elements(call, [](Real x) {
    return if_approximate(add_ulps(Function(x), kDerivedUlps), 2 * std::fabs(x),
                          IsDifference ? kApproximateError * std::cosh(x) : 0);
  });
}

Results atan2_op(const Call& call) {
  return map_pairs(call, "x", "y", [](Real x, Real y) {
    return if_approximate(add_ulps(std::atan2(x, y), kDerivedUlps), 0, 2 * kApproximateError);
  });
}

Results hypot_op(const Call& call) {
  return map_pairs(call, "x", "y",
                   [](Real x, Real y) { return add_ulps(std::hypot(x, y), kDerivedUlps); });
}

// An approximate tangent is a fast sine over a fast cosine, which may be 0 near a pole.
Results tan_op(const Call& call) {
  return map_elements(call, [](Real x) {
    if (!error_rules.approximate_functions) return add_ulps(std::tan(x), kDerivedUlps);
    const Approx sine = sin(Approx(x)), cosine = cos(Approx(x));
    const Real least_cosine = std::fabs(cosine.value) - cosine.error * error_rules.unit;
    const Approx quotient = sine / cosine;
    return Approx(quotient.value, least_cosine > 0
                                      ? quotient.error * std::fabs(cosine.value) / least_cosine
                                      : kInfinity);
  });
}

Results rsqrt_op(const Call& call) {
  return map_elements(call, [](Approx x) { return 1 / sqrt(x); });
}

Results reciprocal_op(const Call& call) {
  return map_elements(call, [](Approx x) { return 1 / x; });
}

// By Newton's method, which from 0 climbs to the root without passing it.
Real inverse_erf(Real x) {
  const Real size = std::fabs(x);
  if (!(size < 1)) return size == 1 ? x * kInfinity : kNaN;
  Real root = 0;
  Real step = 1;
  while (step > root * 0x1p-56L) {
    const Real shortfall = size < 0.5 ? size - std::erf(root) : std::erfc(root) - (1 - size);
    step = shortfall * std::exp(root * root) / M_2_SQRTPIl;
    root += step;
  }
  return std::copysign(root, x);
}

// A kernel may take the logarithm of what is left of x without its power of 2, and y magnifies the
// error of that.
Results elementwise_pow(const Call& call) {
  return map_pairs(call, "x", "y", [&](Real x, Real y) -> Approx {
    if (is_integer(call.key)) return integer_power(x, y, call.key);
    const Real magnified = std::fabs(y) * std::fmin(std::fabs(std::log(std::fabs(x))), 0.35L);
    return with_approximate_power(add_ulps(std::pow(x, y), kDerivedUlps + 6 * magnified), x, y);
  });
}

Results logaddexp(const Call& call) {
  const Approx log_of_base = call.flag("base_2") ? add_ulps(M_LN2l) : 1;
  return map_pairs(call, "x", "y", [&](Real x, Real y) -> Approx {
    if (std::isinf(x) && x == y) return x;
    const Approx gap = x > y ? Approx(y) - x : Approx(x) - y;
    return std::fmax(x, y) + log1p(exp(gap * log_of_base)) / log_of_base;
  });
}

Results xlogy(const Call& call) {
  const bool plus_one = call.flag("plus_one");
  return map_pairs(call, "x", "y", [&](Real x, Real y) -> Approx {
    if (x == 0 && !std::isnan(y)) return 0;
    return x * (plus_one ? log1p(Approx(y)) : log(Approx(y)));
  });
}

Results logit(const Call& call) {
  const Real eps = call.real("eps");
  // As in PyTorch, the limit is a number of the kernel's precision. In float32, 1 - 1e-8 is 1.
  const Real high = rounded({1 - eps}, wide(call.key)).real;
  return map_elements(call, [&](Real x) {
    const Approx clipped = eps <= 0 ? x : x < eps ? eps : x > high ? high : x;
    return log(clipped / (1 - clipped));
  });
}

Results sinc(const Call& call) {
  return map_elements(call, [](Real x) -> Approx {
    if (x == 0) return 1;
    const Approx angle = add_ulps(M_PIl) * x;
    return sin(angle) / angle;
  });
}

// Cases.

void unit_interval_cases(CaseList& list) {
  math_cases(list);
  list.add("from -1 to 1", {list.random_between(-1, 1, {257})});
  list.add("near -1", {list.random_between(-1, -0.97, {67})});
}

void angle_cases(CaseList& list) {
  math_cases(list);
  std::vector<Real> angles(67);
  for (Real& angle : angles) angle = M_PI_2l * list.random_integer(-4000, 4000);
  list.add("near right angles", {list.filled(angles, {67})});
}

void erfc_cases(CaseList& list) {
  math_cases(list);
  list.add("the tail", {list.random_between(0, 28, {257})});
}

void erfinv_cases(CaseList& list) {
  for (const auto& [label, x] : list.common_shapes())
    list.add(label, {list.random_between(-1, 1, x.shape)});
  const Real unit = epsilon(list.dtype);
  list.add(
      "ends",
      {list.filled({0, 1, -1, 1 - unit / 2, 8 * unit - 1, 1e-5, 1e-30, 2, kNaN, kInfinity}, {19})});
}

void elementwise_pow_cases(CaseList& list) {
  pair_cases(list);
  list.add("whole powers", {list.random({257}), list.random_integers(-40, 40, {257})});
  if (is_integer(list.dtype)) return;
  list.add("positive x", {list.random_between(0, 20, {257}), list.random({257})});
  list.add("large y",
           {list.random_between(0.97, 1.03, {67}), list.random_between(-2000, 2000, {67})});
  const Array y = list.filled({-3, -0.5, 0.5, 3, 33, -33, kInfinity, -kInfinity, kNaN}, {63});
  list.add("special x", {list.filled({0, -0.0L, 1, -1, kInfinity, -kInfinity, 0.5}, {63}), y});
}

// The cases of an op with two inputs, and then a few with its flag set.
void add_flag_cases(CaseList& list, const std::string& flag) {
  for (const auto& [label, x, y] : pairs(list)) {
    if (label == "extremes" || label == "whole range" || label == "subnormals") continue;
    list.add(label, {x, y});
    if (label == "tail" || label == "NaN and infinity" || label == "signed zeros")
      list.add((flag + ", ").append(label), {x, y}, flag + "=true");
  }
}

void logaddexp_cases(CaseList& list) {
  add_flag_cases(list, "base_2");
  list.add("large values",
           {list.random_between(900, 910, {67}), list.random_between(900, 910, {67})});
}

void xlogy_cases(CaseList& list) { add_flag_cases(list, "plus_one"); }

void logit_cases(CaseList& list) {
  for (const auto& [label, x] : list.common_shapes())
    list.add(label, {list.random_between(0.01, 0.99, x.shape)});
  const Array ends = list.filled({0, 1, -1, 2, kNaN, 0.0625, 0.25, 0.9375}, {19});
  for (const std::string eps : {"0", "0.125"}) list.add("eps of " + eps, {ends}, "eps=" + eps);
}

void sinc_cases(CaseList& list) {
  for (const auto& [label, x] : list.common_shapes()) list.add(label, {x});
  list.add("near 0", {list.random_between(-0.01, 0.01, {67})});
  list.add("special values", {list.filled({0, -0.0L, kNaN, kInfinity}, {19})});
}

}  // namespace

Family math_ops() {
  return {{"acos", library_function<std::acos, 2>, unit_interval_cases},
          {"acosh", library_function<std::acosh>, math_cases},
          {"asin", library_function<std::asin, 2>, unit_interval_cases},
          {"asinh", library_function<std::asinh>, math_cases},
          {"atan", library_function<std::atan, 2>, math_cases},
          {"atan2", atan2_op, pair_cases},
          {"atanh", library_function<std::atanh>, unit_interval_cases},
          {"cos", math_function<cos>, angle_cases},
          {"cosh", exponential_function<std::cosh>, math_cases},
          {"elementwise_pow", elementwise_pow, elementwise_pow_cases},
          {"erf", math_function<erf>, math_cases},
          {"erfc", library_function<std::erfc>, erfc_cases},
          {"erfinv", library_function<inverse_erf, 2, 32>, erfinv_cases},
          {"exp", math_function<exp>, math_cases},
          {"exp2", exponential_function<std::exp2>, math_cases},
          {"expm1", math_function<expm1>, math_cases},
          {"hypot", hypot_op, pair_cases},
          {"log", math_function<log>, math_cases},
          {"log10", library_function<std::log10>, math_cases},
          {"log1p", math_function<log1p>, unit_interval_cases},
          {"log2", library_function<std::log2>, math_cases},
          {"logaddexp", logaddexp, logaddexp_cases},
          {"logit", logit, logit_cases},
          {"reciprocal", reciprocal_op, math_cases},
          {"rsqrt", rsqrt_op, math_cases},
          {"sin", math_function<sin>, angle_cases},
          {"sinc", sinc, sinc_cases},
          {"sinh", exponential_function<std::sinh, true>, math_cases},
          {"sqrt", math_function<sqrt>, math_cases},
          {"tan", tan_op, angle_cases},
          {"tanh", math_function<tanh>, math_cases},
          {"xlogy", xlogy, xlogy_cases}};
}

}  // namespace check::ops
