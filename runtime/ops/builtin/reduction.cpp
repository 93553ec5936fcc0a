// The ops that combine the elements along some axes.
#include <cmath>

#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

// Returns the shape that is left when `axes` are reduced, or all axes if none is given. An op that
// selects an element names it in `selected`, such as "greatest", and then an empty axis is an
// error.
DimArray reduced_dims(Input x, Dims axes, bool keep_dims, const char* selected = nullptr) {
  DimArray dims;
  for (size_t d = 0; d < x.rank(); ++d) {
    const bool is_reduced = axes.empty() || contains(axes, static_cast<int64_t>(d));
    if (is_reduced && selected && x.dim(d) == 0)
      x.refuse_shape(", so its axis ", d, " has no ", selected, " element");
    if (!is_reduced || keep_dims) dims.push_back(is_reduced ? 1 : x.dim(d));
  }
  return dims;
}

DimArray given_axes(const OpArguments& op) {
  return op.attr(0).axes_of(op.input(0), op.input(0).axis_count());
}

void describe_sum(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  const bool widens = x.dtype() == PD_DTYPE_BOOL || x.dtype() == PD_DTYPE_INT32;  // Paddle's rule
  const PD_DataType dtype = op.attr(1).dtype(widens ? PD_DTYPE_INT64 : x.dtype());
  op.describe(0, op.dtypes().has(dtype) ? dtype : op.attr(1).dtype(op.dtypes()),
              reduced_dims(x, given_axes(op), op.attr(2).flag()));
}

void describe_reduced(const OpArguments& op, Input x, const char* selected) {
  op.describe(0, x.dtype(), reduced_dims(x, given_axes(op), op.attr(1).flag(), selected));
}
void describe_mean(const OpArguments& op) {
  describe_reduced(op, op.input(0).require_dtype(op.dtypes()), nullptr);
}
void describe_max(const OpArguments& op) {
  describe_reduced(op, op.input(0).require_dtype(op.dtypes()), "greatest");
}
void describe_min(const OpArguments& op) {
  describe_reduced(op, op.input(0).require_dtype(op.dtypes()), "least");
}

void describe_mean_grad(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  const DimArray axes = op.attr(2).flag() ? DimArray() : given_axes(op);
  op.input(1).require_dtype_of(x).require_shape(reduced_dims(x, axes, op.attr(1).flag()));
  op.describe_like(0, x);
}

void describe_mean_all(const OpArguments& op) {
  op.describe(0, op.input(0).require_dtype(op.dtypes()).dtype(), {});
}

void describe_mean_all_grad(const OpArguments& op) {
  op.input(1).require_dtype_of(op.input(0).require_dtype(op.dtypes())).require_elements(1);
  op.describe_like(0, op.input(0));
}

void describe_position(const OpArguments& op, const char* selected) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  DimArray axes;
  if (!op.attr(2).flag())
    axes.push_back(static_cast<int64_t>(op.attr(0).axis_of(x, x.axis_count())));
  const PD_DataType dtype = op.attr(3).dtype(kIndices);
  const int64_t length = axes.size() == 0 || x.rank() == 0 ? x.tensor().numel() : x.dim(axes[0]);
  if (dtype == PD_DTYPE_INT32 && length - 1 > INT32_MAX)
    op.attr(3).refuse("is int32, which cannot index ", length, " elements");
  op.describe(0, dtype, reduced_dims(x, axes, op.attr(1).flag(), selected));
}
void describe_argmax(const OpArguments& op) { describe_position(op, "greatest"); }
void describe_argmin(const OpArguments& op) { describe_position(op, "least"); }

void describe_prod(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  const DimArray axes = op.attr(2).flag() ? DimArray() : given_axes(op);
  op.describe(0, x.dtype(), reduced_dims(x, axes, op.attr(1).flag()));
}

void describe_var_mean(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  op.attr(2).finite_number();
  const DimArray dims = reduced_dims(x, given_axes(op), op.attr(1).flag());
  op.describe(0, x.dtype(), dims);
  op.describe(1, x.dtype(), dims);
}

void describe_vector_norm(const OpArguments& op) {
  const double order = op.attr(2).number();
  if (std::isnan(order)) op.attr(2).refuse("is NaN");
  const bool selects = std::isinf(order) && op.attr(3).flag();
  const char* extreme = order > 0 ? "greatest" : "least";
  describe_reduced(op, op.input(0).require_dtype(op.dtypes()), selects ? extreme : nullptr);
}

