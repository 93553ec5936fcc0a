// The ops that pick elements by their position.
#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

// Checks the arguments that embedding and its gradient share, and returns embedding's output shape.
DimArray embedding_dims(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(kIndices);
  const Input weight = op.input(1).require_rank(2);
  const int64_t padding = op.attr(0).integer();
  if (padding < -1 || (weight.dim(0) >= 0 && padding >= weight.dim(0))) {
    fail(PD_ERROR_OUT_OF_RANGE, "attribute 'padding_idx' is ", padding, ", but 'weight' has ",
         weight.dim(0), " rows; -1 means none");
  }
  return concat_dims(x.dims(), dims_from(weight.dims(), 1));
}

void describe_embedding(const OpArguments& op) {
  op.describe(0, op.input(1).dtype(), embedding_dims(op));
}

void describe_embedding_grad(const OpArguments& op) {
  const Input weight = op.input(1).require_dtype(op.dtypes());
  op.input(2).require_dtype_of(weight).require_shape(embedding_dims(op));
  op.describe_like(0, weight);
}

void describe_gather_nd(const OpArguments& op) {
  const Input x = op.input(0);
  const Input index = op.input(1).require_dtype(kIndices).require_rank(1, PD_MAX_RANK);
  const int64_t depth = index.dim(index.rank() - 1);
  if (depth < 0 || depth > static_cast<int64_t>(x.rank()))
    index.refuse_shape("; its last dim must be from 0 to the rank of 'x', ", x.rank());
  op.describe(0, x.dtype(),
              concat_dims({index.dims().data(), index.rank() - 1}, dims_from(x.dims(), depth)));
}

void describe_tril(const OpArguments& op) {
  op.describe_like(0, op.input(0).require_rank(2, PD_MAX_RANK));
}

constexpr OpRow kIndexingOps[] = {
    {kSince1_0, kTransformers, kComposite,
     "embedding(Tensor x, Tensor weight, int64 padding_idx = -1) -> (Tensor out)",
     "The rows of `weight` that `x`, of int32 or int64, names. The padding row reads as zeros. "
     "`weight` chooses the kernel.",
     infer<kAllDtypes, describe_embedding>,
     Samples{"x=int64[3]<3 weight=[3,4] padding_idx=1", "x=int64[2048]<1024 weight=[2048,1024]"},
     Schema::kKeyedBySecond},
    {kSince1_0, kTransformers, kComposite, "gather_nd(Tensor x, Tensor index) -> (Tensor out)",
     "Each row along the last dim of `index`, of int32 or int64, indexes the first dims of `x`. A "
     "negative index counts from the end.",
     infer<kAllDtypes, describe_gather_nd>,
     Samples{"x=[3,4] index=int64[5,1]<3", "x=[2048,1024] index=int64[2048,1]<1024"}},
    {kSince1_0, kTransformers, kComposite, "tril(Tensor x, int diagonal = 0) -> (Tensor out)",
     "Each matrix, with zeros above that diagonal.", infer<kAllDtypes, describe_tril>,
     Samples{"x=[2,3,4] diagonal=1", "x=[2048,1024]"}},
    {kSince1_0, kTorchTraining, kComposite,
     "embedding_grad(Tensor x, Tensor weight, Tensor out_grad, int64 padding_idx = -1) "
     "-> (Tensor weight_grad)",
     "The gradient of `embedding`. `weight` chooses the kernel, and its data is not read.",
     infer<kFloats, describe_embedding_grad>,
     Samples{"x=int64[3]<3 weight=[3,4] out_grad=[3,4] padding_idx=1",
             "x=int64[2048]<1024 weight=[2048,1024] out_grad=[2048,1024]"},
     Schema::kKeyedBySecond},
};

}  // namespace

OpRows indexing_ops() { return rows_of(kIndexingOps); }

}  // namespace pdplug
