// The ops that pick elements by their position.
#include "ops/builtin/indices.hpp"
#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

// Checks `x`, `weight` and `padding_idx`, which each embedding op has, and returns embedding's
// output shape.
DimArray embedding_dims(const OpArguments& op, size_t padding_attr = 0) {
  const Input x = op.input(0).require_dtype(kIndices);
  const Input weight = op.input(1).require_rank(2);
  const int64_t padding = op.attr(padding_attr).integer();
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

enum BagMode : size_t { kSumOfBag, kMeanOfBag, kMaxOfBag };

// Checks the arguments that embedding_bag and its gradient share, and returns the mode.
size_t check_bags(const OpArguments& op, Input per_bag, Input scales) {
  const Input x = op.input(0).require_rank(1);
  const Input weight = op.input(1).require_dtype(op.dtypes());
  embedding_dims(op, 1);
  per_bag.require_dtype(kIndices).require_rank(1);
  scales.require_dtype_of(weight).require_shape(x.dims());
  const size_t mode = op.attr(0).one_of({"sum", "mean", "max"});
  if (scales && mode != kSumOfBag) op.attr(0).refuse("must be 'sum' if 'scales' is given");
  return mode;
}

void describe_embedding_bag(const OpArguments& op) {
  const Input offsets = op.input(2);
  const size_t mode = check_bags(op, offsets, op.input(3));
  const DimArray dims = concat_dims(offsets.dims(), dims_from(op.input(1).dims(), 1));
  op.describe(0, op.input(1).dtype(), dims);
  op.describe(1, PD_DTYPE_INT64, op.input(0).dims());
  op.describe(2, PD_DTYPE_INT64, offsets.dims());
  if (mode == kMaxOfBag) op.describe(3, PD_DTYPE_INT64, dims);
}

void describe_embedding_bag_grad(const OpArguments& op) {
  const Input weight = op.input(1);
  const Input sizes = op.input(3).require_dtype(PD_DTYPE_INT64);
  const size_t mode = check_bags(op, sizes, op.input(4));
  const DimArray dims = concat_dims(sizes.dims(), dims_from(weight.dims(), 1));
  op.input(2).require_dtype(PD_DTYPE_INT64).require_shape(op.input(0).dims());
  if (mode == kMaxOfBag && !op.input(5)) op.attr(0).refuse("is 'max', so 'max_rows' is needed");
  op.input(5).require_dtype(PD_DTYPE_INT64).require_shape(dims);
  op.input(6).require_dtype_of(weight).require_shape(dims);
  op.describe_like(0, weight);
  op.describe_like(1, op.input(4));
}

void describe_index_select(const OpArguments& op) {
  op.describe(0, op.input(0).dtype(), selected_dims(op));
}

void describe_nonzero(const OpArguments& op) {
  const Input condition = op.input(0).require_dtype(op.dtypes());
  const int64_t dims[] = {-1, static_cast<int64_t>(condition.rank())};
  op.describe(0, PD_DTYPE_INT64, {dims, 2});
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

void describe_triangle(const OpArguments& op) {
  op.describe_like(0, op.input(0).require_rank(2, PD_MAX_RANK));
}

void describe_take_along_axis(const OpArguments& op) {
  check_along_axis(op);
  op.describe(0, op.input(0).dtype(), op.input(1).dims());
}

void describe_check_range(const OpArguments& op) {
  op.describe(0, PD_DTYPE_INT64, op.input(0).require_dtype(op.dtypes()).dims());
}

constexpr OpRow kIndexingOps[] = {
    {kSince1_1, kEveryModel, kCore,
     "take_along_axis(Tensor arr, Tensor indices, int axis) -> (Tensor out)",
     "Each element of `indices`, of int32 or int64, picks the element of `arr` that has that index "
     "along the axis and its own position in the other dims, where `arr` may be larger. A negative "
     "index counts from the end.",
     infer<kAllDtypes, describe_take_along_axis>,
     Samples{"arr=[3,4] indices=int64[3,5]<4 axis=1",
             "arr=[2048,1024] indices=int64[2048,1024]<1024 axis=1"}},
    {kSince1_1, kEveryModel, kCore,
     "check_range(Tensor x, int64 min, int64 max, str name = \"x\") -> (Tensor out)",
     "`x` as int64. A value below `min` or above `max` is an error, which quotes `name` and the "
     "value. Such a value is also clamped, so that work which is already queued can index with it.",
     infer<kIndices, describe_check_range>,
     Samples{"x=[3,4]<3 min=0 max=2", "x=[2048,1024]<1024 min=0 max=1023"}},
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
     "Each matrix, with zeros above that diagonal.", infer<kAllDtypes, describe_triangle>,
     Samples{"x=[2,3,4] diagonal=1", "x=[2048,1024]"}},
    {kSince1_1, kTransformers, kComposite, "triu(Tensor x, int diagonal = 0) -> (Tensor out)",
     "Each matrix, with zeros below that diagonal.", infer<kAllDtypes, describe_triangle>,
     Samples{"x=[2,3,4] diagonal=1", "x=[2048,1024]"}},
    {kSince1_1, kTransformers, kComposite,
     "index_select(Tensor x, Tensor index, int axis = 0) -> (Tensor out)",
     "The slices along the axis that the vector `index`, of int32 or int64, names. A negative "
     "index counts from the end.",
     infer<kAllDtypes, describe_index_select>,
     Samples{"x=[3,4] index=int64[5]<4 axis=1", "x=[2048,1024] index=int64[2048]<2048"}},
    {kSince1_1, kTransformers, kComposite, "nonzero(Tensor condition) -> (Tensor out)",
     "A row of int64 coordinates for each element that is not zero, in row-major order. The call "
     "waits for the device, because the values decide how many rows there are.",
     infer<kNumbersAndBool, describe_nonzero>, Samples{"condition=[3,4]", "condition=[2048,1024]"}},
    {kSince1_1, kTransformers, kComposite,
     "embedding_bag(Tensor x, Tensor weight, Tensor offsets, Tensor? scales, str mode = \"sum\", "
     "int64 padding_idx = -1) -> (Tensor out, Tensor? bags, Tensor? sizes, Tensor? max_rows)",
     "The \"sum\", \"mean\" or \"max\" of each bag of rows of `weight`, or zeros for an empty "
     "bag. The vector `x` names the rows, and `offsets` says where in `x` each bag starts, in "
     "order. The padding row is skipped, and a sum may scale each row. The int64 outputs are for "
     "the "
     "gradient: the bag of each index, the rows in each bag, and the row of each maximum; "
     "-1 stands for none. "
     "`weight` chooses the kernel.",
     infer<kFloats, describe_embedding_bag>,
     Samples{"x=int64[5]<3 weight=[3,4] offsets=int64[1]<2",
             "x=int64[8192]<2048 weight=[2048,256] offsets=int64[1]<2"},
     Schema::kKeyedBySecond},
    {kSince1_1, kTorchTraining, kComposite,
     "embedding_bag_grad(Tensor x, Tensor weight, Tensor bags, Tensor sizes, Tensor? scales, "
     "Tensor? max_rows, Tensor out_grad, str mode = \"sum\", int64 padding_idx = -1) "
     "-> (Tensor? weight_grad, Tensor? scales_grad)",
     "The gradients of `embedding_bag`. `weight` chooses the kernel, and its data is read only for "
     "`scales_grad`.",
     infer<kFloats, describe_embedding_bag_grad>,
     Samples{"x=int64[5]<3 weight=[3,4] bags=int64[5]<2 sizes=int64[2]<5 out_grad=[2,4]",
             "x=int64[8192]<2048 weight=[2048,256] bags=int64[8192]<512 sizes=int64[512]<16 "
             "out_grad=[512,256]"},
     Schema::kKeyedBySecond},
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