// Checks the arguments that cdist and its gradient share, and returns the shape of the distances.
DimArray cdist_dims(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes()).require_rank(3);
  const Input y = op.input(1).require_dtype_of(x).require_rank(3);
  const int64_t wanted[] = {x.dim(0), y.dim(1), x.dim(2)};
  y.require_shape({wanted, 3});
  op.attr(0).check_at_least(0);
  const int64_t dims[] = {x.dim(0), x.dim(1), y.dim(1)};
  return concat_dims({dims, 3});
}

void describe_cdist(const OpArguments& op) { op.describe(0, op.input(0).dtype(), cdist_dims(op)); }

void describe_cdist_grad(const OpArguments& op) {
  op.input(2).require_shape(cdist_dims(op)).require_dtype_of(op.input(0));
  op.describe_like(0, op.input(0));
}

void describe_cumsum(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  const int64_t count = x.tensor().numel();
  const bool flattens = op.attr(1).flag();
  if (!flattens) op.attr(0).axis_of(x, x.axis_count());
  op.describe(0, x.dtype(), flattens ? Dims(&count, 1) : x.dims());
}

void describe_scan(const OpArguments& op) {
  enum Combine : uint8_t { kProd, kLogSumExp, kMax, kMin };
  const size_t combine = op.attr(1).one_of({"prod", "logsumexp", "max", "min"});
  const Input x = op.input(0).require_dtype(combine == kLogSumExp ? kFloats : op.dtypes());
  op.attr(0).axis_of(x, x.axis_count());
  op.describe(0, x.dtype(), x.dims());
  if (combine == kMax || combine == kMin) op.describe(1, PD_DTYPE_INT64, x.dims());
}

constexpr Samples kPositionSamples{"x=[2,3,4] axis=1; x=[3,4] axis=0 keepdims=true flatten=true",
                                   "x=[2048,1024]"};
constexpr Samples kReductionSamples{"x=[2,3,4] axis=[1]; x=[2,4,5,5] axis=[0,2]",
                                    "x=[2048,1024] axis=[1]"};

