// Convolution and pooling in one to three dims, by PyTorch's rules; and unfold and fold.
#include "ops/builtin/window.hpp"

namespace pdplug {
namespace {

// Checks a tensor of [batch, channels, spatial dims...], and returns its count of spatial dims.
size_t spatial_rank(Input x) {
  check_spatial_dims(x.require_rank(3, 5), 2);
  return x.rank() - 2;
}

// Reads a list that has a value for each spatial dim, or one for them all.
DimArray per_dim(const Attribute& attribute, size_t count, int64_t least) {
  DimArray values = bounded_values(attribute, least);
  if (values.size() != 1 && values.size() != count)
    attribute.refuse("is ", values, "; expected one value, or one for each of ", count, " dims");
  while (values.size() < count) values.push_back(values[0]);
  return values;
}

// The number of elements from a window's first to its last.
int64_t extent_of(int64_t taps, int64_t dilation) { return (taps - 1) * dilation + 1; }

// Returns the number of output channels.
int64_t convolved_channels(Input input, Input filter, const Attribute& groups, bool transposed) {
  groups.check_at_least(1);
  const int64_t count = groups.integer();
  if (filter.dim(0) > 0 && filter.dim(0) % count != 0)
    filter.refuse_shape(", whose first dim does not divide into ", count, " 'groups'");
  if (filter.dim(1) > kLargestValue) filter.refuse_shape(", which has too many channels");
  const int64_t all_groups = filter.dim(1) < 0 ? -1 : filter.dim(1) * count;
  if (!may_be_equal(input.dim(1), transposed ? filter.dim(0) : all_groups))
    filter.refuse_shape(", but 'input' has ", input.dim(1), " channels and 'groups' is ", count);
  return transposed ? all_groups : filter.dim(0);
}

DimArray convolution_dims(const OpArguments& op) {
  const Input input = op.input(0).require_dtype(op.dtypes());
  const size_t rank = spatial_rank(input);
  const Input filter = op.input(1).require_dtype_of(input).require_rank(input.rank());
  check_spatial_dims(filter, 2);
  const DimArray strides = per_dim(op.attr(0), rank, 1), paddings = per_dim(op.attr(1), rank, 0);
  const DimArray dilations = per_dim(op.attr(2), rank, 1), extra = per_dim(op.attr(5), rank, 0);
  const bool transposed = op.attr(4).flag();
  DimArray dims = concat_dims(input.dims());
  dims[1] = convolved_channels(input, filter, op.attr(3), transposed);
  for (size_t d = 0; d < rank; ++d) {
    int64_t& length = dims[2 + d];
    const int64_t extent = extent_of(filter.dim(2 + d), dilations[d]);
    if (length < 0 || filter.dim(2 + d) < 0) {
      length = -1;
    } else if (transposed) {
      length = (length - 1) * strides[d] - 2 * paddings[d] + extent + extra[d];
      if (length < 1) op.attr(1).refuse("is ", paddings, ", which leaves no result");
    } else {
      const int64_t last_start = length + 2 * paddings[d] - extent;
      if (last_start < 0) input.refuse_shape("; even padded, it is smaller than 'filter'");
      length = last_start / strides[d] + 1;
    }
  }
  return dims;
}

void describe_convolution(const OpArguments& op) {
  const DimArray dims = convolution_dims(op);
  op.input(2).require_dtype_of(op.input(0)).require_shape({dims.data() + 1, 1});
  op.describe(0, op.input(0).dtype(), dims);
}

void describe_convolution_grad(const OpArguments& op) {
  const DimArray dims = convolution_dims(op);
  op.input(2).require_dtype_of(op.input(0)).require_shape(dims);
  for (const size_t i : {0, 1}) op.describe_like(i, op.input(i));
  op.describe(2, op.input(0).dtype(), {dims.data() + 1, 1});
}

// Each window has an element of `x` in it, which the checks of `paddings` ensure.
DimArray spatial_pool_dims(const OpArguments& op, bool has_dilations) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  const size_t rank = spatial_rank(x);
  const DimArray kernel = per_dim(op.attr(0), rank, 1), strides = per_dim(op.attr(1), rank, 1);
  const DimArray paddings = per_dim(op.attr(2), rank, 0);
  const DimArray dilations = has_dilations ? per_dim(op.attr(5), rank, 1) : DimArray();
  if (op.attr(4).flag()) return concat_dims({x.dims().data(), 2}, kernel);
  DimArray dims = concat_dims(x.dims());
  for (size_t d = 0; d < rank; ++d) {
    if (2 * paddings[d] > kernel[d])
      op.attr(2).refuse("is ", paddings, ", which is more than half of 'kernel_size', ", kernel);
    const int64_t length = x.dim(2 + d), dilation = has_dilations ? dilations[d] : 1;
    if (length < 0) continue;
    if (paddings[d] > 0 && dilation > length)
      op.attr(5).refuse("is ", dilations, ", so a window could step over all of 'x'");
    const int64_t last_start = length + 2 * paddings[d] - extent_of(kernel[d], dilation) +
                               (op.attr(3).flag() ? strides[d] - 1 : 0);
    if (last_start < 0) x.refuse_shape("; even padded, it is smaller than the window");
    dims[2 + d] = std::min(last_start, length + paddings[d] - 1) / strides[d] + 1;
  }
  return dims;
}

void describe_max_pool(const OpArguments& op) {
  const DimArray dims = spatial_pool_dims(op, true);
  op.describe(0, op.input(0).dtype(), dims);
  op.describe(1, PD_DTYPE_INT64, dims);
}

void describe_max_pool_grad(const OpArguments& op) {
  const DimArray dims = spatial_pool_dims(op, true);
  op.input(1).require_dtype(PD_DTYPE_INT64).require_shape(dims);
  op.input(2).require_dtype_of(op.input(0)).require_shape(dims);
  op.describe_like(0, op.input(0));
}

void describe_avg_pool(const OpArguments& op) {
  op.describe(0, op.input(0).dtype(), spatial_pool_dims(op, false));
}

void describe_avg_pool_grad(const OpArguments& op) {
  op.input(1).require_dtype_of(op.input(0)).require_shape(spatial_pool_dims(op, false));
  op.describe_like(0, op.input(0));
}

DimArray counted_values(const Attribute& attribute, size_t count, int64_t least) {
  const DimArray values = bounded_values(attribute, least);
  if (values.size() != count) attribute.refuse("is ", values, "; expected ", count, " values");
  return values;
}

// Returns the number of elements in a window, and of windows in an image of that size. The kernel
// sizes are the attribute `first`, and the strides, paddings and dilations follow.
std::array<int64_t, 2> columns_of(const OpArguments& op, size_t first, Dims size) {
  const DimArray kernel = counted_values(op.attr(first), 2, 1);
  const DimArray strides = counted_values(op.attr(first + 1), 2, 1);
  const DimArray paddings = counted_values(op.attr(first + 2), 4, 0);
  const DimArray dilations = counted_values(op.attr(first + 3), 2, 1);
  std::array<int64_t, 2> counts{-1, -1};
  for (size_t d = 0; d < 2; ++d) {
    if (size[d] < 0) continue;
    const int64_t last_start =
        size[d] + paddings[d] + paddings[2 + d] - extent_of(kernel[d], dilations[d]);
    if (last_start < 0)
      op.attr(first).refuse("is ", kernel, ", but even padded, an image of ", size, " is smaller");
    counts[d] = last_start / strides[d] + 1;
  }
  return {kernel[0] * kernel[1], element_count(counts)};
}

void describe_unfold(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes()).require_rank(4);
  check_spatial_dims(x, 2);
  const auto [taps, windows] = columns_of(op, 0, dims_from(x.dims(), 2));
  op.describe(0, x.dtype(),
              std::array{x.dim(0), element_count(std::array{x.dim(1), taps}), windows});
}

