// The activation functions and their gradients.
#include "elementwise.hpp"

namespace bridge::pointwise {
namespace {

// Beyond this, log1p(exp(x)) is x even in float64.
constexpr double kExactSoftplusThreshold = 40;

Tensor activation(const Call& call, const char* op, c10::ArrayRef<Attr> attrs) {
  return elementwise(call, op, kFloats, call[0], attrs);
}

// Calls a gradient op that takes `x`, as many times as it has inputs before `grad`. The strides of
// the result follow the order of `operands`, which are those two.
Tensor gradient_in_order(const Call& call, Values operands, std::string_view op, const Tensor& x,
                         const Tensor& grad, c10::ArrayRef<Attr> attrs) {
  require_floats({x, grad});
  Tensor result = result_for(call, x.scalar_type(), operands);
  const auto expanded = [&](const Tensor& tensor) {
    return tensor.sizes() == result.sizes() ? tensor : tensor.expand(result.sizes());
  };
  Results inputs(find_builtin(op).input_count - 1, expanded(x));
  inputs.push_back(expanded(grad));
  return launch_into(std::move(result), op, inputs, attrs);
}

// For ATen's usual order of arguments: the gradient, and then the input or the result.
Tensor gradient(const Call& call, std::string_view op, c10::ArrayRef<Attr> attrs = {}) {
  return gradient_in_order(call, call.arguments.slice(0, 2), op, call[1].toTensor(),
                           call[0].toTensor(), attrs);
}

bool is_tanh_form(std::string_view approximate) {
  require(approximate == "none" || approximate == "tanh");
  return approximate == "tanh";
}

Tensor leaky_relu_backward(const Call& call, const Tensor& grad, const Tensor& x, double slope,
                           bool is_result) {
  require(slope >= 0 || !is_result);
  return gradient_in_order(call, {x, grad}, "leaky_relu_grad", x, grad, {slope});
}

Tensor elu_backward(const Call& call, const Tensor& grad, double alpha, double scale,
                    double input_scale, bool is_result, const Tensor& x) {
  require(alpha >= 0 || !is_result);
  return gradient_in_order(call, call.arguments, "scaled_elu_grad", x, grad,
                           {alpha, scale, input_scale, is_result});
}

// The op's slope is a float, which is too coarse for float64.
Tensor hardsigmoid(const Call& call, const Tensor& x) {
  if (x.scalar_type() != at::kDouble) return activation(call, "hardsigmoid", {1.0 / 6, 0.5});
  return elementwise(call, "clip", kFloats, IValue(x.add(3).div_(6)), {0, 1});
}

// The second result is what the CPU's gradient reads, should that run there.
Results log_sigmoid(const Tensor& x) {
  require_floats({x});
  return {builtin("softplus", {x}, {-1.0, kExactSoftplusThreshold}), x.abs().neg_().exp_()};
}

Tensor glu(const Tensor& x, int64_t dim) {
  require_floats({x});
  const int64_t axis = axis_of(x, dim);
  require(x.size(axis) % 2 == 0);
  return arrange_like(builtin("glu", {x}, {axis}), x.narrow(axis, 0, x.size(axis) / 2));
}

Tensor glu_backward(const Tensor& grad, const Tensor& x, int64_t dim) {
  require_floats({x, grad});
  const int64_t axis = axis_of(x, dim);
  require(x.size(axis) % 2 == 0 && grad.sizes() == x.narrow(axis, 0, x.size(axis) / 2).sizes());
  return builtin("glu_grad", {x, grad}, {axis});
}

// The rest only choose among their operands.

// `x`, in a dtype that compares it with `limit` as PyTorch does: unrounded.
Tensor beside_limit(const Tensor& x, const Scalar& limit) {
  return x.is_floating_point() && !holds_exactly(x.scalar_type(), limit) ? widen(x) : x;
}

Tensor threshold(const Call& call, const Tensor& x, const Scalar& limit, const Scalar& value) {
  const ScalarType type = promoted(call[0], kNumbers);
  require(x.is_floating_point() || holds_integer(type, limit));
  return choose(call, type, beside_limit(x, limit).le(limit), scalar_on(call.device, type, value),
                x);
}

Tensor threshold_backward(const Call& call, const Tensor& grad, const Tensor& x,
                          const Scalar& limit) {
  if (limit.toDouble() == 0) return gradient_in_order(call, {x, grad}, "relu_grad", x, grad, {});
  require_floats({x, grad});
  const ScalarType type = x.scalar_type();
  return launch_into(result_for(call, type, {x, grad}), "where",
                     {beside_limit(x, limit).le(limit), scalar_on(call.device, type, 0), grad});
}

Tensor hardtanh_backward(const Call& call, const Tensor& grad, const Tensor& x, const Scalar& low,
                         const Scalar& high) {
  require_floats({x, grad});
  const Tensor value = beside_limit(beside_limit(x, low), high);
  return choose(call, x.scalar_type(), value.le(low).bitwise_or_(value.ge(high)), 0, grad);
}

Tensor hardsigmoid_backward(const Call& call, const Tensor& grad, const Tensor& x) {
  require_floats({x, grad});
  return choose(call, x.scalar_type(), x.abs().lt(3), grad.mul(1.0 / 6), 0);
}

// 0 where `x` is within `limit` of 0, and `values` elsewhere.
Tensor shrink(const Call& call, const Tensor& values, const Tensor& x, const Scalar& limit) {
  require_floats({x, values});
  return choose(call, x.scalar_type(), x.abs().le(limit), 0, values);
}

Tensor softshrink(const Call& call, const Tensor& x, const Scalar& limit) {
  require_floats({x});
  require(limit.toDouble() >= 0 && std::isfinite(cast_number(limit, x.scalar_type()).toDouble()));
  const Tensor moved = x.sub(limit).where(x.gt(0), x.add(limit));
  return choose(call, x.scalar_type(), beside_limit(x.abs(), limit).le(limit), 0, moved);
}

Tensor prelu(const Call& call, const Tensor& x, const Tensor& weight) {
  require_floats({x, weight});
  return choose(call, x.scalar_type(), x.gt(0), x, x.mul(weight));
}

// Autograd sums the weight's gradient.
Results prelu_backward(const Call& call, const Tensor& grad, const Tensor& x,
                       const Tensor& weight) {
  require_floats({x, weight, grad});
  const Tensor is_positive = x.gt(0);
  const auto chosen = [&](const Tensor& above, const Tensor& below) {
    return launch_into(result_for(call, x.scalar_type(), {x, weight, grad}), "where",
                       {is_positive, above, below});
  };
  return {chosen(grad, grad.mul(weight)),
          chosen(scalar_on(call.device, x.scalar_type(), 0), grad.mul(x))};
}

void map_gradient(std::string_view name, const char* op) {
  map_boxed(name, [op](Call& call) { call.give(gradient(call, op)); }, kOwnLayout);
}

const Family kActivations([] {
  map_direct("relu", "relu", kNumbers);
  for_each_word("hardswish mish silu",
                [](std::string_view name) { map_direct(name, name, kFloats); });
  map_gradient("hardswish_backward", "hardswish_grad");
  map_gradient("mish_backward", "mish_grad");
  map_gradient("sigmoid_backward", "sigmoid_grad");
  map_gradient("silu_backward", "silu_grad");
  map_gradient("tanh_backward", "tanh_grad");

  map(
      "gelu",
      +[](const Call& call, const Tensor&, std::string_view approximate) {
        return activation(call, "gelu", {is_tanh_form(approximate)});
      },
      kOwnLayout);
  map(
      "gelu_backward",
      +[](const Call& call, const Tensor&, const Tensor&, std::string_view approximate) {
        return gradient(call, "gelu_grad", {is_tanh_form(approximate)});
      },
      kOwnLayout);
  map(
      "leaky_relu",
      +[](const Call& call, const Tensor&, double slope) {
        return activation(call, "leaky_relu", {slope});
      },
      kOwnLayout);
  map("leaky_relu_backward", leaky_relu_backward, kOwnLayout);
  map(
      "elu",
      +[](const Call& call, const Tensor&, double alpha, double scale, double input_scale) {
        return activation(call, "scaled_elu", {alpha, scale, input_scale});
      },
      kOwnLayout);
  map("elu_backward", elu_backward, kOwnLayout);
  map(
      "softplus",
      +[](const Call& call, const Tensor&, double beta, double limit) {
        return activation(call, "softplus", {beta, limit});
      },
      kOwnLayout);
  map(
      "softplus_backward",
      +[](const Call& call, const Tensor&, const Tensor&, double beta, double limit) {
        return gradient(call, "softplus_grad", {beta, limit});
      },
      kOwnLayout);
  map("log_sigmoid_forward", log_sigmoid);
  map(
      "log_sigmoid_backward",
      +[](const Call& call) {
        return gradient(call, "softplus_grad", {-1.0, kExactSoftplusThreshold});
      },
      kOwnLayout);
  map("hardsigmoid", hardsigmoid, kOwnLayout);
  map("hardsigmoid_backward", hardsigmoid_backward, kOwnLayout);
  map("glu", glu, kOwnLayout);
  map("glu_backward", glu_backward);

  map("threshold", threshold, kOwnLayout);
  map("threshold_backward", threshold_backward, kOwnLayout);
  map("hardtanh_backward", hardtanh_backward, kOwnLayout);
  map(
      "hardshrink",
      +[](const Call& call, const Tensor& x, const Scalar& limit) {
        return shrink(call, x, x, limit);
      },
      kOwnLayout);
  map("softshrink", softshrink, kOwnLayout);
  map("hardshrink_backward softshrink_backward", shrink, kOwnLayout);
  map("_prelu_kernel", prelu, kOwnLayout);
  map("_prelu_kernel_backward", prelu_backward, kOwnLayout);
});

}  // namespace
}  // namespace bridge::pointwise
