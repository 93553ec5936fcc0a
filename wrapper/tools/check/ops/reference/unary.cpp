// The arithmetic and rounding ops that take one tensor.
#include <cmath>

#include "ops/reference/elementwise.hpp"

namespace check::ops {
namespace {

Results bitwise_not(const Call& call) {
  return map_elements(call, [&](Real x) {
    return call.key == PD_DTYPE_BOOL ? 1 - x : wrapped(~bits_of(x), call.key);
  });
}

Results abs_op(const Call& call) {
  return without_tolerance(map_elements(call, [&](Real x) {
    return is_integer(call.key) ? wrapped(bits_of(std::fabs(x)), call.key) : std::fabs(x);
  }));
}

Results pow_op(const Call& call) {
  const Real y = call.real("y");
  return map_elements(call, [&](Real x) -> Approx {
    if (is_integer(call.key)) return integer_power(x, y, call.key);
    return with_approximate_power(add_ulps(std::pow(x, y), 16), x, y);
  });
}

Results scale(const Call& call) {
  const PD_DataType dtype = call.key;
  const Real factor = call.scalar("scale").as(wide(dtype)).real;
  const Real bias = call.scalar("bias").as(wide(dtype)).real;
  const bool bias_after = call.flag("bias_after_scale");
  if (is_integer(dtype)) {
    const uint64_t a = bits_of(factor), b = bits_of(bias);
    return map_elements(call, [&](Real x) {
      return wrapped(bias_after ? bits_of(x) * a + b : (bits_of(x) + b) * a, dtype);
    });
  }
  if (bias == 0 && std::fabs(factor) == 1)
    return without_tolerance(map_elements(call, [&](Real x) { return x * factor; }));
  return map_elements(
      call, [&](Approx x) { return bias_after ? x * factor + bias : (x + bias) * factor; });
}

template <Real (*Round)(Real)>
Results whole_number(const Call& call) {
  return without_tolerance(map_elements(call, Round));
}

Results round_op(const Call& call) {
  const int64_t decimals = call.integer("decimals");
  if (decimals == 0) return whole_number<std::nearbyint>(call);
  const Real factor = std::pow(10.0L, decimals);
  return map_elements(call,
                      [&](Real x) { return add_ulps(std::nearbyint(x * factor) / factor, 4); });
}

Results sign_op(const Call& call) {
  return map_elements(call, [](Real x) { return x > 0 ? 1 : x < 0 ? -1 : 0; });
}

template <bool (*Test)(Real)>
Results classify(const Call& call) {
  const Input x = call.input("x");
  std::vector<Value> out(x.size);
  for (int64_t i = 0; i < x.size; ++i) out[i] = {Test(x[i].value) ? 1.0L : 0};
  return {exactly(PD_DTYPE_BOOL, x.shape, out)};
}

Results clip_op(const Call& call) {
  const Real low = call.scalar("min").as(call.key).real;
  const Real high = call.scalar("max").as(call.key).real;
  return map_elements(
      call, [&](Real x) { return std::isnan(x) ? x : std::fmin(std::fmax(x, low), high); });
}

// Cases.

void pow_cases(CaseList& list) {
  for (const auto& [label, x] : list.shapes_and_edge_values()) list.add(label, {x}, "y=3");
  list.add("default y", {list.random({19})});
  for (const std::string y : {"0", "2", "13"}) list.add("y of " + y, {list.random({67})}, "y=" + y);
  if (is_integer(list.dtype)) return;
  Array x = list.random_between(-1, 4, {67});
  const Real specials[] = {0, -0.0L, 1, -1, kInfinity, -kInfinity, kNaN};
  for (size_t i = 0; i < std::size(specials); ++i) x.values[9 * i] = {specials[i]};
  for (const std::string y : {"0", "0.5", "-0.5", "-1", "-2", "2.75"})
    list.add("special values, y of " + y, {x}, "y=" + y);
}

void scale_cases(CaseList& list) {
  for (const auto& [label, x] : list.common_shapes()) list.add(label, {x}, "scale=3 bias=-7");
  for (const auto& [label, x] : list.edge_values())
    list.add(label, {repeated(x, {75})}, "scale=-1");
  list.add("defaults", {list.filled({-0.0L, 0, 5, -3}, {19})});
  list.add("bias first", {list.random({67})}, "scale=5 bias=2 bias_after_scale=false");
  list.add("fractions", {list.random({67})}, "scale=2.7 bias=1.1");
  list.add("whole range", {list.random_bits({257})},
           is_integer(list.dtype) ? "scale=9007199254740993 bias=1" : "scale=0.3 bias=1");
}

void rounding_cases(CaseList& list) {
  unary_cases(list);
  const Real unit = epsilon(list.dtype);
  const Real below_half = 0.5 - unit / 4, last_tie = 1 / unit - 0.5;
  list.add("ties and their neighbours",
           {list.filled({0.5, -0.5, 1.5, -1.5, 2.5, -2.5, below_half, -below_half, 0.5 + unit,
                         last_tie, -last_tie, 1 / unit + 1, -3},
                        {67})});
}

// No value is so near a tie that the error of scaling it could decide the result.
void round_cases(CaseList& list) {
  rounding_cases(list);
  const Array x = list.filled({0.125, -0.375, 3.140625, 27.1875, -163, 0, kInfinity, kNaN}, {19});
  for (const std::string decimals : {"1", "3", "-1"})
    list.add("decimals of " + decimals, {x}, "decimals=" + decimals);
}

void clip_cases(CaseList& list) {
  for (const auto& [label, x] : list.shapes_and_edge_values()) list.add(label, {x}, "min=1 max=3");
  list.add("min above max", {list.random({19})}, "min=3 max=1");
  if (is_inexact(list.dtype)) list.add("fractions", {list.random({67})}, "min=-0.3 max=2.7");
}

}  // namespace

Family unary_ops() {
  return {{"abs", abs_op, unary_cases},
          {"bitwise_not", bitwise_not, unary_cases},
          {"ceil", whole_number<std::ceil>, rounding_cases},
          {"clip", clip_op, clip_cases},
          {"floor", whole_number<std::floor>, rounding_cases},
          {"isfinite", classify<std::isfinite>, unary_cases},
          {"isinf", classify<std::isinf>, unary_cases},
          {"isnan", classify<std::isnan>, unary_cases},
          {"pow", pow_op, pow_cases},
          {"round", round_op, round_cases},
          {"scale", scale, scale_cases},
          {"sign", sign_op, unary_cases},
          {"trunc", whole_number<std::trunc>, rounding_cases}};
}

}  // namespace check::ops
