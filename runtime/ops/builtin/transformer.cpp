// The small fused steps of a transformer block: rms_norm, rotary_embedding and swiglu.
#include "ops/builtin/normalisation.hpp"
#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

// Checks the arguments that rms_norm and its gradient share. Returns the dims that are not
// normalised, which are the shape of `invvar`.
Dims rms_norm_rows(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes()).require_rank(1, PD_MAX_RANK);
  const DimArray named = op.attr(0).integers();
  const size_t begin = x.rank() - std::clamp<size_t>(named.size(), 1, x.rank());
  if (named.size() > 0 && !may_be_equal(named, dims_from(x.dims(), begin)))
    op.attr(0).refuse("is ", Dims(named), ", but 'x' has the shape ", x.dims());
  return normalised_rows(x, begin, op.attr(1), {op.input(1)});
}

void describe_rms_norm(const OpArguments& op) {
  const Dims rows = rms_norm_rows(op);
  op.describe_like(0, op.input(0));
  op.describe(1, widened(op.input(0).dtype()), rows);
}

void describe_rms_norm_grad(const OpArguments& op) {
  const int64_t rows = element_count(rms_norm_rows(op));
  op.input(2).require_dtype(widened(op.input(0).dtype())).require_elements(rows);
  op.input(3).require_like(op.input(0));
  for (const size_t i : {0, 1}) op.describe_like(i, op.input(i));
}

void describe_rotary_embedding(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes()).require_rank(1, PD_MAX_RANK);
  const Input cos = op.input(1).require_rank(1, x.rank()).require_dtype_or_widened(x);
  const int64_t width = x.dim(x.rank() - 1);
  const int64_t pairs = cos.dim(cos.rank() - 1);
  if (width != -1 && pairs > width / 2)
    cos.refuse_shape(", but 'x', ", x.dims(), ", has only ", width / 2, " pairs to turn");
  if (!broadcasts_to({cos.dims().data(), cos.rank() - 1}, {x.dims().data(), x.rank() - 1}))
    cos.refuse_shape(", whose rows do not broadcast to those of 'x', ", x.dims());
  const Input sin = op.input(2).require_dtype_of(cos);
  if (!may_be_equal(sin.dims(), cos.dims())) sin.refuse_shape(", but 'cos' has ", cos.dims());
  op.describe_like(0, x);
}

// Returns the shape of the result.
DimArray swiglu_dims(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  DimArray dims = concat_dims(x.dims());
  if (op.input(1).require_like(x)) return dims;
  int64_t& width = dims[x.require_rank(1, PD_MAX_RANK).rank() - 1];
  if (width % 2 == 1) x.refuse_shape("; without 'y', its last dim must be even");
  if (width != -1) width /= 2;
  return dims;
}

void describe_swiglu(const OpArguments& op) {
  op.describe(0, op.input(0).dtype(), swiglu_dims(op));
}

void describe_swiglu_grad(const OpArguments& op) {
  const DimArray dims = swiglu_dims(op);
  op.input(2).require_dtype_of(op.input(0)).require_shape(dims);
  for (const size_t i : {0, 1}) op.describe_like(i, op.input(i));
}

constexpr OpRow kTransformerOps[] = {
    {kSince1_1, kTransformers, kFused,
     "rms_norm(Tensor x, Tensor? scale, int64[] normalized_shape = [], double epsilon = 1e-5) "
     "-> (Tensor out, Tensor? invvar)",
     "`x * invvar * scale`, where the wide `invvar` is `1 / sqrt(mean(x * x) + epsilon)`. The mean "
     "is over the last dims, which `normalized_shape` lists; by default, over the last one. "
     "`scale` is flat or of those dims, and may be wide.",
     infer<kFloats, describe_rms_norm>,
     Samples{"x=[2,3,4] scale=[4] normalized_shape=[4]; x=[3,4] scale=wide[4] epsilon=0.125",
             "x=[2048,1024] scale=[1024]"}},
    {kSince1_1, kTransformers, kFused,
     "rotary_embedding(Tensor x, Tensor cos, Tensor sin, bool interleaved = false) "
     "-> (Tensor out)",
     "Turns pairs in each row of `x`: (a, b) becomes (`a * cos - b * sin`, `b * cos + a * sin`). "
     "`cos` and `sin` may be wide. Their last dim, n, counts the pairs, and their others broadcast "
     "to those of `x`. Pair i is elements i and n + i, or if `interleaved`, 2i and 2i + 1. "
     "Elements "
     "from 2n on are copied. The gradient is this op with `sin` negated.",
     infer<kFloats, describe_rotary_embedding>,
     Samples{"x=[2,3,8] cos=[3,4] sin=[3,4]; x=[3,5] cos=wide[2] sin=wide[2] interleaved=true",
             "x=[16,1024,128] cos=[1024,64] sin=[1024,64]"}},
    {kSince1_1, kTransformers, kFused, "swiglu(Tensor x, Tensor? y) -> (Tensor out)",
     "`x / (1 + exp(-x)) * y`, for tensors of one shape. Without `y`, the two are the halves of "
     "the last dim of `x`.",
     infer<kFloats, describe_swiglu>,
     Samples{"x=[3,4] y=[3,4]; x=[3,4]", "x=[2048,1024] y=[2048,1024]"}},
    {kSince1_1, kTorchTraining, kFused,
     "rms_norm_grad(Tensor x, Tensor? scale, Tensor invvar, Tensor out_grad, "
     "int64[] normalized_shape = [], double epsilon = 1e-5) "
     "-> (Tensor? x_grad, Tensor? scale_grad)",
     "The gradients of `rms_norm`. `epsilon` is not used, since `invvar` includes it.",
     infer<kFloats, describe_rms_norm_grad>,
     Samples{"x=[3,4] scale=[4] invvar=wide[3]>0 out_grad=[3,4]",
             "x=[2048,1024] scale=[1024] invvar=wide[2048] out_grad=[2048,1024]"}},
    {kSince1_1, kPaddleTraining, kFused,
     "swiglu_grad(Tensor x, Tensor? y, Tensor out_grad) -> (Tensor? x_grad, Tensor? y_grad)",
     "The gradients of `swiglu`.", infer<kFloats, describe_swiglu_grad>,
     Samples{"x=[3,4] y=[3,4] out_grad=[3,4]; x=[3,4] out_grad=[3,2]",
             "x=[2048,1024] y=[2048,1024] out_grad=[2048,1024]"}},
};

}  // namespace

OpRows transformer_ops() { return rows_of(kTransformerOps); }

}  // namespace pdplug
