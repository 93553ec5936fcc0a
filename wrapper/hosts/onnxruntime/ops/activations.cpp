// The activation functions.
#include "ops/table.hpp"

namespace pd::onnx {
namespace {

Value scaled_elu(const Value& x, double alpha, double scale, double input_scale) {
  return call("scaled_elu", {x},
              {{"alpha", alpha}, {"scale", scale}, {"input_scale", input_scale}});
}

Results elu(const Operands& in) { return {scaled_elu(in[0], in.node.real("alpha", 1), 1, 1)}; }

Results selu(const Operands& in) {
  return {
      scaled_elu(in[0], in.node.real("alpha", 1.6732632F), in.node.real("gamma", 1.050701F), 1)};
}

Results celu(const Operands& in) {
  const double alpha = in.node.real("alpha", 1);
  require(alpha != 0, "alpha is 0");
  return {scaled_elu(in[0], alpha, 1, 1 / alpha)};
}

Results gelu_activation(const Operands& in) {
  const std::string form = in.node.text("approximate", "none");
  require(form == "none" || form == "tanh", "the approximation '", form, "' is unknown");
  return {call("gelu", {in[0]}, {{"approximate", form == "tanh"}})};
}

Results hard_sigmoid(const Operands& in) {
  return {call("hardsigmoid", {in[0]},
               {{"slope", in.node.real("alpha", 0.2F)}, {"offset", in.node.real("beta", 0.5F)}})};
}

Results leaky_relu(const Operands& in) {
  return {call("leaky_relu", {in[0]}, {{"negative_slope", in.node.real("alpha", 0.01F)}})};
}

Results parametric_relu(const Operands& in) { return {where(in[0] > 0, in[0], in[0] * in[1])}; }

Results thresholded_relu(const Operands& in) {
  return {where(widened(in[0]) > in.node.real("alpha", 1), in[0], 0)};
}

Results shrink(const Operands& in) {
  const Value x = widened(in[0]);
  const float bias = in.node.real("bias", 0), threshold = in.node.real("lambd", 0.5F);
  return {where(x < -threshold, x + bias, where(x > threshold, x - bias, 0))};
}

// From this threshold on, the result rounds to `x` even in float64.
Results softplus(const Operands& in) { return {call("softplus", {in[0]}, {{"threshold", 40}})}; }

Results softsign(const Operands& in) {
  const Value x = widened(in[0]);
  return {x / (abs(x) + 1)};
}

Value swish_of(const Value& input, float alpha) {
  if (alpha == 1) return call("silu", {input});
  const Value x = widened(input);
  return x * call("sigmoid", {x * alpha});
}

Results swish(const Operands& in) { return {swish_of(in[0], in.node.real("alpha", 1))}; }
Results quick_gelu(const Operands& in) { return {swish_of(in[0], in.node.real("alpha", 1.702F))}; }

Results gated_swish(const Operands& in) {
  require(in[0].shape() == in[1].shape(), "the shapes ", in[0].shape(), " and ", in[1].shape(),
          " differ");
  if (in.node.real("alpha", 1) == 1) return {call("swiglu", in.values)};
  return {swish(in)[0] * widened(in[1])};
}

}  // namespace

void add_activation_rows(Table& table) {
  table.add("Celu", 12, celu).dtypes(kFloats);
  table.add("Elu", 1, elu).dtypes(kFloats);
  table.add("Gelu", 20, gelu_activation).dtypes(kFloats);
  table.add("HardSigmoid", 1, hard_sigmoid).dtypes(kFloats);
  table.add("HardSwish", 14, same_as("hardswish")).dtypes(kFloats);
  table.add("LeakyRelu", 1, leaky_relu).dtypes(kFloats);
  table.add("Mish", 18, same_as("mish")).dtypes(kFloats);
  table.add("PRelu", 7, parametric_relu).dtypes(kNumbers);
  table.add("Relu", 1, same_as("relu")).dtypes(kNumbers);
  table.add("Selu", 6, selu).dtypes(kFloats);
  table.add("Shrink", 9, shrink).dtypes(kFloats);
  table.add("Sigmoid", 1, same_as("sigmoid")).dtypes(kFloats);
  table.add("Softplus", 1, softplus).dtypes(kFloats);
  table.add("Softsign", 1, softsign).dtypes(kFloats);
  table.add("SwiGLU", 28, gated_swish).dtypes(kFloats);
  table.add("Swish", 24, swish).dtypes(kFloats);
  table.add("ThresholdedRelu", 10, thresholded_relu).dtypes(kFloats);
  table.add("com.microsoft.QuickGelu", 1, quick_gelu).dtypes(kFloats).knows(1, "alpha");
}

}  // namespace pd::onnx