void describe_fold(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes()).require_rank(3);
  const DimArray size = counted_values(op.attr(0), 2, 1);
  const auto [taps, windows] = columns_of(op, 1, size);
  if ((x.dim(1) > 0 && x.dim(1) % taps != 0) || !may_be_equal(x.dim(2), windows))
    x.refuse_shape("; expected [batch, channels * ", taps, ", ", windows, "]");
  op.describe(0, x.dtype(),
              std::array{x.dim(0), x.dim(1) < 0 ? -1 : x.dim(1) / taps, size[0], size[1]});
}

#define PD_CONVOLUTION_ATTRIBUTES                                                      \
  "int[] strides = [1], int[] paddings = [0], int[] dilations = [1], int groups = 1, " \
  "bool transposed = false, int[] output_paddings = [0]"
#define PD_WINDOW_ATTRIBUTES                                                               \
  "int[] kernel_size, int[] strides = [1], int[] paddings = [0], bool ceil_mode = false, " \
  "bool adaptive = false"
#define PD_MAX_ATTRIBUTES PD_WINDOW_ATTRIBUTES ", int[] dilations = [1]"
#define PD_AVERAGE_ATTRIBUTES PD_WINDOW_ATTRIBUTES ", bool exclusive = true, int64 divisor = 0"
#define PD_COLUMN_ATTRIBUTES                                                    \
  "int[] kernel_sizes, int[] strides = [1, 1], int[] paddings = [0, 0, 0, 0], " \
  "int[] dilations = [1, 1]"

