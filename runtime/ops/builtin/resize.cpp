// The ops that read an image between its pixels: resize and grid_sample, and their gradients.
#include <cmath>

#include "ops/builtin/window.hpp"

namespace pdplug {
namespace {

// Checks the arguments of resize or its gradient. Returns the dims of the first input, with `size`
// in place of the last of them.
DimArray resized_dims(const OpArguments& op, bool is_gradient) {
  const DimArray size = bounded_values(op.attr(0), 1);
  if (size.size() == 0) op.attr(0).refuse("is empty");
  const Input x = op.input(0).require_dtype(op.dtypes());
  if (size.size() > x.rank()) op.attr(0).refuse("is ", size, ", but the rank is ", x.rank());
  const size_t first = x.rank() - size.size();
  check_spatial_dims(x, first);
  if (op.attr(1).one_of({"nearest", "nearest-exact", "linear", "cubic"}) < 2) {
    for (const Attribute& option : {op.attr(2), op.attr(4)}) {
      if (option.flag()) option.refuse("is true, which needs the mode \"linear\" or \"cubic\"");
    }
  }
  const Span<const double> scales = op.attrs()[3].items<double>();
  if (!scales.empty() && scales.size() != size.size())
    op.attr(3).refuse("has ", scales.size(), " values, but 'size' has ", size.size());
  for (size_t d = 0; d < scales.size(); ++d) {
    if (scales[d] == 0 || x.dim(first + d) < 0) continue;
    const auto from = static_cast<double>(is_gradient ? size[d] : x.dim(first + d));
    const auto to = static_cast<double>(is_gradient ? x.dim(first + d) : size[d]);
    if (!std::isfinite(scales[d]) || from * scales[d] < to - 0.5)
      op.attr(3).refuse("has ", scales[d], ", which does not stretch ", from, " pixels to ", to);
  }
  return concat_dims({x.dims().data(), first}, size);
}

void describe_resize(const OpArguments& op) {
  op.describe(0, op.input(0).dtype(), resized_dims(op, false));
}

void describe_resize_grad(const OpArguments& op) {
  op.describe(0, op.input(0).dtype(), resized_dims(op, true));
}

DimArray sampled_dims(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes()).require_rank(4, 5);
  check_spatial_dims(x, 2);
  const Input grid = op.input(1).require_dtype_of(x).require_rank(x.rank());
  const size_t rank = x.rank() - 2;
  if (!may_be_equal(grid.dim(0), x.dim(0)) ||
      !may_be_equal(grid.dim(rank + 1), static_cast<int64_t>(rank)))
    grid.refuse_shape("; expected ", x.dim(0), " as its first dim, and ", rank, " as its last");
  op.attr(0).one_of({"bilinear", "nearest"});
  op.attr(1).one_of({"zeros", "border", "reflection"});
  return concat_dims({x.dims().data(), 2}, {grid.dims().data() + 1, rank});
}

void describe_grid_sample(const OpArguments& op) {
  op.describe(0, op.input(0).dtype(), sampled_dims(op));
}

void describe_grid_sample_grad(const OpArguments& op) {
  op.input(2).require_dtype_of(op.input(0)).require_shape(sampled_dims(op));
  for (const size_t i : {0, 1}) op.describe_like(i, op.input(i));
}

#define PD_RESIZE_ATTRIBUTES                                           \
  "int64[] size, str mode = \"nearest\", bool align_corners = false, " \
  "double[] scales = [], bool antialias = false"
#define PD_GRID_ATTRIBUTES \
  "str mode = \"bilinear\", str padding_mode = \"zeros\", bool align_corners = true"

constexpr OpRow kResizeOps[] = {
    {kSince1_1, kConvolutions, kComposite,
     "resize(Tensor x, " PD_RESIZE_ATTRIBUTES ") -> (Tensor out)",
     "Resizes the last dims to `size`, as PyTorch's `interpolate` does. Along a dim, `step` is `1 "
     "/ "
     "scale`, or `in / out` if the scale is absent or 0. \"nearest\" takes the pixel `floor(i * "
     "step)`, and \"nearest-exact\" `floor((i + 0.5) * step)`, both worked out in float32. "
     "\"linear\" and \"cubic\" read at `(i + 0.5) * step - 0.5`, or with `align_corners` at `i * "
     "(in - 1) / (out - 1)`, and repeat the edges. `antialias` widens their filter by `step`, and "
     "gives no weight to what lies outside.",
     infer<kFloats, describe_resize>,
     Samples{"x=[2,3,4,5] size=[8,7]; x=[2,3,4,5] size=[3,7] mode=cubic",
             "x=[8,64,28,28] size=[56,56] mode=linear"}},
    {kSince1_1, kConvolutions, kComposite,
     "grid_sample(Tensor x, Tensor grid, " PD_GRID_ATTRIBUTES ") -> (Tensor out)",
     "Reads NCHW or NCDHW images at the points of `grid`, by the mode \"bilinear\" or \"nearest\". "
     "The last dim of `grid` has a point's coordinates, the width's first. -1 and 1 are the "
     "image's edges, or with `align_corners` the centres of its outer pixels. What lies outside is "
     "\"zeros\", the \"border\" or a \"reflection\". A point that is not finite gives an "
     "unspecified value.",
     infer<kFloats, describe_grid_sample>,
     Samples{"x=[2,3,4,5] grid=[2,3,2,2]", "x=[8,32,56,56] grid=[8,56,56,2]"}},
    {kSince1_1, kTorchTraining, kComposite,
     "resize_grad(Tensor out_grad, " PD_RESIZE_ATTRIBUTES ") -> (Tensor x_grad)",
     "The gradient of `resize`. Here `size` has the last dims of `x`.",
     infer<kFloats, describe_resize_grad>,
     Samples{"out_grad=[2,3,8,7] size=[4,5]; out_grad=[2,3,3,7] size=[4,5] mode=cubic",
             "out_grad=[8,64,56,56] size=[28,28] mode=linear"}},
    {kSince1_1, kTorchTraining, kComposite,
     "grid_sample_grad(Tensor x, Tensor grid, Tensor out_grad, " PD_GRID_ATTRIBUTES
     ") -> (Tensor? x_grad, Tensor? grid_grad)",
     "The gradients of `grid_sample`.", infer<kFloats, describe_grid_sample_grad>,
     Samples{"x=[2,3,4,5] grid=[2,3,2,2] out_grad=[2,3,3,2]",
             "x=[8,32,56,56] grid=[8,56,56,2] out_grad=[8,32,56,56]"}},
};

#undef PD_GRID_ATTRIBUTES
#undef PD_RESIZE_ATTRIBUTES

}  // namespace

OpRows resize_ops() { return rows_of(kResizeOps); }

}  // namespace pdplug
