// The ops that apply a function to each element, and their gradients.
#include <cmath>
#include <functional>

#include "ops/catalog.hpp"

namespace check::ops {
namespace {

Results each(const Call& call, const std::function<Approx(Real)>& f) {
  const Input x = call.input("x");
  Approxes out(x.size);
  for (int64_t i = 0; i < x.size; ++i) out[i] = f(x[i].value);
  return {roughly(x.dtype, x.shape, out)};
}

// No tolerance, not even for the sign of a zero.
Results strictly(Results results) {
  results[0].tolerance.clear();
  return results;
}

Results bitwise_not(const Call& call) {
  return each(call, [&](Real x) {
    return call.key == PD_DTYPE_BOOL ? 1 - x : wrapped(~bits_of(x), call.key);
  });
}

Results abs_op(const Call& call) {
  return strictly(each(call, [&](Real x) {
    return is_integer(call.key) ? wrapped(bits_of(std::fabs(x)), call.key) : std::fabs(x);
  }));
}

Results relu(const Call& call) {
  return each(call, [](Real x) { return x < 0 ? 0 : x; });
}

template <Approx (*Function)(Approx)>
Results math(const Call& call) {
  return each(call, Function);
}

Results pow_op(const Call& call) {
  const Real y = call.real("y");
  return each(call, [&](Real x) -> Approx {
    if (!is_integer(call.key)) return inexact(std::pow(x, y), 16);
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
    return each(call, [&](Real x) {
      return wrapped(bias_after ? bits_of(x) * a + b : (bits_of(x) + b) * a, dtype);
    });
  }
  if (bias == 0 && std::fabs(factor) == 1)
    return strictly(each(call, [&](Real x) { return x * factor; }));
  return each(call, [&](Approx x) { return bias_after ? x * factor + bias : (x + bias) * factor; });
}

// gelu(x) is x times the normal distribution at x, or times a tanh that is close to it. Both are
// usually computed to some absolute precision, which is the reason for the extra 8 ulp.
struct Normal {
  Approx below;
  Approx density;
};

Normal normal_at(Approx x, bool approximate) {
  const Approx peak = inexact(1 / std::sqrt(2 * M_PIl));
  if (!approximate)
    return {inexact(0.5 * (1 + erf(x * inexact(M_SQRT1_2l))), 8), peak * exp(-0.5 * x * x)};
  const Approx cubic = inexact(0.044715L);
  const Approx t = tanh(2 * peak * (x + cubic * x * x * x));
  return {inexact(0.5 * (1 + t), 8), peak * (1 - t * t) * (1 + 3 * cubic * x * x)};
}

Results gelu(const Call& call) {
  const bool approximate = call.flag("approximate");
  return each(call, [&](Approx x) { return x * normal_at(x, approximate).below; });
}

Results gelu_grad(const Call& call) {
  const Input x = call.input("x"), out_grad = call.input("out_grad");
  const bool approximate = call.flag("approximate");
  Approxes x_grad(x.size);
  for (int64_t i = 0; i < x.size; ++i) {
    const Normal normal = normal_at(x[i], approximate);
    x_grad[i] = out_grad[i] * (normal.below + x[i] * normal.density);
  }
  return {roughly(x.dtype, x.shape, x_grad)};
}

Results relu_grad(const Call& call) {
  const Input out = call.input("out"), out_grad = call.input("out_grad");
  Approxes x_grad(out.size);
  for (int64_t i = 0; i < out.size; ++i) x_grad[i] = out[i].value <= 0 ? 0 : out_grad[i];
  return {roughly(out.dtype, out.shape, x_grad)};
}

// Cases.

void unary_cases(CaseList& list) {
  for (const auto& [label, x] : list.shapes_and_edges()) list.add(label, {x});
}

void math_cases(CaseList& list) {
  unary_cases(list);
  list.add("near 0", {list.between(-0.01, 0.01, {67})});
  list.add("near 1", {list.between(0.97, 1.03, {67})});
  list.add("large values", {list.between(-110, 110, {257})});
}

void pow_cases(CaseList& list) {
  for (const auto& [label, x] : list.shapes_and_edges()) list.add(label, {x}, "y=3");
  list.add("default y", {list.any({19})});
  for (const std::string y : {"0", "2", "13"}) list.add("y of " + y, {list.any({67})}, "y=" + y);
  if (is_integer(list.dtype)) return;
  Array x = list.between(-1, 4, {67});
  const Real specials[] = {0, -0.0L, 1, -1, kInfinity, -kInfinity, kNaN};
  for (size_t i = 0; i < std::size(specials); ++i) x.values[9 * i] = {specials[i]};
  for (const std::string y : {"0", "0.5", "-0.5", "-1", "-2", "2.75"})
    list.add("special values, y of " + y, {x}, "y=" + y);
}

void scale_cases(CaseList& list) {
  for (const auto& [label, x] : list.shapes()) list.add(label, {x}, "scale=3 bias=-7");
  for (const auto& [label, x] : list.edges()) list.add(label, {repeated(x, {75})}, "scale=-1");
  list.add("defaults", {list.of({-0.0L, 0, 5, -3}, {19})});
  list.add("bias first", {list.any({67})}, "scale=5 bias=2 bias_after_scale=false");
  list.add("fractions", {list.any({67})}, "scale=2.7 bias=1.1");
  list.add("whole range", {list.any_bits({257})},
           is_integer(list.dtype) ? "scale=9007199254740993 bias=1" : "scale=0.3 bias=1");
}

void gelu_cases(CaseList& list) {
  for (const auto& [label, x] : list.shapes()) list.add(label, {x});
  for (const std::string attrs : {"approximate=false", "approximate=true"}) {
    list.add("everyday values, " + attrs, {list.any({257})}, attrs);
    list.add("near 0, " + attrs, {list.between(-0.01, 0.01, {67})}, attrs);
    list.add("large values, " + attrs, {list.between(-60, 60, {67})}, attrs);
    list.add("NaN and zeros, " + attrs, {list.of({kNaN, 0, -0.0L}, {19})}, attrs);
  }
}

void gelu_grad_cases(CaseList& list) { list.add_gradients_of("gelu"); }

void relu_grad_cases(CaseList& list) {
  for (const Forward& f : list.forward("relu"))
    list.add(f.label, {f.outputs[0], list.any(f.outputs[0].shape)});
  list.add("NaN and infinity",
           {list.of({0, 1, kNaN, kInfinity}, {67}), list.of({kInfinity, kNaN, 2}, {67})});
}

}  // namespace

Family unary_ops() {
  return {{"abs", kReals, abs_op, unary_cases},
          {"bitwise_not", kIntegers | kBool, bitwise_not, unary_cases},
          {"exp", kFloats, math<exp>, math_cases},
          {"gelu", kFloats, gelu, gelu_cases},
          {"gelu_grad", kFloats, gelu_grad, gelu_grad_cases},
          {"log", kFloats, math<log>, math_cases},
          {"pow", kReals, pow_op, pow_cases},
          {"relu", kReals, relu, unary_cases},
          {"relu_grad", kFloats, relu_grad, relu_grad_cases},
          {"scale", kReals, scale, scale_cases},
          {"sqrt", kFloats, math<sqrt>, math_cases},
          {"tanh", kFloats, math<tanh>, math_cases}};
}

}  // namespace check::ops
