// The ops that combine the elements along some axes.
#include "ops/builtin/definition.hpp"

namespace pdplug {
namespace {

// No axes means all of them. `picked` names the element that an empty axis would lack.
DimArray reduced_dims(Input x, Dims axes, bool keep, const char* picked = nullptr) {
  DimArray dims;
  for (size_t d = 0; d < x.rank(); ++d) {
    const bool goes = axes.empty() || contains(axes, static_cast<int64_t>(d));
    if (goes && picked && x.dim(d) == 0)
      x.refuse_shape(", so its axis ", d, " has no ", picked, " element");
    if (!goes || keep) dims.push_back(goes ? 1 : x.dim(d));
  }
  return dims;
}

DimArray given_axes(const OpArguments& op) {
  return op.attr(0).axes_of(op.input(0), op.input(0).axis_count());
}

void describe_sum(const OpArguments& op) {
  const Input x = op.input(0).of(kOrdered);
  const bool widens = x.dtype() == PD_DTYPE_BOOL || x.dtype() == PD_DTYPE_INT32;  // Paddle's rule
  const PD_DataType dtype = op.attr(1).dtype(widens ? PD_DTYPE_INT64 : x.dtype());
  op.describe(0, kOrdered.has(dtype) ? dtype : op.attr(1).dtype(kOrdered),
              reduced_dims(x, given_axes(op), op.attr(2).flag()));
}

void describe_reduced(const OpArguments& op, Input x, const char* picked) {
  op.describe(0, x.dtype(), reduced_dims(x, given_axes(op), op.attr(1).flag(), picked));
}
void describe_mean(const OpArguments& op) {
  describe_reduced(op, op.input(0).of(kFloats), nullptr);
}
void describe_max(const OpArguments& op) {
  describe_reduced(op, op.input(0).of(kOrdered), "greatest");
}
void describe_min(const OpArguments& op) {
  describe_reduced(op, op.input(0).of(kOrdered), "least");
}

void describe_mean_grad(const OpArguments& op) {
  const Input x = op.input(0).of(kFloats);
  const DimArray axes = op.attr(2).flag() ? DimArray() : given_axes(op);
  op.input(1).typed_as(x).shaped(reduced_dims(x, axes, op.attr(1).flag()));
  op.describe_like(0, x);
}

void describe_mean_all(const OpArguments& op) {
  op.describe(0, op.input(0).of(kFloats).dtype(), {});
}

void describe_mean_all_grad(const OpArguments& op) {
  op.input(1).typed_as(op.input(0).of(kFloats)).with_elements(1);
  op.describe_like(0, op.input(0));
}

void describe_argmax(const OpArguments& op) {
  const Input x = op.input(0).of(kOrdered);
  DimArray axes;
  if (!op.attr(2).flag())
    axes.push_back(static_cast<int64_t>(op.attr(0).axis_of(x, x.axis_count())));
  const PD_DataType dtype = op.attr(3).dtype(kIndices);
  const int64_t length = axes.size() == 0 || x.rank() == 0 ? x.tensor().numel() : x.dim(axes[0]);
  if (dtype == PD_DTYPE_INT32 && length - 1 > INT32_MAX)
    op.attr(3).refuse("is int32, which cannot index ", length, " elements");
  op.describe(0, dtype, reduced_dims(x, axes, op.attr(1).flag(), "greatest"));
}

void describe_cumsum(const OpArguments& op) {
  const Input x = op.input(0).of(kNumbers);
  const int64_t count = x.tensor().numel();
  const bool flattens = op.attr(1).flag();
  if (!flattens) op.attr(0).axis_of(x, x.axis_count());
  op.describe(0, x.dtype(), flattens ? Dims(&count, 1) : x.dims());
}

constexpr Definition kReductionOps[] = {
    {kTransformers,
     "sum(Tensor x, IntArray axis = [], DataType dtype = undefined, bool keepdim = false) "
     "-> (Tensor out)",
     "No axes means all. With a `dtype`, the kernel casts each element to it first; without, bool "
     "and int32 give "
     "int64.",
     infer<describe_sum>},
    {kTransformers, "mean(Tensor x, IntArray axis = [], bool keepdim = false) -> (Tensor out)",
     "No axes means all. The mean of nothing is NaN.", infer<describe_mean>},
    {kTransformers, "max(Tensor x, IntArray axis = [], bool keepdim = false) -> (Tensor out)",
     "The greatest element. No axes means all. A NaN wins.", infer<describe_max>},
    {kTransformers, "min(Tensor x, IntArray axis = [], bool keepdim = false) -> (Tensor out)",
     "The least element. No axes means all. A NaN wins.", infer<describe_min>},
    {kTransformers,
     "argmax(Tensor x, Scalar axis = -1, bool keepdims = false, bool flatten = false, "
     "DataType dtype = int64) -> (Tensor out)",
     "The index of the first NaN, or else of the first greatest element. `flatten` searches the "
     "whole tensor.",
     infer<describe_argmax>},
    {kTransformers,
     "cumsum(Tensor x, Scalar axis = -1, bool flatten = false, bool exclusive = false, "
     "bool reverse = false) -> (Tensor out)",
     "Running sums, in the dtype of `x`. `exclusive` leaves each element out of its own sum, and "
     "`flatten` makes `x` a vector first.",
     infer<describe_cumsum>},
    {kPaddleTraining,
     "mean_grad(Tensor x, Tensor out_grad, IntArray axis = [], bool keepdim = false, "
     "bool reduce_all = false) -> (Tensor x_grad)",
     "The gradient of `mean`. `reduce_all` stands for every axis. The data of `x` is not read.",
     infer<describe_mean_grad>},
    {kPaddleTraining, "mean_all(Tensor x) -> (Tensor out)",
     "`mean` over every axis. Paddle's losses end with it.", infer<describe_mean_all>},
    {kPaddleTraining, "mean_all_grad(Tensor x, Tensor out_grad) -> (Tensor x_grad)",
     "The gradient of `mean_all`. The data of `x` is not read.", infer<describe_mean_all_grad>},
};

}  // namespace

Definitions reduction_ops() { return all_of(kReductionOps); }

}  // namespace pdplug
