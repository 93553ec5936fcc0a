// The ops that make values: constants, ranges and random numbers, and the scaling of dropout.
#include <cmath>

#include "ops/builtin/row.hpp"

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

void describe_arange(const OpArguments& op) {
  const Attribute start = op.attr(0);
  const Attribute end = op.attr(1);
  const Attribute step = op.attr(2);
  if (step.finite_number() == 0) step.refuse("is 0");
  const PD_DataType default_dtype = dtype_of_scalars(op.attrs());
  long double steps = 0;
  if (default_dtype == PD_DTYPE_INT64) {
    // The arithmetic is unsigned, because the distance from start to end may not fit int64.
    const bool ascends = step.integer() > 0;
    const int64_t low = (ascends ? start : end).integer();
    const int64_t high = (ascends ? end : start).integer();
    const auto stride = static_cast<uint64_t>(step.integer());
    const uint64_t distance = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
    const uint64_t count = low < high ? (distance - 1) / (ascends ? stride : -stride) + 1 : 0;
    steps = count;
  } else {
    steps = std::max(std::ceil((end.finite_number() - start.finite_number()) / step.number()), 0.0);
  }
  if (steps >= 0x1p63) step.refuse("is so small that the count of elements overflows int64");
  const auto count = static_cast<int64_t>(steps);
  op.describe(0, op.key() == PD_DTYPE_UNDEFINED ? default_dtype : op.key(), {&count, 1});
}

void describe_uniform(const OpArguments& op) {
  const double least = op.attr(2).finite_number();
  if (op.attr(3).finite_number() < least)
    op.attr(3).refuse("is ", op.attr(3).number(), ", but 'min' is ", least);
  op.describe(0, op.attr(1).dtype(op.dtypes()), op.attr(0).shape());
}

void describe_gaussian(const OpArguments& op) {
  op.attr(2).check_at_least(0);
  op.describe(0, op.attr(4).dtype(op.dtypes()), op.attr(0).shape());
}

void describe_random_mask(const OpArguments& op) {
  const double chance = op.attr(1).number();
  if (!(chance >= 0 && chance <= 1)) op.attr(1).refuse("is ", chance, "; it must be from 0 to 1");
  op.describe(0, op.attr(3).dtype(op.dtypes()), op.attr(0).shape());
}

void describe_random_exponential(const OpArguments& op) {
  if (!(op.attr(1).number() > 0))
    op.attr(1).refuse("is ", op.attr(1).number(), "; it must be above 0");
  op.describe(0, op.attr(3).dtype(op.dtypes()), op.attr(0).shape());
}

void describe_random_integers(const OpArguments& op) {
  const Attribute least = op.attr(1);
  const Attribute most = op.attr(2);
  const PD_DataType dtype = op.attr(4).dtype(op.dtypes());
  if (most.integer() < least.integer())
    most.refuse("is ", most.integer(), ", but 'min' is ", least.integer());
  for (const Attribute& bound : {least, most}) {
    if (dtype == PD_DTYPE_INT32 && (bound.integer() < INT32_MIN || bound.integer() > INT32_MAX))
      bound.refuse("is ", bound.integer(), ", which int32 cannot hold");
  }
  op.describe(0, dtype, op.attr(0).shape());
}

void describe_masked_scale(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  op.input(1).require_dtype(kBool).require_shape(x.dims());
  op.describe_like(0, x);
}

