// The activation functions and their gradients.
#include <cmath>

#include "composite/definitions.hpp"

namespace pd::composite {
namespace {

// Stores the gradient of an op that has this slope.
void store_gradient(Context context, TensorMut x_grad, TensorRef out_grad, const Value& slope) {
  store(allocated(context, x_grad), "multiply", {widened(out_grad), slope});
}

void relu_op(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), "maximum", {x, constant(x, 0)});
}

void relu_grad_op(Context context, TensorRef out, TensorRef out_grad, TensorMut x_grad) {
  const Value zero = constant(out, 0);
  store(allocated(context, x_grad), "where", {out <= zero, zero, out_grad});
}

// gelu(x) is x * (1 + s) / 2, where s rises from -1 to 1. It is erf(x / sqrt(2)), or approximately
// tanh(kGeluLinear * x + kGeluCubic * x^3).
constexpr double kGeluLinear = M_2_SQRTPI * M_SQRT1_2;
constexpr double kGeluCubic = kGeluLinear * 0.044715;

Value gelu_rise(const Value& x, bool approximate) {
  return approximate ? tanh(x * (x * x * kGeluCubic + kGeluLinear)) : erf(x * M_SQRT1_2);
}

void gelu_op(Context context, TensorRef x, bool approximate, TensorMut out) {
  const Value value = widened(x);
  store(allocated(context, out), "multiply", {value * 0.5, gelu_rise(value, approximate) + 1});
}

void gelu_grad_op(Context context, TensorRef x, TensorRef out_grad, bool approximate,
                  TensorMut x_grad) {
  const Value value = widened(x);
  const Value rise = gelu_rise(value, approximate);
  // Far out, the slope is 0, and the square could overflow.
  const Value square = minimum(value * value, 1e4);
  const Value steepness = approximate
                              ? (1 - rise * rise) * (square * (3 * kGeluCubic) + kGeluLinear)
                              : exp(square * -0.5) * kGeluLinear;
  store_gradient(context, x_grad, out_grad, (rise + 1 + value * steepness) * 0.5);
}

void tanh_grad_op(Context context, TensorRef out, TensorRef out_grad, TensorMut x_grad) {
  const Value value = widened(out);
  store_gradient(context, x_grad, out_grad, 1 - value * value);
}

Value sigmoid_of(const Value& x) { return call("sigmoid", {x}); }

void sigmoid_op(Context context, TensorRef x, TensorMut out) {
  const Value value = widened(x);
  const Value one = constant(value, 1);
  store(allocated(context, out), "divide", {one, exp(-value) + one});
}

void sigmoid_grad_op(Context context, TensorRef out, TensorRef out_grad, TensorMut x_grad) {
  const Value value = widened(out);
  store(allocated(context, x_grad), "multiply", {widened(out_grad) * (1 - value), value});
}

void silu_op(Context context, TensorRef x, TensorMut out) {
  const Value value = widened(x);
  store(allocated(context, out), "multiply", {value, sigmoid_of(value)});
}

void silu_grad_op(Context context, TensorRef x, TensorRef, TensorRef out_grad, TensorMut x_grad) {
  const Value value = widened(x);
  const Value gate = sigmoid_of(value);
  store_gradient(context, x_grad, out_grad, gate * (value * (1 - gate) + 1));
}

// `values` where `x` is above 0, and `values * slope` elsewhere. `scale` rounds only once.
void leaky_relu_grad_op(Context context, TensorRef x, TensorRef values, double slope,
                        TensorMut out) {
  store(allocated(context, out), "where",
        {Value(x) > 0, values, call("scale", {values}, {{"scale", slope}})});
}

void leaky_relu_op(Context context, TensorRef x, double slope, TensorMut out) {
  leaky_relu_grad_op(context, x, x, slope, out);
}

void scaled_elu_op(Context context, TensorRef x, double alpha, double scale, double input_scale,
                   TensorMut out) {
  const Value value = widened(x);
  store(allocated(context, out), "where",
        {value > 0, value * scale, call("expm1", {value * input_scale}) * (alpha * scale)});
}

void scaled_elu_grad_op(Context context, TensorRef x, TensorRef out_grad, double alpha,
                        double scale, double input_scale, bool is_result, TensorMut x_grad) {
  const Value value = widened(x);
  const Value curve =
      is_result ? value + alpha * scale : exp(value * input_scale) * (alpha * scale);
  store_gradient(context, x_grad, out_grad, where(value > 0, scale, curve * input_scale));
}

void softplus_op(Context context, TensorRef x, double beta, double threshold, TensorMut out) {
  const Value value = widened(x);
  const Value steep = value * beta;
  store(allocated(context, out), "where",
        {steep > threshold, value, call("log1p", {exp(steep)}) / beta});
}

