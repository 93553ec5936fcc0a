// The elementwise ops and their gradients. An elementwise op computes each output element from the
// input elements at the same index.
#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

void describe_unary(const OpArguments& op) {
  op.describe_like(0, op.input(0).require_dtype(op.dtypes()));
}

void describe_broadcast(const OpArguments& op, Input x, PD_DataType result) {
  op.describe(0, x, result, broadcast_dims(x, x.dims(), op.input(1).require_dtype_of(x)));
}

void describe_binary(const OpArguments& op) {
  describe_broadcast(op, op.input(0).require_dtype(op.dtypes()), op.input(0).dtype());
}

void describe_comparison(const OpArguments& op) {
  describe_broadcast(op, op.input(0).require_dtype(op.dtypes()), PD_DTYPE_BOOL);
}

void describe_where(const OpArguments& op) {
  const Input condition = op.input(0).require_dtype(kBool);
  const Input x = op.input(1);
  const Input y = op.input(2).require_dtype_of(x);
  // The inputs are broadcast two at a time, so that an error names the two that do not fit.
  broadcast_dims(x, x.dims(), y);
  const DimArray dims = broadcast_dims(condition, condition.dims(), x);
  op.describe(0, x, x.dtype(), broadcast_dims(condition, dims, y));
}

void describe_pow(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  if (kIntegers.has(x.dtype()) && op.attr(0).integer() < 0)
    op.attr(0).refuse("is ", op.attr(0).integer(), ", but integers have no negative powers");
  op.describe_like(0, x);
}

void describe_activation_grad(const OpArguments& op) {
  op.input(1).require_like(op.input(0).require_dtype(op.dtypes()));
  op.describe_like(0, op.input(0));
}

// The dtype is not checked against the row, so a device may have kernels for more dtypes.
void describe_add_grad(const OpArguments& op) {
  const Input x = op.input(0);
  const Input y = op.input(1).require_dtype_of(x);
  const bool x_is_longer = x.rank() >= y.rank();
  const Input longer = x_is_longer ? x : y;
  const Input shorter = x_is_longer ? y : x;
  const auto extra_dims = static_cast<int64_t>(longer.rank() - shorter.rank());
  const int64_t axis = op.attr(0).integer();
  if (axis < -1 || axis > extra_dims) {
    fail(PD_ERROR_OUT_OF_RANGE, "attribute 'axis' is ", axis, "; for the shapes ", x.dims(),
         " and ", y.dims(), " it must be from -1 to ", extra_dims);
  }
  DimArray aligned = concat_dims(shorter.dims());
  for (int64_t d = axis; axis >= 0 && d < extra_dims; ++d) aligned.push_back(1);
  op.input(2).require_dtype_of(x).require_shape(broadcast_dims(shorter, aligned, longer));
  op.describe_like(0, x);
  op.describe_like(1, y);
}

constexpr Samples kOnePositiveInput{"x=[3,4]>0", "x=[2048,1024]>0"};
constexpr Samples kTwoInputs{"x=[2,3,4] y=[4]; x=[2,3,4] y=[3,1]", "x=[2048,1024] y=[2048,1024]"};