constexpr OpRow kCreationOps[] = {
    {kSince1_0, kEveryModel, kCore, "fill(Tensor x, Scalar value = 0) -> (Tensor out)",
     "A tensor like `x`, of one value. With `x` as the output, it fills in place.",
     infer<kAllDtypes, describe_fill>, Samples{"x=[3,4] value=2.5", "x=[2048,1024] value=1"},
     Schema::kElementwise},
    {kSince1_0, kTransformers, kComposite,
     "full(IntArray shape, Scalar value, DataType dtype = float32) -> (Tensor out)",
     "A new tensor of one value.", infer<kAllDtypes, describe_full>,
     Samples{"shape=[3,4] value=1.5 dtype=key", "shape=[2048,1024] dtype=key value=1"}},
    {kSince1_0, kEveryModel, kCore,
     "arange(Scalar start, Scalar end, Scalar step = 1) -> (Tensor out)",
     "`start + i * step`, up to but without `end`. It is worked out in int64 if all three are "
     "integers, and otherwise in float64. The dtype is the output's, or else int64 for integers "
     "and float32 for the rest.",
     infer<kNumbers, describe_arange>, Samples{"start=1 end=20 step=3", "start=0 end=2097152"},
     Schema::kKeyedByScalars},
    {kSince1_0, kEveryModel, kCore,
     "uniform(IntArray shape, DataType dtype = float32, Scalar min = 0, Scalar max = 1, "
     "int seed = 0) -> (Tensor out)",
     "Random values from `min` up to but without `max`. A seed gives the same values each time on "
     "one device, and 0 draws a seed from the device's generator.",
     infer<kFloats, describe_uniform>,
     Samples{"shape=[3,4] dtype=key min=-1 max=1.0 seed=1", "shape=[2048,1024] dtype=key"}},
    {kSince1_0, kTorchTraining, kComposite,
     "gaussian(IntArray shape, float mean = 0, float std = 1, int seed = 0, "
     "DataType dtype = float32) -> (Tensor out)",
     "Normally distributed values. The seed is as for `uniform`.",
     infer<kFloats, describe_gaussian>,
     Samples{"shape=[3,4] mean=0.0 std=1.0 seed=1 dtype=key", "shape=[2048,1024] dtype=key"}},
    {kSince1_1, kTorchTraining, kComposite,
     "random_mask(IntArray shape, Scalar chance = 0.5, int seed = 0, DataType dtype = bool) "
     "-> (Tensor out)",
     "Each element is 1 with that chance, and otherwise 0. The seed is as for `uniform`.",
     infer<kNumbersAndBool, describe_random_mask>,
     Samples{"shape=[3,4] chance=0.75 seed=1 dtype=key", "shape=[2048,1024] dtype=key"}},
    {kSince1_1, kTorchTraining, kComposite,
     "random_exponential(IntArray shape, Scalar rate = 1, int seed = 0, DataType dtype = float32) "
     "-> (Tensor out)",
     "Exponentially distributed values, whose mean is `1 / rate`. The seed is as for `uniform`.",
     infer<kFloats, describe_random_exponential>,
     Samples{"shape=[3,4] rate=2 seed=1 dtype=key", "shape=[2048,1024] dtype=key"}},
    {kSince1_1, kTorchTraining, kComposite,
     "random_integers(IntArray shape, int64 min = 0, int64 max = 1, int seed = 0, "
     "DataType dtype = int64) -> (Tensor out)",
     "Random integers from `min` to `max`, both included. The seed is as for `uniform`.",
     infer<kIndices, describe_random_integers>,
     Samples{"shape=[3,4] min=-2 max=5 seed=1 dtype=key", "shape=[2048,1024] max=999 dtype=key"}},
    {kSince1_1, kTorchTraining, kComposite,
     "masked_scale(Tensor x, Tensor mask, Scalar scale = 1) -> (Tensor out)",
     "`x * mask * scale`, for a bool mask of the shape of `x`. With a mask from `random_mask` it "
     "is dropout, and also its gradient.",
     infer<kFloats, describe_masked_scale>,
     Samples{"x=[3,4] mask=bool[3,4] scale=1.25", "x=[2048,1024] mask=bool[2048,1024] scale=2"},
     Schema::kElementwise},
    {kSince1_0, kPaddleTraining, kComposite,
     "full_like(Tensor x, Scalar value, DataType dtype = undefined) -> (Tensor out)",
     "A tensor of one value, with the shape of `x`, and by default its dtype. The data of `x` is "
     "not read.",
     infer<kAllDtypes, describe_full_like>, Samples{"x=[3,4] value=2.5", "x=[2048,1024] value=1"}},
};

}  // namespace

OpRows creation_ops() { return rows_of(kCreationOps); }

}  // namespace pdplug