constexpr OpRow kReductionOps[] = {
    {kSince1_0, kEveryModel, kCore,
     "sum(Tensor x, IntArray axis = [], DataType dtype = undefined, bool keepdim = false) "
     "-> (Tensor out)",
     "No axes means all. With a `dtype`, the kernel casts each element to it first; without, bool "
     "and int32 give "
     "int64.",
     infer<kNumbersAndBool, describe_sum>, kReductionSamples},
    {kSince1_0, kTransformers, kComposite,
     "mean(Tensor x, IntArray axis = [], bool keepdim = false) -> (Tensor out)",
     "No axes means all. The mean of nothing is NaN.", infer<kFloats, describe_mean>,
     kReductionSamples},
    {kSince1_0, kEveryModel, kCore,
     "max(Tensor x, IntArray axis = [], bool keepdim = false) -> (Tensor out)",
     "The greatest element. No axes means all. A NaN wins.", infer<kNumbersAndBool, describe_max>,
     Samples{"x=[2,3,4]; x=[2,4,5,5] axis=[0,2]", "x=[2048,1024] axis=[1]"}},
    {kSince1_0, kTransformers, kComposite,
     "min(Tensor x, IntArray axis = [], bool keepdim = false) -> (Tensor out)",
     "The least element. No axes means all. A NaN wins.", infer<kNumbersAndBool, describe_min>,
     Samples{"x=[2,3,4] axis=[-1] keepdim=true; x=[2,4,5,5] axis=[0,2]", "x=[2048,1024] axis=[1]"}},
    {kSince1_0, kTransformers, kComposite,
     "argmax(Tensor x, Scalar axis = -1, bool keepdims = false, bool flatten = false, "
     "DataType dtype = int64) -> (Tensor out)",
     "The index of the first NaN, or else of the first greatest element. `flatten` searches the "
     "whole tensor.",
     infer<kNumbersAndBool, describe_argmax>, kPositionSamples},
    {kSince1_1, kTransformers, kComposite,
     "argmin(Tensor x, Scalar axis = -1, bool keepdims = false, bool flatten = false, "
     "DataType dtype = int64) -> (Tensor out)",
     "As `argmax`, for the least element.", infer<kNumbersAndBool, describe_argmin>,
     kPositionSamples},
    {kSince1_1, kTransformers, kComposite,
     "prod(Tensor x, IntArray axis = [], bool keepdim = false, bool reduce_all = false) "
     "-> (Tensor out)",
     "The product, in the dtype of `x`. No axes means all, and so does `reduce_all`.",
     infer<kNumbersAndBool, describe_prod>,
     Samples{"x=[2,3,4] axis=[1]; x=[2,4,5,5] axis=[0,2]", "x=[262144,8] axis=[1]"}},
    {kSince1_1, kTransformers, kComposite,
     "var_mean(Tensor x, IntArray axis = [], bool keepdim = false, Scalar correction = 1, "
     "bool root = false) -> (Tensor out, Tensor? mean)",
     "The variance, or with `root` the standard deviation. The sum of squared deviations is "
     "divided by the count of elements less `correction`, or by 0 if that is negative.",
     infer<kFloats, describe_var_mean>,
     Samples{"x=[2,3,4] axis=[1]; x=[2,4,5,5] axis=[0,2] correction=0 root=true",
             "x=[2048,1024] axis=[1]"}},
    {kSince1_1, kTransformers, kComposite,
     "vector_norm(Tensor x, IntArray axis = [], bool keepdim = false, Scalar order = 2, "
     "bool root = true) -> (Tensor out)",
     "`sum(abs(x) ** order) ** (1 / order)`. An order of 0 counts the elements that are not zero, "
     "and one of inf or -inf gives the greatest or least magnitude. Without `root` it is the sum "
     "alone, whatever the order.",
     infer<kFloats, describe_vector_norm>,
     Samples{"x=[2,3,4] axis=[1]; x=[2,4,5,5] axis=[0,2] order=3", "x=[2048,1024] axis=[1]"}},
    {kSince1_0, kEveryModel, kCore,
     "cumsum(Tensor x, Scalar axis = -1, bool flatten = false, bool exclusive = false, "
     "bool reverse = false) -> (Tensor out)",
     "Running sums, in the dtype of `x`. `exclusive` leaves each element out of its own sum, and "
     "`flatten` makes `x` a vector first.",
     infer<kNumbers, describe_cumsum>,
     Samples{"x=[2,3,4] axis=1 exclusive=true reverse=true; "
             "x=[2,3,4] axis=1; "
             "x=[3,4] axis=0 flatten=true exclusive=true",
             "x=[2048,1024]"}},
    {kSince1_1, kTransformers, kComposite,
     "scan(Tensor x, int axis = -1, str combine = \"prod\") -> (Tensor out, Tensor? indices)",
     "The running \"prod\", \"max\" or \"min\", or for floats \"logsumexp\". \"max\" and "
     "\"min\" also give the int64 index of the latest NaN, or else of the latest extreme.",
     infer<kNumbersAndBool, describe_scan>,
     Samples{"x=[2,3,4] axis=1; x=[3,4] combine=max", "x=[2048,1024] combine=max"}},
    {kSince1_1, kTransformers, kComposite,
     "cdist(Tensor x, Tensor y, Scalar order = 2) -> (Tensor out)",
     "The `vector_norm` of the difference between each row of `x`, [batch, P, M], and each row of "
     "`y`, [batch, R, M]. The result is [batch, P, R]. The order is 0 or more.",
     infer<kFloats, describe_cdist>,
     Samples{"x=[2,3,4] y=[2,5,4]; x=[1,3,4] y=[1,2,4] order=1", "x=[1,256,32] y=[1,256,32]"}},
    {kSince1_1, kTorchTraining, kComposite,
     "cdist_grad(Tensor x, Tensor y, Tensor out_grad, Scalar order = 2) -> (Tensor x_grad)",
     "The gradient of `cdist` with respect to `x`. A difference of 0 adds nothing to it.",
     infer<kFloats, describe_cdist_grad>,
     Samples{"x=[2,3,4] y=[2,5,4] out_grad=[2,3,5]",
             "x=[1,256,32] y=[1,256,32] out_grad=[1,256,256]"}},
    {kSince1_0, kPaddleTraining, kComposite,
     "mean_grad(Tensor x, Tensor out_grad, IntArray axis = [], bool keepdim = false, "
     "bool reduce_all = false) -> (Tensor x_grad)",
     "The gradient of `mean`. `reduce_all` stands for every axis. The data of `x` is not read.",
     infer<kFloats, describe_mean_grad>,
     Samples{"x=[3,4] out_grad=[3] axis=[1]", "x=[2048,1024] out_grad=[2048] axis=[1]"}},
    {kSince1_0, kPaddleTraining, kComposite, "mean_all(Tensor x) -> (Tensor out)",
     "`mean` over every axis. Paddle's losses end with it.", infer<kFloats, describe_mean_all>,
     Samples{"x=[2,3,4]", "x=[2048,1024]"}},
    {kSince1_0, kPaddleTraining, kComposite,
     "mean_all_grad(Tensor x, Tensor out_grad) -> (Tensor x_grad)",
     "The gradient of `mean_all`. The data of `x` is not read.",
     infer<kFloats, describe_mean_all_grad>,
     Samples{"x=[3,4] out_grad=[]", "x=[2048,1024] out_grad=[1]"}},
};

}  // namespace

OpRows reduction_ops() { return rows_of(kReductionOps); }

}  // namespace pdplug
