// The losses, and their gradients.
#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

// Checks the arguments that nll_loss and its gradient share, and returns the shape of the loss.
Dims nll_loss_dims(const OpArguments& op) {
  const Input input = op.input(0).require_dtype(op.dtypes()).require_rank(2, PD_MAX_RANK);
  const Input label = op.input(1).require_dtype(PD_DTYPE_INT64);
  label.require_shape(concat_dims({input.dims().data(), 1}, dims_from(input.dims(), 2)));
  op.input(2).require_dtype_of(input).require_shape({input.dims().data() + 1, 1});
  return op.attr(1).one_of({"none", "mean", "sum"}) == 0 ? label.dims() : Dims();
}

void describe_nll_loss(const OpArguments& op) {
  op.describe(0, op.input(0).dtype(), nll_loss_dims(op));
  op.describe(1, op.input(0).dtype(), {});
}

void describe_nll_loss_grad(const OpArguments& op) {
  const Input input = op.input(0);
  const Dims dims = nll_loss_dims(op);
  op.input(3).require_dtype_of(input).require_elements(1);
  op.input(4).require_dtype_of(input).require_shape(dims);
  op.describe_like(0, input);
}

// The same for cross entropy. `scores` is its input, or in the gradient its softmax.
DimArray cross_entropy_dims(const OpArguments& op, Input scores, Input label) {
  scores.require_dtype(op.dtypes()).require_rank(1, PD_MAX_RANK);
  const size_t axis = op.attr(4).axis_of(scores);
  if (scores.dim(axis) == 0) scores.refuse_shape(", with no class along axis ", axis);
  DimArray dims = concat_dims(scores.dims());
  dims[axis] = 1;
  if (op.attr(0).flag()) {
    label.require_like(scores);
  } else {
    label.require_dtype(kIndices).require_shape(dims);
  }
  return dims;
}

void describe_cross_entropy(const OpArguments& op) {
  op.describe(1, op.input(0).dtype(), cross_entropy_dims(op, op.input(0), op.input(1)));
  op.describe_like(0, op.input(0));
}

void describe_cross_entropy_grad(const OpArguments& op) {
  const Input softmax = op.input(1);
  op.input(2).require_dtype_of(softmax).require_shape(cross_entropy_dims(op, softmax, op.input(0)));
  op.describe_like(0, softmax);
}

// The same for elementwise_loss. Returns whether the losses are reduced to one.
bool check_elementwise_loss(const OpArguments& op) {
  const Input input = op.input(0).require_dtype(op.dtypes());
  op.input(1).require_like(input);
  op.input(2).require_like(input);
  op.attr(0).one_of({"squared", "huber", "smooth_l1", "binary_cross_entropy"});
  op.attr(1).check_at_least(0);
  return op.attr(2).one_of({"none", "mean", "sum"}) != 0;
}

void describe_elementwise_loss(const OpArguments& op) {
  op.describe(0, op.input(0).dtype(), check_elementwise_loss(op) ? Dims() : op.input(0).dims());
}

void describe_elementwise_loss_grad(const OpArguments& op) {
  const Input input = op.input(0);
  check_elementwise_loss(op);
  const Input out_grad = op.input(3).require_dtype_of(input);
  if (out_grad.rank() > 0) out_grad.require_shape(input.dims());
  op.describe_like(0, input);
}

#define PD_ELEMENTWISE_LOSS_ATTRIBUTES \
  "str kind = \"squared\", Scalar delta = 1, str reduction = \"mean\""

#define PD_CROSS_ENTROPY_ATTRIBUTES                                                     \
  "bool soft_label = false, bool use_softmax = true, bool numeric_stable_mode = true, " \
  "int ignore_index = -100, int axis = -1"

