// Convolution and pooling: the ops that slide a window over an image.
#include "ops/builtin/window.hpp"

namespace pdplug {
namespace {

using Pair = std::array<int64_t, 2>;  // height and width
using ImageDims = std::array<int64_t, 4>;

Pair pair_of(const Attribute& attribute, int64_t least = 1) {
  const DimArray values = bounded_values(attribute, least);
  if (values.size() != 2) attribute.refuse("is ", values, "; expected a height and a width");
  return {values[0], values[1]};
}

// Returns the padding of both sides added together, for the height and for the width.
Pair total_padding(const Attribute& attribute) {
  const DimArray values = bounded_values(attribute, 0);
  if (values.size() == 2) return {2 * values[0], 2 * values[1]};
  if (values.size() != 4)
    attribute.refuse("is ", values, "; expected [height, width] or [top, bottom, left, right]");
  return {values[0] + values[1], values[2] + values[3]};
}

enum class Padding : uint8_t { kExplicit, kSame, kValid };

Padding padding_of(const Attribute& algorithm) {
  return static_cast<Padding>(algorithm.one_of({"EXPLICIT", "SAME", "VALID"}));
}

// An input that is a batch of images, in NCHW or NHWC format.
class Image {
 public:
  Image(Input x, bool channels_last) : x_(x.require_rank(4)), height_axis_(channels_last ? 1 : 2) {}
  Image(Input x, const Attribute& format) : Image(x, format.one_of({"NCHW", "NHWC"}) == 1) {}

  int64_t channels() const { return x_.dim(height_axis_ == 1 ? 3 : 1); }
  Pair size() const { return {x_.dim(height_axis_), x_.dim(height_axis_ + 1)}; }

  // Returns the shape of a batch with this one's length and format, and those channels and size.
  ImageDims resized(int64_t channels, Pair size) const {
    if (height_axis_ == 1) return {x_.dim(0), size[0], size[1], channels};
    return {x_.dim(0), channels, size[0], size[1]};
  }

  void check_has_pixels() const {
    if (size()[0] == 0 || size()[1] == 0) x_.refuse_shape(", whose height or width is 0");
  }

  // Returns how many windows fit down and across the image. `extent` is the number of pixels that a
  // window spans, dilation included.
  Pair window_counts(Pair extent, Pair strides, Pair padding, Padding algorithm,
                     bool round_up) const {
    Pair counts{};
    for (size_t d = 0; d < 2; ++d) {
      const int64_t length = size()[d];
      if (length > INT64_MAX / 2) x_.refuse_shape(", which is too large");
      if (length < 0 || extent[d] < 0) {
        counts[d] = -1;
      } else if (algorithm == Padding::kSame) {
        counts[d] = (length + strides[d] - 1) / strides[d];
      } else {
        const int64_t padded = length + (algorithm == Padding::kValid ? 0 : padding[d]);
        const int64_t last_start = padded - extent[d] + (round_up ? strides[d] - 1 : 0);
        if (last_start < 0)
          x_.refuse_shape("; even padded, it is smaller than the window, ", Dims(extent));
        counts[d] = last_start / strides[d] + 1;
      }
    }
    return counts;
  }

