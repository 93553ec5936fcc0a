// The activation functions and their gradients.
#include <cmath>

#include "ops/reference/elementwise.hpp"

namespace check::ops {
namespace {

Results relu(const Call& call) {
  return map_elements(call, [](Real x) { return x < 0 ? 0 : x; });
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

// The gradient of an op whose slope at x is `slope(x)`.
Results chain_rule(const Call& call, const char* input,
                   const std::function<Approx(Approx)>& slope) {
  return map_pairs(call, input, "out_grad", [&](Real x, Real grad) { return grad * slope(x); });
}

Approx logistic(Approx x) { return 1 / (1 + exp(-x)); }

Results sigmoid(const Call& call) { return map_elements(call, logistic); }

Results sigmoid_grad(const Call& call) {
  return chain_rule(call, "out", [](Approx out) { return (1 - out) * out; });
}

Results tanh_grad(const Call& call) {
  return chain_rule(call, "out", [](Approx out) { return 1 - out * out; });
}

Results silu(const Call& call) {
  return map_elements(call, [](Approx x) { return x * logistic(x); });
}

Results silu_grad(const Call& call) {
  return chain_rule(call, "x", [](Approx x) { return logistic(x) * (1 + x * (1 - logistic(x))); });
}

Results leaky_relu(const Call& call) {
  const Approx slope = add_ulps(call.real("negative_slope"));
  return map_elements(call, [&](Approx x) { return x.value > 0 ? x : x * slope; });
}

Results leaky_relu_grad(const Call& call) {
  const Approx slope = add_ulps(call.real("negative_slope"));
  return chain_rule(call, "x", [&](Approx x) { return x.value > 0 ? 1 : slope; });
}

Results scaled_elu(const Call& call) {
  const Approx alpha = add_ulps(call.real("alpha")), scale = add_ulps(call.real("scale"));
  const Approx input_scale = add_ulps(call.real("input_scale"));
  return map_elements(
      call, [&](Approx x) { return scale * (x.value > 0 ? x : alpha * expm1(x * input_scale)); });
}

Results scaled_elu_grad(const Call& call) {
  const Approx alpha = add_ulps(call.real("alpha")), scale = add_ulps(call.real("scale"));
  const Approx input_scale = add_ulps(call.real("input_scale"));
  const bool is_result = call.flag("is_result");
  return chain_rule(call, "x", [&](Approx x) {
    if (x.value > 0) return scale;
    return input_scale * (is_result ? x + alpha * scale : alpha * scale * exp(x * input_scale));
  });
}

Approx softplus_at(Approx x, Real threshold) { return x.value > threshold ? x : log1p(exp(x)); }
Approx softplus_slope(Approx x, Real threshold) { return x.value > threshold ? 1 : logistic(x); }

Results softplus(const Call& call) {
  const Approx beta = add_ulps(call.real("beta"));
  const Real threshold = call.real("threshold");
  return map_elements(call, [&](Approx x) { return softplus_at(beta * x, threshold) / beta; });
}

Results softplus_grad(const Call& call) {
  const Approx beta = add_ulps(call.real("beta"));
  const Real threshold = call.real("threshold");
  return chain_rule(call, "x", [&](Approx x) { return softplus_slope(beta * x, threshold); });
}

Results mish(const Call& call) {
  const Real threshold = call.real("threshold");
  return map_elements(call, [&](Approx x) { return x * tanh(softplus_at(x, threshold)); });
}

Results mish_grad(const Call& call) {
  const Real threshold = call.real("threshold");
  return chain_rule(call, "x", [&](Approx x) {
    const Approx gate = tanh(softplus_at(x, threshold));
    return gate + x * (1 - gate * gate) * softplus_slope(x, threshold);
  });
}

// A value within its error of a limit keeps that error.
Approx within_limits(Approx x, Real low, Real high) {
  return {x.value < low    ? low
          : x.value > high ? high
                           : x.value,
          x.value < low - 0.01 ? 0 : x.error};
}

Results hardsigmoid(const Call& call) {
  const auto slope = static_cast<float>(call.real("slope"));
  const auto offset = static_cast<float>(call.real("offset"));
  return map_elements(call, [&](Approx x) { return within_limits(x * slope + offset, 0, 1); });
}

Results hardswish(const Call& call) {
  return map_elements(call, [](Approx x) { return x * within_limits(x + 3, 0, 6) / 6; });
}

Results hardswish_grad(const Call& call) {
  return chain_rule(call, "x", [](Approx x) {
    return x.value <= -3 ? 0 : x.value >= 3 ? 1 : x / 3 + 0.5;
  });
}

// For each element of glu's result, the positions in x of its value and its gate.
struct Halves {
  explicit Halves(const Call& call) {
    const Shape& whole = call.input("x").shape;
    const size_t axis = axis_in(whole, call.integer("axis"));
    shape = with_dim(whole, call.integer("axis"), whole[axis] / 2);
    for (int64_t i = 0; i < count(shape); ++i)
      values.push_back(index_at(coordinates(i, shape), whole));
    to_gate = count(shape, axis);
  }

  Shape shape;
  Indices values;
  int64_t to_gate;
};

Results glu(const Call& call) {
  const Input x = call.input("x");
  const Halves halves(call);
  Approxes out;
  for (const int64_t at : halves.values) out.push_back(x[at] * logistic(x[at + halves.to_gate]));
  return {within_error(x.dtype, halves.shape, out)};
}

Results glu_grad(const Call& call) {
  const Input x = call.input("x"), out_grad = call.input("out_grad");
  const Halves halves(call);
  Approxes x_grad(x.size);
  for (int64_t i = 0; i < out_grad.size; ++i) {
    const int64_t at = halves.values[i];
    const Approx gate = logistic(x[at + halves.to_gate]);
    x_grad[at] = out_grad[i] * gate;
    x_grad[at + halves.to_gate] = out_grad[i] * gate * (1 - gate) * x[at];
  }
  return {within_error(x.dtype, x.shape, x_grad)};
}

// Cases.

void add_activation_cases(CaseList& list, std::initializer_list<std::string> variants) {
  for (const auto& [label, x] : list.common_shapes()) list.add(label, {x});
  for (const std::string& attrs : variants) {
    const std::string with = attrs.empty() ? "" : ", " + attrs;
    list.add("everyday values" + with, {list.random({257})}, attrs);
    list.add("near 0" + with, {list.random_between(-0.01, 0.01, {67})}, attrs);
    list.add("large values" + with, {list.random_between(-60, 60, {67})}, attrs);
    list.add("NaN and zeros" + with, {list.filled({kNaN, 0, -0.0L}, {19})}, attrs);
  }
}

void gelu_cases(CaseList& list) {
  add_activation_cases(list, {"approximate=false", "approximate=true"});
}
void plain_activation_cases(CaseList& list) { add_activation_cases(list, {""}); }
void leaky_relu_cases(CaseList& list) { add_activation_cases(list, {"negative_slope=-1.3"}); }
void scaled_elu_cases(CaseList& list) {
  add_activation_cases(list, {"alpha=1.7 scale=1.1 input_scale=0.6"});
}
void softplus_cases(CaseList& list) {
  add_activation_cases(list, {"beta=2 threshold=5", "beta=-1 threshold=40"});
}
void mish_cases(CaseList& list) { add_activation_cases(list, {"threshold=20", "threshold=1"}); }
void hardsigmoid_cases(CaseList& list) { add_activation_cases(list, {"slope=0.375 offset=0.25"}); }

void gelu_grad_cases(CaseList& list) { list.add_gradients_of("gelu"); }

void relu_grad_cases(CaseList& list) {
  for (const ForwardCase& f : list.forward_cases("relu"))
    list.add(f.label, {f.outputs[0], list.random(f.outputs[0].shape)});
  list.add("NaN and infinity",
           {list.filled({0, 1, kNaN, kInfinity}, {67}), list.filled({kInfinity, kNaN, 2}, {67})});
}

void result_grad_cases(CaseList& list) {
  for (const auto& [label, grad] : list.common_shapes())
    list.add(label, {list.random_between(0, 1, grad.shape), grad});
  list.add("ends and NaN", {list.filled({0, 1, -1, kNaN}, {19}), list.random({19})});
}

// `out` has unrelated values, because it must not be read.
void silu_grad_cases(CaseList& list) {
  for (const ForwardCase& f : list.forward_cases("silu")) {
    const Array& x = f.inputs[0];
    list.add(f.label, {x, list.random(x.shape), list.random(x.shape)});
  }
}

void scaled_elu_grad_cases(CaseList& list) {
  list.add_gradients_of("scaled_elu");
  list.add("from the result", {list.random_between(-1.5, 1.5, {67}), list.random({67})},
           "alpha=1.7 scale=1.1 input_scale=0.6 is_result=true");
}

void glu_cases(CaseList& list) {
  const CaseRow rows[] = {{"one pair", {2}},
                          {"empty", {0, 4}},
                          {"small", {3, 4}},
                          {"tail", {134}},
                          {"first axis", {6, 19}, "axis=0"},
                          {"middle axis", {3, 4, 5}, "axis=-2"},
                          {"large", {3, 690}}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
  list.add("large values", {list.random_between(-60, 60, {134})});
}

}  // namespace

Family activation_ops() {
  return {
      {"gelu", gelu, gelu_cases},
      {"gelu_grad", gelu_grad, gelu_grad_cases},
      {"glu", glu, glu_cases},
      {"glu_grad", glu_grad, [](CaseList& list) { list.add_gradients_of("glu"); }},
      {"hardsigmoid", hardsigmoid, hardsigmoid_cases},
      {"hardswish", hardswish, plain_activation_cases},
      {"hardswish_grad", hardswish_grad,
       [](CaseList& list) { list.add_gradients_of("hardswish"); }},
      {"leaky_relu", leaky_relu, leaky_relu_cases},
      {"leaky_relu_grad", leaky_relu_grad,
       [](CaseList& list) { list.add_gradients_of("leaky_relu"); }},
      {"mish", mish, mish_cases},
      {"mish_grad", mish_grad, [](CaseList& list) { list.add_gradients_of("mish"); }},
      {"relu", relu, unary_cases},
      {"relu_grad", relu_grad, relu_grad_cases},
      {"scaled_elu", scaled_elu, scaled_elu_cases},
      {"scaled_elu_grad", scaled_elu_grad, scaled_elu_grad_cases},
      {"sigmoid", sigmoid, math_cases},
      {"sigmoid_grad", sigmoid_grad, result_grad_cases},
      {"silu", silu, plain_activation_cases},
      {"silu_grad", silu_grad, silu_grad_cases},
      {"softplus", softplus, softplus_cases},
      {"softplus_grad", softplus_grad, [](CaseList& list) { list.add_gradients_of("softplus"); }},
      {"tanh_grad", tanh_grad, result_grad_cases}};
}

}  // namespace check::ops