constexpr OpRow kLossOps[] = {
    {kSince1_0, kTorchTraining, kComposite,
     "nll_loss(Tensor input, Tensor label, Tensor? weight, int64 ignore_index = -100, "
     "str reduction = \"mean\") -> (Tensor out, Tensor? total_weight)",
     "`-weight[label] * input[label]`, for `input` of [N, classes, ...] and int64 labels of [N, "
     "...]. The reduction is \"none\", \"sum\" or \"mean\", which divides by `total_weight` unless "
     "that is 0. With \"none\", `total_weight` is 0.",
     infer<kFloats, describe_nll_loss>,
     Samples{"input=[3,4] label=int64[3]<4 ignore_index=0 reduction=mean; "
             "input=[3,4] label=int64[3]<4 weight=[4] ignore_index=2 reduction=mean",
             "input=[2048,1024] label=int64[2048]<1024"}},
    {kSince1_0, kTorchTraining, kComposite,
     "nll_loss_grad(Tensor input, Tensor label, Tensor? weight, Tensor total_weight, "
     "Tensor out_grad, int64 ignore_index = -100, str reduction = \"mean\") -> (Tensor input_grad)",
     "The gradient of `nll_loss`. The data of `input` is not read.",
     infer<kFloats, describe_nll_loss_grad>,
     Samples{"input=[3,4] label=int64[3]<4 weight=[4] total_weight=[] out_grad=[] ignore_index=2 "
             "reduction=sum",
             "input=[2048,1024] label=int64[2048]<1024 total_weight=[] out_grad=[]"}},
    {kSince1_1, kTorchTraining, kComposite,
     "elementwise_loss(Tensor input, Tensor target, Tensor? weight, " PD_ELEMENTWISE_LOSS_ATTRIBUTES
     ") -> (Tensor out)",
     "A loss for each element, times its weight. With `d = abs(input - target)`, \"squared\" is "
     "`d * d`. \"huber\" is `d * d / 2` below `delta`, and `delta * (d - delta / 2)` from there "
     "on. \"smooth_l1\" is that over `delta`, or `d` if `delta` is 0. \"binary_cross_entropy\" is "
     "`-target * log(input) - (1 - target) * log(1 - input)`, where no logarithm goes below -100; "
     "a value outside [0, 1] is an error, which quotes it rounded away from 0. The reduction is "
     "\"none\", \"sum\" or \"mean\".",
     infer<kFloats, describe_elementwise_loss>,
     Samples{"input=[3,4] target=[3,4]; "
             "input=[3,4] target=[3,4] weight=[3,4] kind=huber delta=0.5 reduction=none",
             "input=[2048,1024] target=[2048,1024]"}},
    {kSince1_1, kTorchTraining, kComposite,
     "elementwise_loss_grad(Tensor input, Tensor target, Tensor? weight, Tensor "
     "out_grad, " PD_ELEMENTWISE_LOSS_ATTRIBUTES ") -> (Tensor input_grad)",
     "The gradient of `elementwise_loss`. Whatever the reduction, `out_grad` has no dims or else "
     "one value for each element. The slope of \"binary_cross_entropy\" divides by "
     "`input * (1 - input)`, or by 1e-12 (as a float32) if that is greater.",
     infer<kFloats, describe_elementwise_loss_grad>,
     Samples{"input=[3,4] target=[3,4] out_grad=[]; "
             "input=[3,4] target=[3,4] weight=[3,4] out_grad=[3,4] kind=huber reduction=none",
             "input=[2048,1024] target=[2048,1024] out_grad=[]"}},
    {kSince1_0, kPaddleTraining, kFused,
     "cross_entropy_with_softmax(Tensor input, Tensor label, " PD_CROSS_ENTROPY_ATTRIBUTES
     ") -> (Tensor softmax, Tensor loss)",
     "`softmax` is that of `input`, or without `use_softmax` a copy. `loss` has a dim of 1 at the "
     "axis. A hard label is int32 or int64 of that shape, and gives `-log(softmax[label])`, or 0 "
     "at `ignore_index`. A soft one is like `input`, and gives `-sum(label * log(softmax))`. It is "
     "always numerically stable.",
     infer<kFloats, describe_cross_entropy>,
     Samples{"input=[3,4] label=int64[3,1]<4 ignore_index=2; "
             "input=[3,4] label=[3,4] soft_label=true",
             "input=[2048,1024] label=int64[2048,1]<1024"}},
    {kSince1_0, kPaddleTraining, kFused,
     "cross_entropy_with_softmax_grad(Tensor label, Tensor softmax, Tensor "
     "loss_grad, " PD_CROSS_ENTROPY_ATTRIBUTES ") -> (Tensor input_grad)",
     "`loss_grad * (softmax - label)`, or without `use_softmax`, `-loss_grad * label / softmax`. A "
     "hard label counts as one-hot, and `ignore_index` gives 0. `softmax` chooses the kernel.",
     infer<kFloats, describe_cross_entropy_grad>,
     Samples{"label=int64[3,1]<4 softmax=[3,4] loss_grad=[3,1] ignore_index=2; "
             "label=[3,4] softmax=[3,4] loss_grad=[3,1] soft_label=true",
             "label=int64[2048,1]<1024 softmax=[2048,1024] loss_grad=[2048,1]"},
     Schema::kKeyedBySecond},
};

#undef PD_CROSS_ENTROPY_ATTRIBUTES
#undef PD_ELEMENTWISE_LOSS_ATTRIBUTES

}  // namespace

OpRows loss_ops() { return rows_of(kLossOps); }

}  // namespace pdplug
