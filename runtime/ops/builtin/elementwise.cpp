// Elementwise arithmetic, comparison and rounding. An elementwise op computes each output element
// from the input elements at the same index.
#include "ops/builtin/elementwise.hpp"

namespace pdplug {
namespace {

void describe_broadcast(const OpArguments& op, Input x, PD_DataType result) {
  op.describe(0, x, result, broadcast_dims(x, x.dims(), op.input(1).require_dtype_of(x)));
}

void describe_comparison(const OpArguments& op) {
  describe_broadcast(op, op.input(0).require_dtype(op.dtypes()), PD_DTYPE_BOOL);
}

// The inputs are broadcast two at a time, so that an error names the two that do not fit.
DimArray broadcast_three(Input first, Input second, Input third) {
  broadcast_dims(second, second.dims(), third);
  const DimArray dims = broadcast_dims(first, first.dims(), second);
  return broadcast_dims(first, dims, third);
}

void describe_where(const OpArguments& op) {
  const Input condition = op.input(0).require_dtype(kBool);
  const Input x = op.input(1);
  const Input y = op.input(2).require_dtype_of(x);
  op.describe(0, x, x.dtype(), broadcast_three(condition, x, y));
}

void describe_pow(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  if (kIntegers.has(x.dtype()) && op.attr(0).integer() < 0)
    op.attr(0).refuse("is ", op.attr(0).integer(), ", but integers have no negative powers");
  op.describe_like(0, x);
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

constexpr Samples kThreeInputs{"x=[3,4] y=[3,4] z=[4]>0 value=0.5; x=[3,1] y=[4] z=[3,4]>0",
                               "x=[2048,1024] y=[2048,1024] z=[2048,1024]>0 value=0.5"};

constexpr OpRow kElementwiseOps[] = {
    {kSince1_0, kEveryModel, kCore, "add(Tensor x, Tensor y) -> (Tensor out)",
     "`x + y`. For bool it is \"or\".", infer<kAllDtypes, describe_binary>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite, "subtract(Tensor x, Tensor y) -> (Tensor out)",
     "`x - y`.", infer<kNumbers, describe_binary>, kTwoInputs, Schema::kElementwise},
    {kSince1_0, kEveryModel, kCore, "multiply(Tensor x, Tensor y) -> (Tensor out)",
     "`x * y`. For bool it is \"and\".", infer<kAllDtypes, describe_binary>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kEveryModel, kCore, "divide(Tensor x, Tensor y) -> (Tensor out)",
     "`x / y`. Integers round toward zero, and dividing them by 0 is an error.",
     infer<kNumbers, describe_binary>, kPositiveSecondInput, Schema::kElementwise},
    {kSince1_0, kEveryModel, kCore, "maximum(Tensor x, Tensor y) -> (Tensor out)",
     "The greater of each pair. A NaN wins.", infer<kNumbersAndBool, describe_binary>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite, "minimum(Tensor x, Tensor y) -> (Tensor out)",
     "The lesser of each pair. A NaN wins.", infer<kNumbersAndBool, describe_binary>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kEveryModel, kCore, "equal(Tensor x, Tensor y) -> (Tensor out)",
     "`x == y`, as bool.", infer<kNumbersAndBool, describe_comparison>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite, "not_equal(Tensor x, Tensor y) -> (Tensor out)",
     "`x != y`, as bool.", infer<kNumbersAndBool, describe_comparison>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kEveryModel, kCore, "less_than(Tensor x, Tensor y) -> (Tensor out)",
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
    {kSince1_0, kEveryModel, kCore, "bitwise_and(Tensor x, Tensor y) -> (Tensor out)",
     "The bits that are set in both.", infer<kIntegersAndBool, describe_binary>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kEveryModel, kCore, "bitwise_or(Tensor x, Tensor y) -> (Tensor out)",
     "The bits that are set in either.", infer<kIntegersAndBool, describe_binary>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite, "bitwise_not(Tensor x) -> (Tensor out)",
     "Flips each bit. For bool it is \"not\".", infer<kIntegersAndBool, describe_unary>, kOneInput,
     Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite, "abs(Tensor x) -> (Tensor out)", "The magnitude.",
     infer<kNumbers, describe_unary>, kOneInput, Schema::kElementwise},
    {kSince1_0, kEveryModel, kCore, "pow(Tensor x, Scalar y = 1) -> (Tensor out)",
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
    {kSince1_0, kEveryModel, kCore, "where(Tensor condition, Tensor x, Tensor y) -> (Tensor out)",
     "`x` where the bool `condition` holds, and `y` elsewhere. `x` chooses the kernel.",
     infer<kAllDtypes, describe_where>,
     Samples{"condition=bool[3,4] x=[3,4] y=[3,4]; condition=bool[4] x=[3,4] y=[3,1]",
             "condition=bool[2048,1024] x=[2048,1024] y=[2048,1024]"},
     Schema::kElementwise | Schema::kKeyedBySecond},
    {kSince1_0, kPaddleTraining, kComposite,
     "add_grad(Tensor x, Tensor y, Tensor out_grad, int axis = -1) "
     "-> (Tensor? x_grad, Tensor? y_grad)",
     "`out_grad`, summed over the dims along which each input was broadcast. With an `axis` other "
     "than -1, the input of lower rank starts at that dim of the other. The data of `x` and `y` is "
     "not read.",
     infer<kFloatsAndIndices, describe_add_grad>,
     Samples{"x=[3,4] y=[4] out_grad=[3,4]", "x=[2048,1024] y=[1024] out_grad=[2048,1024]"}},
    {kSince1_1, kEveryModel, kCore, "floor(Tensor x) -> (Tensor out)",
     "The greatest whole number that is at most `x`.", infer<kFloats, describe_unary>, kOneInput,
     Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite, "ceil(Tensor x) -> (Tensor out)",
     "The least whole number that is at least `x`.", infer<kFloats, describe_unary>, kOneInput,
     Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite, "trunc(Tensor x) -> (Tensor out)",
     "`x` without its fraction.", infer<kFloats, describe_unary>, kOneInput, Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite, "round(Tensor x, int decimals = 0) -> (Tensor out)",
     "`x * 10^decimals` goes to the nearest whole number, or the even one in a tie, and is scaled "
     "back.",
     infer<kFloats, describe_unary>, Samples{"x=[3,4]; x=[3,4] decimals=1", "x=[2048,1024]"},
     Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite, "sign(Tensor x) -> (Tensor out)",
     "-1, 0 or 1. A NaN gives 0.", infer<kNumbers, describe_unary>, kOneInput,
     Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite, "copysign(Tensor x, Tensor y) -> (Tensor out)",
     "The magnitude of `x` with the sign of `y`.", infer<kFloats, describe_binary>, kTwoInputs,
     Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite, "isnan(Tensor x) -> (Tensor out)",
     "Whether `x` is NaN, as bool.", infer<kFloats, describe_predicate>, kOneInput,
     Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite, "isinf(Tensor x) -> (Tensor out)",
     "Whether `x` is an infinity of either sign, as bool.", infer<kFloats, describe_predicate>,
     kOneInput, Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite, "isfinite(Tensor x) -> (Tensor out)",
     "Whether `x` is neither NaN nor an infinity, as bool.", infer<kFloats, describe_predicate>,
     kOneInput, Schema::kElementwise},
    {kSince1_1, kTransformers, kComposite, "clip(Tensor x, Scalar min, Scalar max) -> (Tensor out)",
     "`minimum(maximum(x, min), max)`. The two are cast to the dtype first.",
     infer<kNumbers, describe_unary>, Samples{"x=[3,4] min=1 max=2", "x=[2048,1024] min=0 max=1"},
     Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite, "floor_divide(Tensor x, Tensor y) -> (Tensor out)",
     "`x / y`, rounded down, as in Python. Dividing an integer by 0 is an error.",
     infer<kNumbers, describe_binary>, kPositiveSecondInput, Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite, "remainder(Tensor x, Tensor y) -> (Tensor out)",
     "What `floor_divide` leaves of `x`. It has the sign of `y`.", infer<kNumbers, describe_binary>,
     kPositiveSecondInput, Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite, "fmod(Tensor x, Tensor y) -> (Tensor out)",
     "The exact remainder of a division toward zero. It has the sign of `x`. Dividing an integer "
     "by 0 is an error.",
     infer<kNumbers, describe_binary>, kPositiveSecondInput, Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite, "bitwise_xor(Tensor x, Tensor y) -> (Tensor out)",
     "The bits that are set in one but not both.", infer<kIntegersAndBool, describe_binary>,
     kTwoInputs, Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite, "left_shift(Tensor x, Tensor y) -> (Tensor out)",
     "`x << y`. A negative `y` shifts out every bit.", infer<kIntegers, describe_binary>,
     kPositiveSecondInput, Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite, "right_shift(Tensor x, Tensor y) -> (Tensor out)",
     "`x >> y`, which keeps the sign. A negative `y` shifts out every bit.",
     infer<kIntegers, describe_binary>, kPositiveSecondInput, Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite,
     "lerp(Tensor x, Tensor y, Tensor weight) -> (Tensor out)",
     "`x + weight * (y - x)`, computed from the nearer end, so that both ends are exact.",
     infer<kFloats, describe_ternary>,
     Samples{"x=[3,4] y=[3,4] weight=[4]", "x=[2048,1024] y=[2048,1024] weight=[1]"},
     Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite,
     "addcmul(Tensor x, Tensor y, Tensor z, double value = 1) -> (Tensor out)",
     "`x + value * y * z`.", infer<kFloats, describe_ternary>, kThreeInputs, Schema::kElementwise},
    {kSince1_1, kTorchTraining, kComposite,
     "addcdiv(Tensor x, Tensor y, Tensor z, double value = 1) -> (Tensor out)",
     "`x + value * y / z`.", infer<kFloats, describe_ternary>, kThreeInputs, Schema::kElementwise},
};

}  // namespace

void describe_unary(const OpArguments& op) {
  op.describe_like(0, op.input(0).require_dtype(op.dtypes()));
}

void describe_binary(const OpArguments& op) {
  describe_broadcast(op, op.input(0).require_dtype(op.dtypes()), op.input(0).dtype());
}

void describe_activation_grad(const OpArguments& op) {
  op.input(1).require_like(op.input(0).require_dtype(op.dtypes()));
  op.describe_like(0, op.input(0));
}

void describe_predicate(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  op.describe(0, x, PD_DTYPE_BOOL, x.dims());
}

void describe_ternary(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  const Input y = op.input(1).require_dtype_of(x);
  op.describe(0, x, x.dtype(), broadcast_three(x, y, op.input(2).require_dtype_of(x)));
}

OpRows elementwise_ops() { return rows_of(kElementwiseOps); }

}  // namespace pdplug