 private:
  Input x_;
  size_t height_axis_;
};

ImageDims convolved_dims(const OpArguments& op) {
  const Image image(op.input(0).require_dtype(op.dtypes()), op.attr(5));
  const Input filter = op.input(1).require_dtype_of(op.input(0)).require_rank(4);
  const Pair dilations = pair_of(op.attr(3));
  const Attribute groups = op.attr(4);
  groups.check_at_least(1);
  if (filter.dim(0) > 0 && filter.dim(0) % groups.integer() != 0)
    filter.refuse_shape(", whose first dim does not divide into ", groups.integer(), " 'groups'");
  if (image.channels() >= 0 &&
      (image.channels() % groups.integer() != 0 ||
       !may_be_equal(filter.dim(1), image.channels() / groups.integer()))) {
    filter.refuse_shape(", but 'input' has ", image.channels(), " channels and 'groups' is ",
                        groups.integer());
  }
  Pair extent{};
  for (size_t d = 0; d < 2; ++d) {
    const int64_t taps = filter.dim(2 + d);
    if (taps == 0 || taps > kLargestValue)
      filter.refuse_shape("; its height and width must be from 1 to ", kLargestValue);
    extent[d] = taps < 0 ? -1 : (taps - 1) * dilations[d] + 1;
  }
  return image.resized(filter.dim(0),
                       image.window_counts(extent, pair_of(op.attr(0)), total_padding(op.attr(1)),
                                           padding_of(op.attr(2)), false));
}

void describe_conv2d(const OpArguments& op) {
  op.describe(0, op.input(0), op.input(0).dtype(), convolved_dims(op));
}

void describe_conv2d_grad(const OpArguments& op) {
  op.input(2).require_dtype_of(op.input(0)).require_shape(convolved_dims(op));
  op.describe_like(0, op.input(0));
  op.describe_like(1, op.input(1));
}

// Both kinds of pooling have the kernel size, strides and paddings as their first attributes.
ImageDims pooled_dims(const OpArguments& op, const Image& image, Pair padding, Padding algorithm,
                      bool global, bool adaptive, bool round_up) {
  image.check_has_pixels();
  const Pair kernel = pair_of(op.attr(0));
  const Pair strides = pair_of(op.attr(1));
  if (global || adaptive) return image.resized(image.channels(), global ? Pair{1, 1} : kernel);
  return image.resized(image.channels(),
                       image.window_counts(kernel, strides, padding, algorithm, round_up));
}

ImageDims pool2d_dims(const OpArguments& op) {
  op.attr(6).one_of({"max", "avg"});
  return pooled_dims(op, Image(op.input(0).require_dtype(op.dtypes()), op.attr(5)),
                     total_padding(op.attr(2)), padding_of(op.attr(9)), op.attr(7).flag(),
                     op.attr(8).flag(), op.attr(3).flag());
}

void describe_pool2d(const OpArguments& op) {
  op.describe(0, op.input(0), op.input(0).dtype(), pool2d_dims(op));
}

void describe_pool2d_grad(const OpArguments& op) {
  const ImageDims dims = pool2d_dims(op);
  for (const size_t i : {1, 2}) op.input(i).require_dtype_of(op.input(0)).require_shape(dims);
  op.describe_like(0, op.input(0));
}

ImageDims indexed_pool_dims(const OpArguments& op) {
  const Image image(op.input(0).require_dtype(op.dtypes()), false);
  if (element_count(image.size()) - 1 > INT32_MAX)
    op.input(0).refuse_shape(", with more pixels than an int32 mask can index");
  pair_of(op.attr(2), 0);
  return pooled_dims(op, image, total_padding(op.attr(2)), Padding::kExplicit, op.attr(3).flag(),
                     op.attr(4).flag(), op.attr(5).flag());
}

void describe_indexed_pool(const OpArguments& op) {
  const ImageDims dims = indexed_pool_dims(op);
  op.describe(0, op.input(0), op.input(0).dtype(), dims);
  op.describe(1, op.input(0), PD_DTYPE_INT32, dims);
}

void describe_indexed_pool_grad(const OpArguments& op) {
  const ImageDims dims = indexed_pool_dims(op);
  op.input(1).require_dtype(PD_DTYPE_INT32).require_shape(dims);
  op.input(2).require_dtype_of(op.input(0)).require_shape(dims);
  op.describe_like(0, op.input(0));
}

#define PD_CONV_ATTRIBUTES                                                                  \
  "int[] strides = [1, 1], int[] paddings = [0, 0], str padding_algorithm = \"EXPLICIT\", " \
  "int[] dilations = [1, 1], int groups = 1, str data_format = \"NCHW\""
#define PD_POOL_ATTRIBUTES                                                           \
  "IntArray kernel_size, int64[] strides = [1, 1], int64[] paddings = [0, 0], "      \
  "bool ceil_mode = false, bool exclusive = true, str data_format = \"NCHW\", "      \
  "str pooling_type = \"max\", bool global_pooling = false, bool adaptive = false, " \
  "str padding_algorithm = \"EXPLICIT\""
#define PD_INDEXED_POOL_ATTRIBUTES                                       \
  "int[] kernel_size, int[] strides = [1, 1], int[] paddings = [0, 0], " \
  "bool global_pooling = false, bool adaptive = false, bool ceil_mode = false"

// Each output element of the timed convolution multiplies and adds 64 channels of 3 by 3.
constexpr double kTimedConvFlops = 2.0 * (8 * 64 * 28 * 28) * (64 * 3 * 3);

constexpr OpRow kWindowOps[] = {
    {kSince1_0, kConvolutions, kFused,
     "conv2d(Tensor input, Tensor filter, " PD_CONV_ATTRIBUTES ") -> (Tensor out)",
     "`input` is \"NCHW\" or \"NHWC\", and `filter` always [out channels, channels / groups, "
     "height, width]. `paddings` is [height, width] or [top, bottom, left, right]. The algorithm "
     "\"VALID\" pads nothing. \"SAME\" ignores dilations and pads to `ceil(size / stride)` "
     "outputs, "
     "with any odd row or column last.",
     infer<kFloats, describe_conv2d>,
     Samples{
         "input=[2,4,5,6] filter=[6,2,3,2] strides=[2,1] paddings=[1,0] dilations=[1,2] groups=2; "
         "input=[2,4,5,5] filter=[4,2,2,2] groups=2; "
         "input=[1,5,5,2] filter=[4,2,2,2] strides=[2,1] padding_algorithm=SAME data_format=NHWC",
         "input=[8,64,28,28] filter=[64,64,3,3] paddings=[1,1]", kTimedConvFlops}},
    {kSince1_0, kConvolutions, kFused, "pool2d(Tensor x, " PD_POOL_ATTRIBUTES ") -> (Tensor out)",
     "The \"max\" or \"avg\" of each window, padded as for `conv2d`. A NaN wins. An average "
     "divides "
     "by the count of the window's elements inside `x`, or without `exclusive`, inside `x` and its "
     "padding. "
     "`ceil_mode` rounds the count of windows up; one that "
     "lies wholly outside `x` has an unspecified value. With `adaptive`, `kernel_size` is the "
     "output's size, and window `i` runs from `floor(i * in / out)` to `ceil((i + 1) * in / out)`. "
     "`global_pooling` takes the whole image as one window. Those two ignore strides and paddings.",
     infer<kFloats, describe_pool2d>,
     Samples{"x=[2,4,5,6] kernel_size=[3,2] strides=[2,1] paddings=[1,0] pooling_type=avg; "
             "x=[2,4,5,5] kernel_size=[2,2]; "
             "x=[2,4,5,5] kernel_size=[2,2] exclusive=false data_format=NHWC pooling_type=avg "
             "padding_algorithm=SAME",
             "x=[8,64,56,56] kernel_size=[3,3] strides=[2,2] paddings=[1,1]"}},
    {kSince1_0, kConvolutions, kFused,
     "max_pool2d_with_index(Tensor x, " PD_INDEXED_POOL_ATTRIBUTES ") -> (Tensor out, Tensor mask)",
     "As `pool2d`, for NCHW. `mask` is int32: `row * width + column` of the first greatest "
     "element, or of a NaN, or -1 for a window outside `x`.",
     infer<kFloats, describe_indexed_pool>,
     Samples{"x=[2,4,5,5] kernel_size=[2,2]",
             "x=[8,64,56,56] kernel_size=[3,3] strides=[2,2] paddings=[1,1]"}},
    {kSince1_0, kTorchTraining, kFused,
     "conv2d_grad(Tensor input, Tensor filter, Tensor out_grad, " PD_CONV_ATTRIBUTES
     ") -> (Tensor? input_grad, Tensor? filter_grad)",
     "The gradients of `conv2d`.", infer<kFloats, describe_conv2d_grad>,
     Samples{"input=[2,4,5,5] filter=[4,2,2,2] out_grad=[2,4,4,4] groups=2",
             "input=[8,64,28,28] filter=[64,64,3,3] out_grad=[8,64,28,28] paddings=[1,1]",
             2 * kTimedConvFlops}},
    {kSince1_0, kTorchTraining, kFused,
     "pool2d_grad(Tensor x, Tensor out, Tensor out_grad, " PD_POOL_ATTRIBUTES
     ") -> (Tensor x_grad)",
     "The gradient of `pool2d`. For \"max\" it goes to each window's first greatest element.",
     infer<kFloats, describe_pool2d_grad>,
     Samples{
         "x=[2,4,5,5] out=[2,4,4,4] out_grad=[2,4,4,4] kernel_size=[2,2]; "
         "x=[2,4,5,5] out=[2,4,4,4] out_grad=[2,4,4,4] kernel_size=[2,2] pooling_type=avg",
         "x=[8,64,56,56] out=[8,64,28,28] out_grad=[8,64,28,28] kernel_size=[3,3] strides=[2,2] "
         "paddings=[1,1] pooling_type=avg"}},
    {kSince1_0, kTorchTraining, kFused,
     "max_pool2d_with_index_grad(Tensor x, Tensor mask, Tensor "
     "out_grad, " PD_INDEXED_POOL_ATTRIBUTES ") -> (Tensor x_grad)",
     "Adds each element of `out_grad` where `mask` says. The data of `x` is not read.",
     infer<kFloats, describe_indexed_pool_grad>,
     Samples{"x=[2,4,5,5] mask=int32[2,4,4,4]<25 out_grad=[2,4,4,4] kernel_size=[2,2]",
             "x=[8,64,56,56] mask=int32[8,64,28,28]<3136 out_grad=[8,64,28,28] kernel_size=[3,3] "
             "strides=[2,2] paddings=[1,1]"}},
};

#undef PD_INDEXED_POOL_ATTRIBUTES
#undef PD_POOL_ATTRIBUTES
#undef PD_CONV_ATTRIBUTES

}  // namespace

OpRows window_ops() { return rows_of(kWindowOps); }

}  // namespace pdplug