void softplus_grad_op(Context context, TensorRef x, TensorRef out_grad, double beta,
                      double threshold, TensorMut x_grad) {
  const Value steep = widened(x) * beta;
  store_gradient(context, x_grad, out_grad, where(steep > threshold, 1, sigmoid_of(steep)));
}

Value mish_gate(const Value& x, float threshold) {
  return tanh(call("softplus", {x}, {{"threshold", threshold}}));
}

void mish_op(Context context, TensorRef x, float threshold, TensorMut out) {
  const Value value = widened(x);
  store(allocated(context, out), "multiply", {value, mish_gate(value, threshold)});
}

void mish_grad_op(Context context, TensorRef x, TensorRef out_grad, float threshold,
                  TensorMut x_grad) {
  const Value value = widened(x);
  const Value gate = mish_gate(value, threshold);
  const Value through_gate =
      call("softplus_grad", {value, value * (1 - gate * gate)}, {{"threshold", threshold}});
  store_gradient(context, x_grad, out_grad, gate + through_gate);
}

void hardsigmoid_op(Context context, TensorRef x, float slope, float offset, TensorMut out) {
  store(allocated(context, out), "clip", {call("scale", {x}, {{"scale", slope}, {"bias", offset}})},
        {{"min", 0}, {"max", 1}});
}

void hardswish_op(Context context, TensorRef x, TensorMut out) {
  const Value value = widened(x);
  store(allocated(context, out), "multiply",
        {value, call("clip", {value + 3}, {{"min", 0}, {"max", 6}}) / 6});
}

void hardswish_grad_op(Context context, TensorRef x, TensorRef out_grad, TensorMut x_grad) {
  const Value value = widened(x), grad = widened(out_grad);
  store(allocated(context, x_grad),
        where(value <= -3, 0, where(value < 3, grad * (value / 3 + 0.5), grad)));
}

// The first or the second half of `x` along `axis`.
Value half_of(const Value& x, int axis, int which) {
  const int64_t length = x.dim(axis) / 2;
  return x.slice(axis, which * length, (which + 1) * length);
}

void glu_op(Context context, TensorRef x, int axis, TensorMut out) {
  const Value whole = widened(x);
  store(allocated(context, out), "multiply",
        {half_of(whole, axis, 0), sigmoid_of(half_of(whole, axis, 1))});
}

void glu_grad_op(Context context, TensorRef x, TensorRef out_grad, int axis, TensorMut x_grad) {
  const Value whole = widened(x), grad = widened(out_grad), result = allocated(context, x_grad);
  const Value gate = sigmoid_of(half_of(whole, axis, 1));
  const Value gate_grad = call("sigmoid_grad", {gate, grad}) * half_of(whole, axis, 0);
  store(half_of(result, axis, 0), "multiply", {grad, gate});
  store(half_of(result, axis, 1), gate_grad);
}

}  // namespace

void define_activation(Plugin& plugin) {
  const std::string leaky = "scale:key less_than:key where:key fill:key";
  define<gelu_op>(plugin, "gelu", "erf tanh add multiply");
  define<gelu_grad_op>(plugin, "gelu_grad", "erf tanh exp minimum add subtract multiply");
  define<glu_op>(plugin, "glu", "sigmoid multiply");
  define<glu_grad_op>(plugin, "glu_grad", "sigmoid sigmoid_grad multiply");
  define<hardsigmoid_op>(plugin, "hardsigmoid", "scale:key clip:key");
  define<hardswish_op>(plugin, "hardswish", "clip add multiply divide");
  define<hardswish_grad_op>(plugin, "hardswish_grad",
                            "add multiply divide less_than less_equal where");
  define<leaky_relu_op>(plugin, "leaky_relu", leaky);
  define<leaky_relu_grad_op>(plugin, "leaky_relu_grad", leaky);
  define<mish_op>(plugin, "mish", "softplus tanh multiply");
  define<mish_grad_op>(plugin, "mish_grad", "softplus softplus_grad tanh add subtract multiply");
  define<relu_op>(plugin, "relu", "maximum:key fill:key");
  define<relu_grad_op>(plugin, "relu_grad", "less_equal:key where:key fill:key");
  define<scaled_elu_op>(plugin, "scaled_elu", "expm1 multiply less_than where");
  define<scaled_elu_grad_op>(plugin, "scaled_elu_grad", "exp add multiply less_than where");
  define<sigmoid_op>(plugin, "sigmoid", "exp add multiply divide");
  define<sigmoid_grad_op>(plugin, "sigmoid_grad", "subtract multiply");
  define<silu_op>(plugin, "silu", "sigmoid multiply");
  define<silu_grad_op>(plugin, "silu_grad", "sigmoid add subtract multiply");
  define<softplus_op>(plugin, "softplus", "exp log1p multiply divide less_than where");
  define<softplus_grad_op>(plugin, "softplus_grad", "sigmoid multiply less_than where");
  define<tanh_grad_op>(plugin, "tanh_grad", "subtract multiply");
}

}  // namespace pd::composite
