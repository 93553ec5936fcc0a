// The gradients of the elementwise ops that broadcast two inputs.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

// Stores an input's gradient, if it is wanted. `compute` gives it with the shape of the op's
// result.
template <class Compute>
void store_if_wanted(Context context, const MaybeOut& grad, Compute compute) {
  if (grad) store(allocated(context, grad), sum_to(compute(), grad->shape()));
}

// Paddle 3 always gives -1. Another axis is where the input of lower rank starts in the other.
void refuse_broadcast_axis(int32_t axis) {
  if (axis != -1) fail(PD_ERROR_UNSUPPORTED, "it broadcasts from the last dim, not from ", axis);
}

void subtract_grad(Context context, TensorRef, TensorRef, TensorRef out_grad, int32_t axis,
                   MaybeOut x_grad, MaybeOut y_grad) {
  refuse_broadcast_axis(axis);
  store_if_wanted(context, x_grad, [&] { return Value(out_grad); });
  store_if_wanted(context, y_grad, [&] { return -Value(out_grad); });
}

void multiply_grad(Context context, TensorRef x, TensorRef y, TensorRef out_grad, int32_t axis,
                   MaybeOut x_grad, MaybeOut y_grad) {
  refuse_broadcast_axis(axis);
  const auto store_product = [&](const MaybeOut& grad, TensorRef other) {
    // With nothing to add up, a product in 16 bits is rounded only once.
    if (grad && grad->shape() == out_grad.shape() && x.dtype() == y.dtype())
      return store(allocated(context, grad), "multiply", {out_grad, other});
    store_if_wanted(context, grad, [&] { return widened(out_grad) * widened(other); });
  };
  store_product(x_grad, y);
  store_product(y_grad, x);
}

void divide_grad(Context context, TensorRef, TensorRef y, TensorRef out, TensorRef out_grad,
                 int32_t axis, MaybeOut x_grad, MaybeOut y_grad) {
  refuse_broadcast_axis(axis);
  const Value quotient = widened(out_grad) / widened(y);
  store_if_wanted(context, x_grad, [&] { return Value(quotient); });
  store_if_wanted(context, y_grad, [&] { return -quotient * widened(out); });
}

// The gradient of one input, with the shape of the op's result.
using BinaryGradient = Value (*)(const Value& x, const Value& y, const Value& grad);

// A tie shares the gradient.
Value gradient_of_greater(const Value& x, const Value& y, const Value& grad) {
  return where(x > y, grad, where(x == y, grad * 0.5, 0));
}
Value gradient_of_lesser(const Value& x, const Value& y, const Value& grad) {
  return where(x < y, grad, where(x == y, grad * 0.5, 0));
}

// fmax and fmin take `x` in a tie, and where `y` is NaN.
template <bool IsMax, bool IsOfX>
Value gradient_of_chosen(const Value& x, const Value& y, const Value& grad) {
  const Value takes_x = (IsMax ? x >= y : x <= y) | call("isnan", {y});
  return IsOfX ? where(takes_x, grad, 0) : where(takes_x, 0, grad);
}

Value gradient_of_base(const Value& x, const Value& y, const Value& grad) {
  return where(y == 0, 0, grad * y * call("elementwise_pow", {x, y - 1}));
}
Value gradient_of_exponent(const Value& x, const Value& y, const Value& grad) {
  return where((x == 0) & (y >= 0), 0, grad * log(x) * call("elementwise_pow", {x, y}));
}

Value gradient_of_dividend(const Value&, const Value&, const Value& grad) { return grad; }
Value gradient_of_modulus(const Value& x, const Value& y, const Value& grad) {
  return -grad * floor(x / y);
}

Value gradient_of_rise(const Value& x, const Value& y, const Value& grad) {
  return grad * y / (x * x + y * y);
}
Value gradient_of_run(const Value& x, const Value& y, const Value& grad) {
  return -grad * x / (x * x + y * y);
}

Value gradient_of_magnitude(const Value& x, const Value& y, const Value& grad) {
  return where(x == 0, 0, grad * (call("copysign", {x, y}) / x));
}
Value gradient_of_step(const Value& x, const Value&, const Value& grad) {
  return where(x == 0, grad, 0);
}
Value gradient_of_flat(const Value&, const Value&, const Value& grad) {
  return constant(grad, 0).expand(grad.shape());
}

