// The ops that apply a function to each element, and their gradients.
#include <cmath>
#include <functional>

#include "ops/catalog.hpp"

namespace check::ops {
namespace {

// Applies `f` to each element of the input x.
Results map_elements(const Call& call, const std::function<Approx(Real)>& f) {
  const Input x = call.input("x");
  Approxes out(x.size);
  for (int64_t i = 0; i < x.size; ++i) out[i] = f(x[i].value);
  return {within_error(x.dtype, x.shape, out)};
}

// Makes the first result exact, down to the sign of a zero.
Results without_tolerance(Results results) {
  results[0].tolerance.clear();
  return results;
}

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

Results relu(const Call& call) {
  return map_elements(call, [](Real x) { return x < 0 ? 0 : x; });
}

template <Approx (*Function)(Approx)>
Results math_function(const Call& call) {
  return map_elements(call, Function);
}

Results sin_op(const Call& call) {
  return map_elements(call, [](Real x) { return add_ulps(std::sin(x), 4); });
}

Results pow_op(const Call& call) {
  const Real y = call.real("y");
  return map_elements(call, [&](Real x) -> Approx {
    if (!is_integer(call.key)) return add_ulps(std::pow(x, y), 16);
    uint64_t power = 1;
    for (uint64_t i = 0; i < bits_of(y); ++i) power *= bits_of(x);
    return wrapped(power, call.key);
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

// gelu(x) is x times the normal distribution function at x, or times an approximation of it with
// tanh. Libraries usually compute both to an absolute precision, so 8 more ulp are allowed.
struct Normal {
  Approx cumulative;
  Approx density;
};

Normal normal_at(Approx x, bool approximate) {
  const Approx peak = add_ulps(1 / std::sqrt(2 * M_PIl));
  if (!approximate)
    return {add_ulps(0.5 * (1 + erf(x * add_ulps(M_SQRT1_2l))), 8), peak * exp(-0.5 * x * x)};
  const Approx cubic = add_ulps(0.044715L);
  const Approx t = tanh(2 * peak * (x + cubic * x * x * x));
  return {add_ulps(0.5 * (1 + t), 8), peak * (1 - t * t) * (1 + 3 * cubic * x * x)};
}

Results gelu(const Call& call) {
  const bool approximate = call.flag("approximate");
  return map_elements(call, [&](Approx x) { return x * normal_at(x, approximate).cumulative; });
}

Results gelu_grad(const Call& call) {
  const Input x = call.input("x"), out_grad = call.input("out_grad");
  const bool approximate = call.flag("approximate");
  Approxes x_grad(x.size);
  for (int64_t i = 0; i < x.size; ++i) {
    const Normal normal = normal_at(x[i], approximate);
    x_grad[i] = out_grad[i] * (normal.cumulative + x[i] * normal.density);
  }
  return {within_error(x.dtype, x.shape, x_grad)};
}

Results relu_grad(const Call& call) {
  const Input out = call.input("out"), out_grad = call.input("out_grad");
  Approxes x_grad(out.size);
  for (int64_t i = 0; i < out.size; ++i) x_grad[i] = out[i].value <= 0 ? 0 : out_grad[i];
  return {within_error(out.dtype, out.shape, x_grad)};
}

// Cases.

void unary_cases(CaseList& list) {
  for (const auto& [label, x] : list.shapes_and_edge_values()) list.add(label, {x});
}

void math_cases(CaseList& list) {
  unary_cases(list);
  list.add("near 0", {list.random_between(-0.01, 0.01, {67})});
  list.add("near 1", {list.random_between(0.97, 1.03, {67})});
  list.add("large values", {list.random_between(-110, 110, {257})});
}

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

void gelu_cases(CaseList& list) {
  for (const auto& [label, x] : list.common_shapes()) list.add(label, {x});
  for (const std::string attrs : {"approximate=false", "approximate=true"}) {
    list.add("everyday values, " + attrs, {list.random({257})}, attrs);
    list.add("near 0, " + attrs, {list.random_between(-0.01, 0.01, {67})}, attrs);
    list.add("large values, " + attrs, {list.random_between(-60, 60, {67})}, attrs);
    list.add("NaN and zeros, " + attrs, {list.filled({kNaN, 0, -0.0L}, {19})}, attrs);
  }
}

void gelu_grad_cases(CaseList& list) { list.add_gradients_of("gelu"); }

void relu_grad_cases(CaseList& list) {
  for (const ForwardCase& f : list.forward_cases("relu"))
    list.add(f.label, {f.outputs[0], list.random(f.outputs[0].shape)});
  list.add("NaN and infinity",
           {list.filled({0, 1, kNaN, kInfinity}, {67}), list.filled({kInfinity, kNaN, 2}, {67})});
}

}  // namespace

Family unary_ops() {
  return {{"abs", abs_op, unary_cases},
          {"bitwise_not", bitwise_not, unary_cases},
          {"exp", math_function<exp>, math_cases},
          {"gelu", gelu, gelu_cases},
          {"gelu_grad", gelu_grad, gelu_grad_cases},
          {"log", math_function<log>, math_cases},
          {"pow", pow_op, pow_cases},
          {"relu", relu, unary_cases},
          {"relu_grad", relu_grad, relu_grad_cases},
          {"scale", scale, scale_cases},
          {"sin", sin_op, math_cases},
          {"sqrt", math_function<sqrt>, math_cases},
          {"tanh", math_function<tanh>, math_cases}};
}

}  // namespace check::ops
