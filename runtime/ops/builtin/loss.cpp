// The losses of classification, and their gradients.
#include "ops/builtin/definition.hpp"

namespace pdplug {
namespace {

Dims nll_loss_dims(const OpArguments& op) {
  const Input input = op.input(0).of(kFloats).of_rank(2, PD_MAX_RANK);
  const Input label = op.input(1).of(PD_DTYPE_INT64);
  label.shaped(joined({input.dims().data(), 1}, dims_from(input.dims(), 2)));
  op.input(2).typed_as(input).shaped({input.dims().data() + 1, 1});
  return op.attr(1).one_of({"none", "mean", "sum"}) == 0 ? label.dims() : Dims();
}

void describe_nll_loss(const OpArguments& op) {
  op.describe(0, op.input(0).dtype(), nll_loss_dims(op));
  op.describe(1, op.input(0).dtype(), {});
}

void describe_nll_loss_grad(const OpArguments& op) {
  const Input input = op.input(0);
  const Dims dims = nll_loss_dims(op);
  op.input(3).typed_as(input).with_elements(1);
  op.input(4).typed_as(input).shaped(dims);
  op.describe_like(0, input);
}

DimArray cross_entropy_dims(const OpArguments& op, Input scores, Input label) {
  scores.of(kFloats).of_rank(1, PD_MAX_RANK);
  const size_t axis = op.attr(4).axis_of(scores);
  if (scores.dim(axis) == 0) scores.refuse_shape(", with no class along axis ", axis);
  DimArray dims = joined(scores.dims());
  dims[axis] = 1;
  if (op.attr(0).flag()) {
    label.like(scores);
  } else {
    label.of(kIndices).shaped(dims);
  }
  return dims;
}

void describe_cross_entropy(const OpArguments& op) {
  op.describe(1, op.input(0).dtype(), cross_entropy_dims(op, op.input(0), op.input(1)));
  op.describe_like(0, op.input(0));
}

void describe_cross_entropy_grad(const OpArguments& op) {
  const Input softmax = op.input(1);
  op.input(2).typed_as(softmax).shaped(cross_entropy_dims(op, softmax, op.input(0)));
  op.describe_like(0, softmax);
}

#define PD_CROSS_ENTROPY_ATTRIBUTES                                                     \
  "bool soft_label = false, bool use_softmax = true, bool numeric_stable_mode = true, " \
  "int ignore_index = -100, int axis = -1"

constexpr Definition kLossOps[] = {
    {kTorchTraining,
     "nll_loss(Tensor input, Tensor label, Tensor? weight, int64 ignore_index = -100, "
     "str reduction = \"mean\") -> (Tensor out, Tensor? total_weight)",
     "`-weight[label] * input[label]`, for `input` of [N, classes, ...] and int64 labels of [N, "
     "...]. The reduction is \"none\", \"sum\" or \"mean\", which divides by `total_weight` unless "
     "that is 0. With \"none\", `total_weight` is 0.",
     infer<describe_nll_loss>},
    {kTorchTraining,
     "nll_loss_grad(Tensor input, Tensor label, Tensor? weight, Tensor total_weight, "
     "Tensor out_grad, int64 ignore_index = -100, str reduction = \"mean\") -> (Tensor input_grad)",
     "The gradient of `nll_loss`. The data of `input` is not read.", infer<describe_nll_loss_grad>},
    {kPaddleTraining,
     "cross_entropy_with_softmax(Tensor input, Tensor label, " PD_CROSS_ENTROPY_ATTRIBUTES
     ") -> (Tensor softmax, Tensor loss)",
     "`softmax` is that of `input`, or without `use_softmax` a copy. `loss` has a dim of 1 at the "
     "axis. A hard label is int32 or int64 of that shape, and gives `-log(softmax[label])`, or 0 "
     "at `ignore_index`. A soft one is like `input`, and gives `-sum(label * log(softmax))`. It is "
     "always numerically stable.",
     infer<describe_cross_entropy>},
    {kPaddleTraining,
     "cross_entropy_with_softmax_grad(Tensor label, Tensor softmax, Tensor "
     "loss_grad, " PD_CROSS_ENTROPY_ATTRIBUTES ") -> (Tensor input_grad)",
     "`loss_grad * (softmax - label)`, or without `use_softmax`, `-loss_grad * label / softmax`. A "
     "hard label counts as one-hot, and `ignore_index` gives 0. `softmax` chooses the kernel.",
     infer<describe_cross_entropy_grad>, Schema::kKeyedBySecond},
};

#undef PD_CROSS_ENTROPY_ATTRIBUTES

}  // namespace

Definitions loss_ops() { return all_of(kLossOps); }

}  // namespace pdplug