template <BinaryGradient OfX, BinaryGradient OfY>
void binary_grad(Context context, TensorRef x, TensorRef y, TensorRef out_grad, MaybeOut x_grad,
                 MaybeOut y_grad) {
  const Value first = widened(x), second = widened(y), grad = widened(out_grad);
  store_if_wanted(context, x_grad, [&] { return OfX(first, second, grad); });
  store_if_wanted(context, y_grad, [&] { return OfY(first, second, grad); });
}

template <BinaryGradient OfX, BinaryGradient OfY>
void define_binary_grad(Plugin& plugin, const std::string& name, const std::string& needs) {
  define<binary_grad<OfX, OfY>, Floats>(
      plugin, name + "(Tensor x, Tensor y, Tensor out_grad) -> (Tensor? x_grad, Tensor? y_grad)",
      needs + " sum");
}

void lerp_grad(Context context, TensorRef, TensorRef, TensorRef weight, TensorRef,
               TensorRef out_grad, MaybeOut x_grad, MaybeOut y_grad) {
  const Value share = widened(weight), grad = widened(out_grad);
  store_if_wanted(context, x_grad, [&] { return grad * (1 - share); });
  store_if_wanted(context, y_grad, [&] { return grad * share; });
}

void where_grad(Context context, TensorRef condition, TensorRef, TensorRef, TensorRef out_grad,
                MaybeOut x_grad, MaybeOut y_grad) {
  store_if_wanted(context, x_grad, [&] { return where(condition, out_grad, 0); });
  store_if_wanted(context, y_grad, [&] { return where(condition, 0, out_grad); });
}

}  // namespace

void define_binary_gradients(Plugin& plugin) {
  const std::string both = ") -> (Tensor? x_grad, Tensor? y_grad)";
  define<subtract_grad, Floats>(
      plugin, "subtract_grad(Tensor x, Tensor y, Tensor out_grad, int axis" + both,
      "multiply:key sum:key fill:key");
  define<multiply_grad, Floats>(
      plugin, "multiply_grad(Tensor x, Tensor y, Tensor out_grad, int axis" + both,
      "multiply:key multiply sum");
  define<divide_grad, Floats>(
      plugin, "divide_grad(Tensor x, Tensor y, Tensor out, Tensor out_grad, int axis" + both,
      "multiply divide sum");
  define<lerp_grad, Floats>(
      plugin, "lerp_grad(Tensor x, Tensor y, Tensor weight, Tensor out, Tensor out_grad" + both,
      "subtract multiply sum");
  define<where_grad, Floats, bool>(
      plugin, "where_grad(Tensor condition, Tensor x, Tensor y, Tensor out_grad" + both,
      "where:key sum:key fill:key");

  const std::string sharing = "less_than equal multiply where";
  const std::string choosing = "less_equal isnan bitwise_or:bool where";
  define_binary_grad<gradient_of_greater, gradient_of_lesser>(plugin, "maximum_grad", sharing);
  define_binary_grad<gradient_of_lesser, gradient_of_greater>(plugin, "minimum_grad", sharing);
  define_binary_grad<gradient_of_chosen<true, true>, gradient_of_chosen<true, false>>(
      plugin, "fmax_grad", choosing);
  define_binary_grad<gradient_of_chosen<false, true>, gradient_of_chosen<false, false>>(
      plugin, "fmin_grad", choosing);
  define_binary_grad<gradient_of_base, gradient_of_exponent>(
      plugin, "elementwise_pow_grad",
      "elementwise_pow log subtract multiply equal less_equal bitwise_and:bool where");
  define_binary_grad<gradient_of_dividend, gradient_of_modulus>(plugin, "remainder_grad",
                                                                "floor multiply divide");
  define_binary_grad<gradient_of_rise, gradient_of_run>(plugin, "atan2_grad",
                                                        "add multiply divide");
  define_binary_grad<gradient_of_magnitude, gradient_of_flat>(
      plugin, "copysign_grad", "copysign multiply divide equal where");
  define_binary_grad<gradient_of_flat, gradient_of_step>(plugin, "heaviside_grad", "equal where");
}

}  // namespace pd::composite::paddle
