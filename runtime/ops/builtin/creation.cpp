// The ops that make values: constants, ranges and random numbers.
#include <cmath>

#include "ops/builtin/definition.hpp"

namespace pdplug {
namespace {

void describe_fill(const OpArguments& op) { op.describe_like(0, op.input(0)); }

void describe_full(const OpArguments& op) {
  op.describe(0, op.attr(2).dtype(), op.attr(0).shape());
}

void describe_full_like(const OpArguments& op) {
  const Input x = op.input(0);
  op.describe(0, x, op.attr(1).dtype(x.dtype()), x.dims());
}

double finite(const Setting& setting) {
  if (!std::isfinite(setting.number()))
    setting.refuse("is ", setting.number(), "; it must be finite");
  return setting.number();
}

void describe_arange(const OpArguments& op) {
  const Setting start = op.attr(0);
  const Setting end = op.attr(1);
  const Setting step = op.attr(2);
  if (finite(step) == 0) step.refuse("is 0");
  const PD_DataType natural = dtype_of_scalars(op.attrs());
  long double steps = 0;
  if (natural == PD_DTYPE_INT64) {
    // Unsigned, since the distance may exceed int64.
    const bool rises = step.integer() > 0;
    const int64_t low = (rises ? start : end).integer();
    const int64_t high = (rises ? end : start).integer();
    const auto stride = static_cast<uint64_t>(step.integer());
    const uint64_t distance = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
    const uint64_t count = low < high ? (distance - 1) / (rises ? stride : -stride) + 1 : 0;
    steps = count;
  } else {
    steps = std::max(std::ceil((finite(end) - finite(start)) / step.number()), 0.0);
  }
  if (steps >= 0x1p63) step.refuse("is so small that the count of elements overflows int64");
  const auto count = static_cast<int64_t>(steps);
  op.describe(0, op.key() == PD_DTYPE_UNDEFINED ? natural : op.key(), {&count, 1});
}

void describe_uniform(const OpArguments& op) {
  const double least = finite(op.attr(2));
  if (finite(op.attr(3)) < least)
    op.attr(3).refuse("is ", op.attr(3).number(), ", but 'min' is ", least);
  op.describe(0, op.attr(1).dtype(kFloats), op.attr(0).shape());
}

void describe_gaussian(const OpArguments& op) {
  op.attr(2).check_at_least(0);
  op.describe(0, op.attr(4).dtype(kFloats), op.attr(0).shape());
}

constexpr Definition kCreationOps[] = {
    {kViews, "fill(Tensor x, Scalar value = 0) -> (Tensor out)",
     "A tensor like `x`, of one value. With `x` as the output, it fills in place.",
     infer<describe_fill>, Schema::kElementwise},
    {kViews, "full(IntArray shape, Scalar value, DataType dtype = float32) -> (Tensor out)",
     "A new tensor of one value.", infer<describe_full>},
    {kTransformers, "arange(Scalar start, Scalar end, Scalar step = 1) -> (Tensor out)",
     "`start + i * step`, up to but without `end`. It is worked out in int64 if all three are "
     "integers, and otherwise in float64. The dtype is the output's, or else int64 for integers "
     "and float32 for the rest.",
     infer<describe_arange>, Schema::kKeyedByScalars},
    {kTorchTraining,
     "uniform(IntArray shape, DataType dtype = float32, Scalar min = 0, Scalar max = 1, "
     "int seed = 0) -> (Tensor out)",
     "Random values from `min` up to but without `max`. A seed gives the same values each time on "
     "one device, and 0 draws a seed from the device's generator.",
     infer<describe_uniform>},
    {kTorchTraining,
     "gaussian(IntArray shape, float mean = 0, float std = 1, int seed = 0, "
     "DataType dtype = float32) -> (Tensor out)",
     "Normally distributed values. The seed is as for `uniform`.", infer<describe_gaussian>},
    {kPaddleTraining,
     "full_like(Tensor x, Scalar value, DataType dtype = undefined) -> (Tensor out)",
     "A tensor of one value, with the shape of `x`, and by default its dtype. The data of `x` is "
     "not read.",
     infer<describe_full_like>},
};

}  // namespace

Definitions creation_ops() { return all_of(kCreationOps); }

}  // namespace pdplug
