// The activation functions that are not built in under Paddle's names, and their gradients.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

// Stores `values` where `passes` holds, and 0 elsewhere.
void store_gated(const Value& out, const Value& passes, const Value& values) {
  store(out, "where", {passes, values, constant(values, 0)});
}

void hardtanh(Context context, TensorRef x, float min, float max, TensorMut out) {
  store(allocated(context, out), "clip", {x}, {{"min", min}, {"max", max}});
}

void hardtanh_grad(Context context, TensorRef x, TensorRef out_grad, float min, float max,
                   TensorMut x_grad) {
  const Value value = x;
  store_gated(allocated(context, x_grad), (value > min) & (value < max), out_grad);
}

void relu6(Context context, TensorRef x, TensorMut out) { hardtanh(context, x, 0, 6, out); }

void relu6_grad(Context context, TensorRef out, TensorRef out_grad, TensorMut x_grad) {
  hardtanh_grad(context, out, out_grad, 0, 6, x_grad);
}

void hardsigmoid_grad(Context context, TensorRef out, TensorRef out_grad, float slope, float,
                      TensorMut x_grad) {
  const Value value = out;
  store_gated(allocated(context, x_grad), (value > 0) & (value < 1),
              call("scale", {out_grad}, {{"scale", slope}}));
}

// At 0 the slope is 1, where the built-in op has `slope`.
void leaky_relu_grad(Context context, TensorRef x, TensorRef out_grad, double slope,
                     TensorMut x_grad) {
  store(allocated(context, x_grad), "where",
        {Value(x) < 0, call("scale", {out_grad}, {{"scale", slope}}), out_grad});
}

void thresholded_relu(Context context, TensorRef x, float threshold, float value, TensorMut out) {
  store(allocated(context, out), "where", {widened(x) <= threshold, constant(x, value), x});
}

void thresholded_relu_grad(Context context, TensorRef x, TensorRef out_grad, float threshold, float,
                           TensorMut x_grad) {
  store_gated(allocated(context, x_grad), widened(x) > threshold, out_grad);
}

void elu(Context context, TensorRef x, float alpha, TensorMut out) {
  store(allocated(context, out), "scaled_elu", {x}, {{"alpha", alpha}});
}

// `elu_` has overwritten `x`. But with a negative `alpha`, `out` does not tell the two sides apart.
void elu_grad(Context context, TensorRef x, TensorRef out, TensorRef out_grad, float alpha,
              TensorMut x_grad) {
  store(allocated(context, x_grad), "scaled_elu_grad", {alpha > 0 ? out : x, out_grad},
        {{"alpha", alpha}, {"is_result", alpha > 0}});
}

void celu(Context context, TensorRef x, float alpha, TensorMut out) {
  store(allocated(context, out), "scaled_elu", {x},
        {{"alpha", alpha}, {"input_scale", 1.0 / alpha}});
}

void celu_grad(Context context, TensorRef x, TensorRef out_grad, float alpha, TensorMut x_grad) {
  store(allocated(context, x_grad), "scaled_elu_grad", {x, out_grad},
        {{"alpha", alpha}, {"input_scale", 1.0 / alpha}});
}

void selu(Context context, TensorRef x, float scale, float alpha, TensorMut out) {
  store(allocated(context, out), "scaled_elu", {x}, {{"alpha", alpha}, {"scale", scale}});
}

void selu_grad(Context context, TensorRef out, TensorRef out_grad, float scale, float alpha,
               TensorMut x_grad) {
  store(allocated(context, x_grad), "scaled_elu_grad", {out, out_grad},
        {{"alpha", alpha}, {"scale", scale}, {"is_result", true}});
}

// Below minus this, log(sigmoid(x)) is x, even in float64.
constexpr double kLogSigmoidThreshold = 40;

void logsigmoid(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), "softplus", {x},
        {{"beta", -1.0}, {"threshold", kLogSigmoidThreshold}});
}

void logsigmoid_grad(Context context, TensorRef x, TensorRef out_grad, TensorMut x_grad) {
  store(allocated(context, x_grad), "softplus_grad", {x, out_grad},
        {{"beta", -1.0}, {"threshold", kLogSigmoidThreshold}});
}

void swish(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), "silu", {x});
}

void swish_grad(Context context, TensorRef x, TensorRef out_grad, TensorMut x_grad) {
  store(allocated(context, x_grad), "silu_grad", {x, call("silu", {x}), out_grad});
}

void softsign(Context context, TensorRef x, TensorMut out) {
  const Value value = widened(x);
  store(allocated(context, out), "divide", {value, abs(value) + 1});
}

void softsign_grad(Context context, TensorRef x, TensorRef out_grad, TensorMut x_grad) {
  const Value divisor = abs(widened(x)) + 1;
  store(allocated(context, x_grad), "divide", {widened(out_grad), divisor * divisor});
}

void stanh(Context context, TensorRef x, float inner, float outer, TensorMut out) {
  store(allocated(context, out), tanh(widened(x) * inner) * outer);
}

void stanh_grad(Context context, TensorRef x, TensorRef out_grad, float inner, float outer,
                TensorMut x_grad) {
  store(allocated(context, x_grad), "tanh_grad",
        {tanh(widened(x) * inner), widened(out_grad) * inner * outer});
}

void hard_shrink_grad(Context context, TensorRef x, TensorRef values, float threshold,
                      TensorMut out) {
  store(allocated(context, out), "where", {abs(widened(x)) < threshold, constant(x, 0), values});
}