constexpr OpRow kElementwiseOps[] = {
    {kSince1_0, kTransformers, kCore, "add(Tensor x, Tensor y) -> (Tensor out)",
     "`x + y`. For bool it is \"or\".", infer<kAllDtypes, describe_binary>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite, "subtract(Tensor x, Tensor y) -> (Tensor out)",
     "`x - y`.", infer<kNumbers, describe_binary>, kTwoInputs, Schema::kElementwise},
    {kSince1_0, kTransformers, kCore, "multiply(Tensor x, Tensor y) -> (Tensor out)",
     "`x * y`. For bool it is \"and\".", infer<kAllDtypes, describe_binary>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kCore, "divide(Tensor x, Tensor y) -> (Tensor out)",
     "`x / y`. Integers round toward zero, and dividing them by 0 is an error.",
     infer<kNumbers, describe_binary>,
     Samples{"x=[2,3,4] y=[4]>0; x=[2,3,4] y=[3,1]>0", "x=[2048,1024] y=[2048,1024]>0"},
     Schema::kElementwise},
    {kSince1_0, kTransformers, kCore, "maximum(Tensor x, Tensor y) -> (Tensor out)",
     "The greater of each pair. A NaN wins.", infer<kNumbersAndBool, describe_binary>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite, "minimum(Tensor x, Tensor y) -> (Tensor out)",
     "The lesser of each pair. A NaN wins.", infer<kNumbersAndBool, describe_binary>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kCore, "equal(Tensor x, Tensor y) -> (Tensor out)",
     "`x == y`, as bool.", infer<kNumbersAndBool, describe_comparison>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite, "not_equal(Tensor x, Tensor y) -> (Tensor out)",
     "`x != y`, as bool.", infer<kNumbersAndBool, describe_comparison>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kCore, "less_than(Tensor x, Tensor y) -> (Tensor out)",
     "`x < y`, as bool.", infer<kNumbersAndBool, describe_comparison>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite, "less_equal(Tensor x, Tensor y) -> (Tensor out)",
     "`x <= y`, as bool.", infer<kNumbersAndBool, describe_comparison>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite, "greater_than(Tensor x, Tensor y) -> (Tensor out)",
     "`x > y`, as bool.", infer<kNumbersAndBool, describe_comparison>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite, "greater_equal(Tensor x, Tensor y) -> (Tensor out)",
     "`x >= y`, as bool.", infer<kNumbersAndBool, describe_comparison>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kCore, "bitwise_and(Tensor x, Tensor y) -> (Tensor out)",
     "The bits that are set in both.", infer<kIntegersAndBool, describe_binary>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kCore, "bitwise_or(Tensor x, Tensor y) -> (Tensor out)",
     "The bits that are set in either.", infer<kIntegersAndBool, describe_binary>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite, "bitwise_not(Tensor x) -> (Tensor out)",
     "Flips each bit. For bool it is \"not\".", infer<kIntegersAndBool, describe_unary>, kOneInput,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite, "abs(Tensor x) -> (Tensor out)", "The magnitude.",
     infer<kNumbers, describe_unary>, kOneInput, Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite, "relu(Tensor x) -> (Tensor out)",
     "The greater of `x` and 0. A NaN stays.", infer<kNumbers, describe_unary>, kOneInput,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kCore, "sqrt(Tensor x) -> (Tensor out)", "The square root.",
     infer<kFloats, describe_unary>, kOnePositiveInput, Schema::kElementwise},
    {kSince1_0, kTransformers, kCore, "exp(Tensor x) -> (Tensor out)", "e to the power `x`.",
     infer<kFloats, describe_unary>, kOneInput, Schema::kElementwise},
    {kSince1_0, kTransformers, kCore, "log(Tensor x) -> (Tensor out)", "The natural logarithm.",
     infer<kFloats, describe_unary>, kOnePositiveInput, Schema::kElementwise},
    {kSince1_0, kTransformers, kCore, "tanh(Tensor x) -> (Tensor out)", "The hyperbolic tangent.",
     infer<kFloats, describe_unary>, kOneInput, Schema::kElementwise},
    {kSince1_1, kTransformers, kCore, "sin(Tensor x) -> (Tensor out)", "The sine of `x` radians.",
     infer<kFloats, describe_unary>, kOneInput, Schema::kElementwise},
    {kSince1_0, kTransformers, kFused, "gelu(Tensor x, bool approximate = false) -> (Tensor out)",
     "`x` times the normal distribution function at `x`. `approximate` uses the formula with tanh.",
     infer<kFloats, describe_unary>, Samples{"x=[3,4] approximate=true; x=[3,4]", "x=[2048,1024]"},
     Schema::kElementwise},
    {kSince1_0, kTransformers, kCore, "pow(Tensor x, Scalar y = 1) -> (Tensor out)",
     "`x` to the power `y`. For integers, `y` is a whole number from 0 up.",
     infer<kNumbers, describe_pow>, Samples{"x=[3,4] y=2; x=[3,4]>0 y=5.0", "x=[2048,1024] y=3"},
     Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite,
     "scale(Tensor x, Scalar scale = 1, Scalar bias = 0, bool bias_after_scale = true) "
     "-> (Tensor out)",
     "`x * scale + bias`, or else `(x + bias) * scale`. For integers the two are cast to the dtype "
     "first. A bias of 0 is not added, so -0 survives.",
     infer<kNumbers, describe_unary>,
     Samples{"x=[3,4] scale=2.0 bias=1.0 bias_after_scale=false; x=[3,4] scale=2.5",
             "x=[2048,1024] scale=2 bias=1"},
     Schema::kElementwise},
    {kSince1_0, kTransformers, kCore, "where(Tensor condition, Tensor x, Tensor y) -> (Tensor out)",
     "`x` where the bool `condition` holds, and `y` elsewhere. `x` chooses the kernel.",
     infer<kAllDtypes, describe_where>,
     Samples{"condition=bool[3,4] x=[3,4] y=[3,4]; condition=bool[4] x=[3,4] y=[3,1]",
             "condition=bool[2048,1024] x=[2048,1024] y=[2048,1024]"},
     Schema::kElementwise | Schema::kKeyedBySecond},
    {kSince1_0, kTorchTraining, kComposite,
     "relu_grad(Tensor out, Tensor out_grad) -> (Tensor x_grad)",
     "0 where `out <= 0`, and `out_grad` elsewhere.", infer<kFloats, describe_activation_grad>,
     Samples{"out=[3,4] out_grad=[3,4]", "out=[2048,1024] out_grad=[2048,1024]"},
     Schema::kElementwise},
    {kSince1_0, kTorchTraining, kFused,
     "gelu_grad(Tensor x, Tensor out_grad, bool approximate = false) -> (Tensor x_grad)",
     "The gradient of `gelu`.", infer<kFloats, describe_activation_grad>,
     Samples{"x=[3,4] out_grad=[3,4]", "x=[2048,1024] out_grad=[2048,1024]"}, Schema::kElementwise},
    {kSince1_0, kPaddleTraining, kComposite,
     "add_grad(Tensor x, Tensor y, Tensor out_grad, int axis = -1) "
     "-> (Tensor? x_grad, Tensor? y_grad)",
     "`out_grad`, summed over the dims along which each input was broadcast. With an `axis` other "
     "than -1, the input of lower rank starts at that dim of the other. The data of `x` and `y` is "
     "not read.",
     infer<kFloatsAndIndices, describe_add_grad>,
     Samples{"x=[3,4] y=[4] out_grad=[3,4]", "x=[2048,1024] y=[1024] out_grad=[2048,1024]"}},
};

}  // namespace

OpRows elementwise_ops() { return rows_of(kElementwiseOps); }

}  // namespace pdplug
