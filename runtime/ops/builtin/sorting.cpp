// The ops that order elements, or search among them.
#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

void describe_argsort(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  op.attr(0).axis_of(x, x.axis_count());
  op.describe_like(0, x);
  op.describe(1, x, PD_DTYPE_INT64, x.dims());
}

void describe_topk(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  const size_t axis = op.attr(1).axis_of(x, x.axis_count());
  const int64_t k = op.attr(0).integer();
  const int64_t size = x.rank() == 0 ? 1 : x.dim(axis);
  if (k < (x.rank() == 0 ? 1 : 0) || (size >= 0 && k > size)) {
    fail(PD_ERROR_OUT_OF_RANGE, "attribute 'k' is ", k, ", but dim ", axis, " of 'x' has the size ",
         size);
  }
  DimArray dims = concat_dims(x.dims());
  if (x.rank() > 0) dims[axis] = k;
  op.describe(0, x, x.dtype(), dims);
  op.describe(1, x, PD_DTYPE_INT64, dims);
}

void describe_searchsorted(const OpArguments& op) {
  const Input sequence = op.input(0).require_dtype(op.dtypes()).require_rank(1, PD_MAX_RANK);
  const Input values = op.input(1).require_dtype_of(sequence);
  if (const size_t last = sequence.rank() - 1; last > 0) {
    DimArray dims = concat_dims(sequence.dims());
    dims[last] = values.require_rank(sequence.rank()).dim(last);
    values.require_shape(dims);
  }
  if (op.attr(0).flag() && sequence.dim(sequence.rank() - 1) > INT32_MAX)
    op.attr(0).refuse("is true, but 'sorted_sequence' is too long for int32");
  op.describe(0, op.attr(0).flag() ? PD_DTYPE_INT32 : PD_DTYPE_INT64, values.dims());
}

void describe_sample_multinomial(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes()).require_rank(1, PD_MAX_RANK);
  const int64_t categories = x.dim(x.rank() - 1);
  if (categories == 0) x.refuse_shape("; its last dim must not be 0");
  op.attr(0).check_at_least(0);
  const int64_t samples = op.attr(0).integer();
  const bool replaces = op.attr(1).flag();
  if (!replaces && categories > 0 && samples > categories)
    op.attr(0).refuse("is ", samples, ", but 'x' has only ", categories, " categories");
  DimArray dims = concat_dims(x.dims());
  dims[x.rank() - 1] = samples;
  op.input(1).require_dtype(PD_DTYPE_FLOAT32).require_shape(replaces ? Dims(dims) : x.dims());
  op.describe(0, PD_DTYPE_INT64, dims);
}

constexpr OpRow kSortingOps[] = {
    {kSince1_1, kEveryModel, kCore,
     "argsort(Tensor x, int axis = -1, bool descending = false, bool stable = false) "
     "-> (Tensor out, Tensor indices)",
     "`x` sorted along the axis, and the int64 position that each element came from. A NaN is "
     "greater than any number, and -0 equals 0. If `stable`, equal elements keep their order.",
     infer<kNumbersAndBool, describe_argsort>, Samples{"x=[3,4] stable=true", "x=[2048,1024]"}},
    {kSince1_1, kTransformers, kComposite,
     "topk(Tensor x, Scalar k = 1, int axis = -1, bool largest = true, bool sorted = true) "
     "-> (Tensor out, Tensor indices)",
     "The first `k` results of `argsort`, descending if `largest`. Unless `sorted`, they may come "
     "in any order.",
     infer<kNumbersAndBool, describe_topk>, Samples{"x=[3,4] k=2", "x=[32,49152] k=50"}},
    {kSince1_1, kTransformers, kComposite,
     "searchsorted(Tensor sorted_sequence, Tensor values, bool out_int32 = false, "
     "bool right = false) -> (Tensor out)",
     "For each value, how many elements of the sequence are less, or if `right`, are not greater. "
     "A NaN value gives the length. The sequence rises along its last dim, and holds no NaN. "
     "Unless it is a vector, its other dims are those of `values`.",
     infer<kNumbersAndBool, describe_searchsorted>,
     Samples{"sorted_sequence=[1] values=[3,4]", "sorted_sequence=[1024] values=[256,1024]"}},
    {kSince1_1, kTransformers, kComposite,
     "sample_multinomial(Tensor x, Tensor draws, int64 num_samples = 1, bool replacement = false) "
     "-> (Tensor out)",
     "Picks int64 positions along the last dim of `x`, with chances in proportion to its values, "
     "which must be finite, not negative and not all 0. `draws` holds uniform float32 numbers from "
     "0 up to 1. With replacement there is one for each sample, which is the first position where "
     "the running sum exceeds that share of the total. Without, there is one for each element, and "
     "the samples are those with the least `x / log(draws)`, in order.",
     infer<kFloats, describe_sample_multinomial>,
     Samples{"x=[3,4]>0 draws=float32[3,4]>0 num_samples=2",
             "x=[32,49152]>0 draws=float32[32,49152]>0"}},
};

}  // namespace

OpRows sorting_ops() { return rows_of(kSortingOps); }

}  // namespace pdplug
