// The ops that pick elements by their position.
#include "ops/builtin/definition.hpp"

namespace pdplug {
namespace {

DimArray embedded_dims(const OpArguments& op) {
  const Input x = op.input(0).of(kIndices);
  const Input weight = op.input(1).of_rank(2);
  const int64_t padding = op.attr(0).integer();
  if (padding < -1 || (weight.dim(0) >= 0 && padding >= weight.dim(0))) {
    fail(PD_ERROR_OUT_OF_RANGE, "attribute 'padding_idx' is ", padding, ", but 'weight' has ",
         weight.dim(0), " rows; -1 means none");
  }
  return joined(x.dims(), dims_from(weight.dims(), 1));
}

void describe_embedding(const OpArguments& op) {
  op.describe(0, op.input(1).dtype(), embedded_dims(op));
}

void describe_embedding_grad(const OpArguments& op) {
  const Input weight = op.input(1).of(kFloats);
  op.input(2).typed_as(weight).shaped(embedded_dims(op));
  op.describe_like(0, weight);
}

void describe_gather_nd(const OpArguments& op) {
  const Input x = op.input(0);
  const Input index = op.input(1).of(kIndices).of_rank(1, PD_MAX_RANK);
  const int64_t depth = index.dim(index.rank() - 1);
  if (depth < 0 || depth > static_cast<int64_t>(x.rank()))
    index.refuse_shape("; its last dim must be from 0 to the rank of 'x', ", x.rank());
  op.describe(0, x.dtype(),
              joined({index.dims().data(), index.rank() - 1}, dims_from(x.dims(), depth)));
}

void describe_tril(const OpArguments& op) {
  op.describe_like(0, op.input(0).of_rank(2, PD_MAX_RANK));
}

constexpr Definition kIndexingOps[] = {
    {kTransformers, "embedding(Tensor x, Tensor weight, int64 padding_idx = -1) -> (Tensor out)",
     "The rows of `weight` that `x`, of int32 or int64, names. The padding row reads as zeros. "
     "`weight` chooses the kernel.",
     infer<describe_embedding>, Schema::kKeyedBySecond},
    {kTransformers, "gather_nd(Tensor x, Tensor index) -> (Tensor out)",
     "Each row along the last dim of `index`, of int32 or int64, indexes the first dims of `x`. A "
     "negative index counts from the end.",
     infer<describe_gather_nd>},
    {kTransformers, "tril(Tensor x, int diagonal = 0) -> (Tensor out)",
     "Each matrix, with zeros above that diagonal.", infer<describe_tril>},
    {kTorchTraining,
     "embedding_grad(Tensor x, Tensor weight, Tensor out_grad, int64 padding_idx = -1) "
     "-> (Tensor weight_grad)",
     "The gradient of `embedding`. `weight` chooses the kernel, and its data is not read.",
     infer<describe_embedding_grad>, Schema::kKeyedBySecond},
};

}  // namespace

Definitions indexing_ops() { return all_of(kIndexingOps); }

}  // namespace pdplug
