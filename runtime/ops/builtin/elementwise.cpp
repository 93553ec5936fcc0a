// The ops whose every result comes from the inputs' elements at one index, and their gradients.
#include "ops/builtin/definition.hpp"

namespace pdplug {
namespace {

template <const Dtypes& Allowed>
void describe_unary(const OpArguments& op) {
  op.describe_like(0, op.input(0).of(Allowed));
}

void describe_pair(const OpArguments& op, Input x, PD_DataType result) {
  op.describe(0, x, result, broadcast_dims(x, x.dims(), op.input(1).typed_as(x)));
}

void describe_any_binary(const OpArguments& op) {
  describe_pair(op, op.input(0), op.input(0).dtype());
}

template <const Dtypes& Allowed>
void describe_binary(const OpArguments& op) {
  describe_pair(op, op.input(0).of(Allowed), op.input(0).dtype());
}

void describe_comparison(const OpArguments& op) {
  describe_pair(op, op.input(0).of(kOrdered), PD_DTYPE_BOOL);
}

void describe_where(const OpArguments& op) {
  const Input condition = op.input(0).of(kBool);
  const Input x = op.input(1);
  const Input y = op.input(2).typed_as(x);
  // Each pair is tried alone, so that a failure names the two at fault.
  broadcast_dims(x, x.dims(), y);
  const DimArray dims = broadcast_dims(condition, condition.dims(), x);
  op.describe(0, x, x.dtype(), broadcast_dims(condition, dims, y));
}

void describe_pow(const OpArguments& op) {
  const Input x = op.input(0).of(kNumbers);
  if (kIntegers.has(x.dtype()) && op.attr(0).integer() < 0)
    op.attr(0).refuse("is ", op.attr(0).integer(), ", but integers have no negative powers");
  op.describe_like(0, x);
}

void describe_activation_grad(const OpArguments& op) {
  op.input(1).like(op.input(0).of(kFloats));
  op.describe_like(0, op.input(0));
}

void describe_add_grad(const OpArguments& op) {
  const Input x = op.input(0);
  const Input y = op.input(1).typed_as(x);
  const bool x_leads = x.rank() >= y.rank();
  const Input longer = x_leads ? x : y;
  const Input shorter = x_leads ? y : x;
  const auto room = static_cast<int64_t>(longer.rank() - shorter.rank());
  const int64_t axis = op.attr(0).integer();
  if (axis < -1 || axis > room) {
    fail(PD_ERROR_OUT_OF_RANGE, "attribute 'axis' is ", axis, "; for the shapes ", x.dims(),
         " and ", y.dims(), " it must be from -1 to ", room);
  }
  DimArray aligned = joined(shorter.dims());
  for (int64_t d = axis; axis >= 0 && d < room; ++d) aligned.push_back(1);
  op.input(2).typed_as(x).shaped(broadcast_dims(shorter, aligned, longer));
  op.describe_like(0, x);
  op.describe_like(1, y);
}

constexpr uint32_t kEach = Schema::kElementwise;

#define PD_UNARY(name, dtypes, summary) \
  {kTransformers, #name "(Tensor x) -> (Tensor out)", summary, infer<describe_unary<dtypes>>, kEach}
#define PD_BINARY(name, describe, summary) \
  {kTransformers, #name "(Tensor x, Tensor y) -> (Tensor out)", summary, infer<describe>, kEach}

constexpr Definition kElementwiseOps[] = {
    PD_BINARY(add, describe_any_binary, "`x + y`. For bool it is \"or\"."),
    PD_BINARY(subtract, describe_binary<kNumbers>, "`x - y`."),
    PD_BINARY(multiply, describe_any_binary, "`x * y`. For bool it is \"and\"."),
    PD_BINARY(divide, describe_binary<kNumbers>,
              "`x / y`. Integers round toward zero, and dividing them by 0 is an error."),
    PD_BINARY(maximum, describe_binary<kOrdered>, "The greater of each pair. A NaN wins."),
    PD_BINARY(minimum, describe_binary<kOrdered>, "The lesser of each pair. A NaN wins."),
    PD_BINARY(equal, describe_comparison, "`x == y`, as bool."),
    PD_BINARY(not_equal, describe_comparison, "`x != y`, as bool."),
    PD_BINARY(less_than, describe_comparison, "`x < y`, as bool."),
    PD_BINARY(less_equal, describe_comparison, "`x <= y`, as bool."),
    PD_BINARY(greater_than, describe_comparison, "`x > y`, as bool."),
    PD_BINARY(greater_equal, describe_comparison, "`x >= y`, as bool."),
    PD_BINARY(bitwise_and, describe_binary<kBits>, "The bits that are set in both."),
    PD_BINARY(bitwise_or, describe_binary<kBits>, "The bits that are set in either."),
    PD_UNARY(bitwise_not, kBits, "Flips each bit. For bool it is \"not\"."),
    PD_UNARY(abs, kNumbers, "The magnitude."),
    PD_UNARY(relu, kNumbers, "The greater of `x` and 0. A NaN stays."),
    PD_UNARY(sqrt, kFloats, "The square root."),
    PD_UNARY(exp, kFloats, "e to the power `x`."),
    PD_UNARY(log, kFloats, "The natural logarithm."),
    PD_UNARY(tanh, kFloats, "The hyperbolic tangent."),
    {kTransformers, "gelu(Tensor x, bool approximate = false) -> (Tensor out)",
     "`x` times the normal distribution function at `x`. `approximate` uses the formula with tanh.",
     infer<describe_unary<kFloats>>, kEach},
    {kTransformers, "pow(Tensor x, Scalar y = 1) -> (Tensor out)",
     "`x` to the power `y`. For integers, `y` is a whole number from 0 up.", infer<describe_pow>,
     kEach},
    {kTransformers,
     "scale(Tensor x, Scalar scale = 1, Scalar bias = 0, bool bias_after_scale = true) "
     "-> (Tensor out)",
     "`x * scale + bias`, or else `(x + bias) * scale`. For integers the two are cast to the dtype "
     "first. A bias of 0 is not added, so -0 survives.",
     infer<describe_unary<kNumbers>>, kEach},
    {kTransformers, "where(Tensor condition, Tensor x, Tensor y) -> (Tensor out)",
     "`x` where the bool `condition` holds, and `y` elsewhere. `x` chooses the kernel.",
     infer<describe_where>, kEach | Schema::kKeyedBySecond},
    {kTorchTraining, "relu_grad(Tensor out, Tensor out_grad) -> (Tensor x_grad)",
     "0 where `out <= 0`, and `out_grad` elsewhere.", infer<describe_activation_grad>, kEach},
    {kTorchTraining,
     "gelu_grad(Tensor x, Tensor out_grad, bool approximate = false) -> (Tensor x_grad)",
     "The gradient of `gelu`.", infer<describe_activation_grad>, kEach},
    {kPaddleTraining,
     "add_grad(Tensor x, Tensor y, Tensor out_grad, int axis = -1) "
     "-> (Tensor? x_grad, Tensor? y_grad)",
     "`out_grad`, summed over the dims along which each input was broadcast. With an `axis` other "
     "than -1, the input of lower rank starts at that dim of the other. The data of `x` and `y` is "
     "not read.",
     infer<describe_add_grad>},
};

#undef PD_BINARY
#undef PD_UNARY

}  // namespace

Definitions elementwise_ops() { return all_of(kElementwiseOps); }

}  // namespace pdplug