void hard_shrink(Context context, TensorRef x, float threshold, TensorMut out) {
  hard_shrink_grad(context, x, x, threshold, out);
}

void softshrink(Context context, TensorRef x, float threshold, TensorMut out) {
  const Value value = widened(x);
  store(allocated(context, out), "subtract",
        {value, call("clip", {value}, {{"min", -threshold}, {"max", threshold}})});
}

void softshrink_grad(Context context, TensorRef x, TensorRef out_grad, float threshold,
                     TensorMut x_grad) {
  store_gated(allocated(context, x_grad), abs(widened(x)) > threshold, out_grad);
}

void tanh_shrink(Context context, TensorRef x, TensorMut out) {
  const Value value = widened(x);
  store(allocated(context, out), "subtract", {value, tanh(value)});
}

void tanh_shrink_grad(Context context, TensorRef x, TensorRef out_grad, TensorMut x_grad) {
  const Value curve = tanh(widened(x));
  store(allocated(context, x_grad), "multiply", {widened(out_grad), curve * curve});
}

// `attrs` is the signature's attributes, each after a comma.
template <auto Function>
void define_activation(Plugin& plugin, const std::string& name, const std::string& attrs,
                       const std::string& needs) {
  define<Function, Floats>(plugin, name + "(Tensor x" + attrs + ") -> (Tensor out)", needs,
                           PD_OP_ELEMENTWISE);
}

template <auto Function>
void define_activation_grad(Plugin& plugin, const std::string& name, const char* saved,
                            const std::string& attrs, const std::string& needs) {
  define<Function, Floats>(
      plugin, name + "(Tensor " + saved + ", Tensor out_grad" + attrs + ") -> (Tensor x_grad)",
      needs, PD_OP_ELEMENTWISE);
}

}  // namespace

void define_activations(Plugin& plugin) {
  const std::string bounds = ", float t_min, float t_max", alpha = ", float alpha";
  const std::string threshold = ", float threshold", scales = ", float scale_a, float scale_b";
  const std::string gated = " where:key fill:key";
  const std::string between = "less_than:key bitwise_and:bool" + gated;

  define_activation<hardtanh>(plugin, "hardtanh", bounds, "clip:key");
  define_activation<relu6>(plugin, "relu6", "", "clip:key");
  define_activation<thresholded_relu>(plugin, "thresholded_relu", threshold + ", float value",
                                      "less_equal" + gated);
  define_activation<elu>(plugin, "elu", alpha, "scaled_elu:key");
  define_activation<celu>(plugin, "celu", alpha, "scaled_elu:key");
  define_activation<selu>(plugin, "selu", ", float scale" + alpha, "scaled_elu:key");
  define_activation<logsigmoid>(plugin, "logsigmoid", "", "softplus:key");
  define_activation<swish>(plugin, "swish", "", "silu:key");
  define_activation<softsign>(plugin, "softsign", "", "abs add divide");
  define_activation<stanh>(plugin, "stanh", scales, "tanh multiply");
  define_activation<hard_shrink>(plugin, "hard_shrink", threshold, "abs less_than" + gated);
  define_activation<softshrink>(plugin, "softshrink", threshold, "clip subtract");
  define_activation<tanh_shrink>(plugin, "tanh_shrink", "", "tanh subtract");

  define_activation_grad<hardtanh_grad>(plugin, "hardtanh_grad", "x", bounds, between);
  define_activation_grad<relu6_grad>(plugin, "relu6_grad", "out", "", between);
  define_activation_grad<hardsigmoid_grad>(plugin, "hardsigmoid_grad", "out",
                                           ", float slope, float offset", "scale:key " + between);
  define_activation_grad<leaky_relu_grad>(plugin, "leaky_relu_grad", "x", ", double negative_slope",
                                          "scale:key less_than:key" + gated);
  define_activation_grad<thresholded_relu_grad>(plugin, "thresholded_relu_grad", "x",
                                                threshold + ", float value", "less_than" + gated);
  define_activation_grad<elu_grad>(plugin, "elu_grad", "x, Tensor out", alpha,
                                   "scaled_elu_grad:key");
  define_activation_grad<celu_grad>(plugin, "celu_grad", "x", alpha, "scaled_elu_grad:key");
  define_activation_grad<selu_grad>(plugin, "selu_grad", "out", ", float scale" + alpha,
                                    "scaled_elu_grad:key");
  define_activation_grad<logsigmoid_grad>(plugin, "logsigmoid_grad", "x", "", "softplus_grad:key");
  define_activation_grad<swish_grad>(plugin, "swish_grad", "x", "", "silu:key silu_grad:key");
  define_activation_grad<softsign_grad>(plugin, "softsign_grad", "x", "",
                                        "abs add multiply divide");
  define_activation_grad<stanh_grad>(plugin, "stanh_grad", "x", scales, "tanh tanh_grad multiply");
  define_activation_grad<hard_shrink_grad>(plugin, "hard_shrink_grad", "x", threshold,
                                           "abs less_than" + gated);
  define_activation_grad<softshrink_grad>(plugin, "softshrink_grad", "x", threshold,
                                          "abs less_than" + gated);
  define_activation_grad<tanh_shrink_grad>(plugin, "tanh_shrink_grad", "x", "", "tanh multiply");
}

}  // namespace pd::composite::paddle