// Each output element of the timed convolution multiplies and adds 32 channels of 3 by 3 by 3.
constexpr double kTimedFlops = 2.0 * (2 * 32 * 8 * 28 * 28) * (32 * 3 * 3 * 3);

constexpr OpRow kSpatialOps[] = {
    {kSince1_1, kConvolutions, kComposite,
     "convolution(Tensor input, Tensor filter, Tensor? bias, " PD_CONVOLUTION_ATTRIBUTES
     ") -> (Tensor out)",
     "`conv2d` in one to three dims, with a bias. `input` is [batch, channels, spatial dims...]. A "
     "list has a value for each spatial dim, or one for them all. If `transposed`, the result is "
     "the gradient of a convolution's input, whose dims are longer than the least that fit by "
     "`output_paddings`, and `filter` is [channels, out channels / groups, ...].",
     infer<kFloats, describe_convolution>,
     Samples{"input=[2,4,7] filter=[6,2,3] bias=[6] strides=[2] paddings=[1] groups=2; "
             "input=[1,2,3,3,3] filter=[2,3,2,2,2] strides=[2,1,1] transposed=true",
             "input=[2,32,8,28,28] filter=[32,32,3,3,3] bias=[32] paddings=[1]", kTimedFlops}},
    {kSince1_1, kConvolutions, kComposite,
     "max_pool(Tensor x, " PD_MAX_ATTRIBUTES ") -> (Tensor out, Tensor indices)",
     "`max_pool2d_with_index` in one to three dims, with dilations, and with lists as for "
     "`convolution`. `indices` is int64, and counts through the spatial dims. A padding is at most "
     "half of the kernel size. `ceil_mode` adds no window that starts after the end of `x`.",
     infer<kNumbers, describe_max_pool>,
     Samples{"x=[2,3,5,6] kernel_size=[2]; x=[1,2,4,5,6] kernel_size=[2] dilations=[2]",
             "x=[2,32,16,56,56] kernel_size=[3] strides=[2] paddings=[1]"}},
    {kSince1_1, kConvolutions, kComposite,
     "avg_pool(Tensor x, " PD_AVERAGE_ATTRIBUTES ") -> (Tensor out)",
     "The average of `pool2d`, over the windows of `max_pool`. Unless `divisor` is 0, each sum is "
     "divided by that instead.",
     infer<kFloats, describe_avg_pool>,
     Samples{"x=[2,3,5,6] kernel_size=[2]; x=[1,2,4,5,6] kernel_size=[2] divisor=3",
             "x=[2,32,16,56,56] kernel_size=[3] strides=[2] paddings=[1]"}},
    {kSince1_1, kConvolutions, kComposite,
     "unfold(Tensor x, " PD_COLUMN_ATTRIBUTES ") -> (Tensor out)",
     "Makes a column of each window of the NCHW images, so the result is [batch, channels * kernel "
     "height * kernel width, windows]. `paddings` is [top, left, bottom, right].",
     infer<kFloats, describe_unfold>,
     Samples{"x=[2,3,4,5] kernel_sizes=[2,3] paddings=[1,0,1,0]",
             "x=[8,64,28,28] kernel_sizes=[3,3] paddings=[1,1,1,1]"}},
    {kSince1_1, kConvolutions, kComposite,
     "fold(Tensor x, int[] output_sizes, " PD_COLUMN_ATTRIBUTES ") -> (Tensor out)",
     "Adds each column to its window, in images of `output_sizes`. It is the gradient of `unfold`.",
     infer<kFloats, describe_fold>,
     Samples{"x=[2,12,9] output_sizes=[4,5] kernel_sizes=[2,3]",
             "x=[8,576,784] output_sizes=[28,28] kernel_sizes=[3,3] paddings=[1,1,1,1]"}},
    {kSince1_1, kTorchTraining, kComposite,
     "convolution_grad(Tensor input, Tensor filter, Tensor out_grad, " PD_CONVOLUTION_ATTRIBUTES
     ") -> (Tensor? input_grad, Tensor? filter_grad, Tensor? bias_grad)",
     "The gradients of `convolution`.", infer<kFloats, describe_convolution_grad>,
     Samples{"input=[2,4,7] filter=[6,2,3] out_grad=[2,6,5] groups=2",
             "input=[2,32,8,28,28] filter=[32,32,3,3,3] out_grad=[2,32,8,28,28] paddings=[1]",
             2 * kTimedFlops}},
    {kSince1_1, kTorchTraining, kComposite,
     "max_pool_grad(Tensor x, Tensor indices, Tensor out_grad, " PD_MAX_ATTRIBUTES
     ") -> (Tensor x_grad)",
     "Adds each element of `out_grad` where `indices` says. The data of `x` is not read.",
     infer<kFloats, describe_max_pool_grad>,
     Samples{"x=[2,3,5] indices=int64[2,3,4]<5 out_grad=[2,3,4] kernel_size=[2]",
             "x=[2,32,16,56,56] indices=int64[2,32,8,28,28]<50176 out_grad=[2,32,8,28,28] "
             "kernel_size=[3] strides=[2] paddings=[1]"}},
    {kSince1_1, kTorchTraining, kComposite,
     "avg_pool_grad(Tensor x, Tensor out_grad, " PD_AVERAGE_ATTRIBUTES ") -> (Tensor x_grad)",
     "The gradient of `avg_pool`. The data of `x` is not read.",
     infer<kFloats, describe_avg_pool_grad>,
     Samples{"x=[2,3,5] out_grad=[2,3,4] kernel_size=[2]",
             "x=[2,32,16,56,56] out_grad=[2,32,8,28,28] kernel_size=[3] strides=[2] paddings=[1]"}},
};

#undef PD_COLUMN_ATTRIBUTES
#undef PD_AVERAGE_ATTRIBUTES
#undef PD_MAX_ATTRIBUTES
#undef PD_WINDOW_ATTRIBUTES
#undef PD_CONVOLUTION_ATTRIBUTES

}  // namespace

OpRows spatial_ops() { return rows_of(kSpatialOps); }

}  // namespace pdplug
