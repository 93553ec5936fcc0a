// The activation functions and their gradients.
#include "ops/builtin/elementwise.hpp"

namespace pdplug {
namespace {

void describe_silu_grad(const OpArguments& op) {
  op.input(2).require_like(op.input(0).require_dtype(op.dtypes()));
  describe_activation_grad(op);
}

// The dims of one half of `x`.
DimArray glu_dims(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  const size_t axis = op.attr(0).axis_of(x);
  DimArray dims = concat_dims(x.dims());
  if (dims[axis] == -1) return dims;
  if (dims[axis] % 2 != 0) x.refuse_shape("; dim ", axis, " must be even, to be cut in half");
  dims[axis] /= 2;
  return dims;
}

void describe_glu(const OpArguments& op) {
  op.describe(0, op.input(0), op.input(0).dtype(), glu_dims(op));
}

void describe_glu_grad(const OpArguments& op) {
  op.input(1).require_dtype_of(op.input(0)).require_shape(glu_dims(op));
  op.describe_like(0, op.input(0));
}

constexpr OpRow kActivationOps[] = {
    {kSince1_0, kTransformers, kComposite, "relu(Tensor x) -> (Tensor out)",
     "The greater of `x` and 0. A NaN stays.", infer<kNumbers, describe_unary>, kOneInput,
     Schema::kElementwise},
    {kSince1_0, kTorchTraining, kComposite,
     "relu_grad(Tensor out, Tensor out_grad) -> (Tensor x_grad)",
     "0 where `out <= 0`, and `out_grad` elsewhere.", infer<kFloats, describe_activation_grad>,
     kResultAndGradient, Schema::kElementwise},
    {kSince1_0, kTransformers, kFused, "gelu(Tensor x, bool approximate = false) -> (Tensor out)",
     "`x` times the normal distribution function at `x`. `approximate` uses the formula with tanh.",
     infer<kFloats, describe_unary>, Samples{"x=[3,4] approximate=true; x=[3,4]", "x=[2048,1024]"},
     Schema::kElementwise},
    {kSince1_0, kTorchTraining, kFused,
     "gelu_grad(Tensor x, Tensor out_grad, bool approximate = false) -> (Tensor x_grad)",
     "The gradient of `gelu`.", infer<kFloats, describe_activation_grad>, kInputAndGradient,
     Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite,
     "tanh_grad(Tensor out, Tensor out_grad) -> (Tensor x_grad)",
     "The gradient of `tanh`, from its result.", infer<kFloats, describe_activation_grad>,
     kResultAndGradient, Schema::kElementwise},
    {kSince1_1, kTransformers, kComposite, "sigmoid(Tensor x) -> (Tensor out)",
     "`1 / (1 + exp(-x))`.", infer<kFloats, describe_unary>, kOneInput, Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite,
     "sigmoid_grad(Tensor out, Tensor out_grad) -> (Tensor x_grad)",
     "The gradient of `sigmoid`, from its result.", infer<kFloats, describe_activation_grad>,
     kResultAndGradient, Schema::kElementwise},
    {kSince1_1, kTransformers, kComposite, "silu(Tensor x) -> (Tensor out)", "`x * sigmoid(x)`.",
     infer<kFloats, describe_unary>, kOneInput, Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite,
     "silu_grad(Tensor x, Tensor out, Tensor out_grad) -> (Tensor x_grad)",
     "The gradient of `silu`. The data of `out` is not read.", infer<kFloats, describe_silu_grad>,
     Samples{"x=[3,4] out=[3,4] out_grad=[3,4]",
             "x=[2048,1024] out=[2048,1024] out_grad=[2048,1024]"},
     Schema::kElementwise},
    {kSince1_1, kConvolutions, kComposite,
     "leaky_relu(Tensor x, double negative_slope = 0.02) -> (Tensor out)",
     "`x` where it is above 0, and `x * negative_slope` elsewhere.", infer<kFloats, describe_unary>,
     kOneInput, Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite,
     "leaky_relu_grad(Tensor x, Tensor out_grad, double negative_slope = 0.02) -> (Tensor x_grad)",
     "The gradient of `leaky_relu`.", infer<kFloats, describe_activation_grad>, kInputAndGradient,
     Schema::kElementwise},
    {kSince1_1, kConvolutions, kComposite,
     "scaled_elu(Tensor x, double alpha = 1, double scale = 1, double input_scale = 1) -> (Tensor "
     "out)",
     "`scale` times this: `x` where it is above 0, and `alpha * expm1(x * input_scale)` elsewhere. "
     "It serves as ELU, SELU and CELU.",
     infer<kFloats, describe_unary>, kOneInput, Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite,
     "scaled_elu_grad(Tensor x, Tensor out_grad, double alpha = 1, double scale = 1, double "
     "input_scale = 1, bool is_result = false) -> (Tensor x_grad)",
     "The gradient of `scaled_elu`. With `is_result`, `x` is the result of that op and not its "
     "input.",
     infer<kFloats, describe_activation_grad>, kInputAndGradient, Schema::kElementwise},
    {kSince1_1, kConvolutions, kComposite,
     "softplus(Tensor x, double beta = 1, double threshold = 20) -> (Tensor out)",
     "`log1p(exp(beta * x)) / beta`, or `x` where `beta * x` is above `threshold`. With a `beta` "
     "of -1 it is the logarithm of `sigmoid`.",
     infer<kFloats, describe_unary>, kOneInput, Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite,
     "softplus_grad(Tensor x, Tensor out_grad, double beta = 1, double threshold = 20) -> (Tensor "
     "x_grad)",
     "The gradient of `softplus`.", infer<kFloats, describe_activation_grad>, kInputAndGradient,
     Schema::kElementwise},
    {kSince1_1, kConvolutions, kComposite, "mish(Tensor x, float threshold = 20) -> (Tensor out)",
     "`x * tanh(softplus(x))`, with the `threshold` of `softplus`.", infer<kFloats, describe_unary>,
     kOneInput, Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite,
     "mish_grad(Tensor x, Tensor out_grad, float threshold = 20) -> (Tensor x_grad)",
     "The gradient of `mish`.", infer<kFloats, describe_activation_grad>, kInputAndGradient,
     Schema::kElementwise},
    {kSince1_1, kConvolutions, kComposite,
     "hardsigmoid(Tensor x, float slope = 0.2, float offset = 0.5) -> (Tensor out)",
     "`x * slope + offset`, clipped to between 0 and 1.", infer<kFloats, describe_unary>, kOneInput,
     Schema::kElementwise},
    {kSince1_1, kConvolutions, kComposite, "hardswish(Tensor x) -> (Tensor out)",
     "`x * clip(x + 3, 0, 6) / 6`.", infer<kFloats, describe_unary>, kOneInput,
     Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite,
     "hardswish_grad(Tensor x, Tensor out_grad) -> (Tensor x_grad)", "The gradient of `hardswish`.",
     infer<kFloats, describe_activation_grad>, kInputAndGradient, Schema::kElementwise},
    {kSince1_1, kTransformers, kComposite, "glu(Tensor x, int axis = -1) -> (Tensor out)",
     "The first half of `x` along `axis`, times the `sigmoid` of the second half.",
     infer<kFloats, describe_glu>, kOneInput},
    {kSince1_1, kTorchTraining, kComposite,
     "glu_grad(Tensor x, Tensor out_grad, int axis = -1) -> (Tensor x_grad)",
     "The gradient of `glu`.", infer<kFloats, describe_glu_grad>,
     Samples{"x=[3,4] out_grad=[3,2]", "x=[2048,1024] out_grad=[2048,512]"}},
};

}  // namespace

OpRows activation_ops() { return rows_of(kActivationOps); }

}  // namespace pdplug
