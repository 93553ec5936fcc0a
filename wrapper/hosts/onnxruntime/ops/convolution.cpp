// Conv, ConvTranspose and Col2Im.
#include "ops/table.hpp"
#include "ops/windows.hpp"

namespace pd::onnx {
namespace {

Results conv(const Operands& in) {
  const Node& node = in.node;
  const Value input = in[0], filter = in[1];
  Windows windows = Windows::over(node, input, kernel_of_filter(node, filter));
  // `convolution` pads both ends alike, so what one end has more is added beforehand.
  Dims shared(windows.rank());
  for (size_t d = 0; d < windows.rank(); ++d) {
    shared[d] = std::min(windows.before[d], windows.after[d]);
    windows.before[d] -= shared[d];
    windows.after[d] -= shared[d];
  }
  return {call("convolution", {pad_images(input, windows.before, windows.after), filter, in[2]},
               {{"strides", Shape(windows.strides)},
                {"paddings", Shape(shared)},
                {"dilations", Shape(windows.dilations)},
                {"groups", node.integer("group", 1)}})};
}

// Here a padding removes elements from the result. `convolution` removes as many from each end, so
// its result is lengthened or cropped to make up the difference.
Results conv_transpose(const Operands& in) {
  const Node& node = in.node;
  Windows windows(node, spatial_dims(in[0]), kernel_of_filter(node, in[1]));
  const size_t rank = windows.rank();
  const bool is_same_size = pads_to_same_size(node), is_given = node.has("output_shape");
  Dims size = window_attribute(node, "output_shape", rank, 1);
  Dims extra = window_attribute(node, "output_padding", rank, 0);
  for (size_t d = 0; d < rank; ++d) {
    const int64_t reach = (windows.image[d] - 1) * windows.strides[d] + windows.extent(d);
    const int64_t unpadded = reach + extra[d];
    if (is_given || is_same_size) {
      if (!is_given) size[d] = std::min(windows.image[d] * windows.strides[d], unpadded);
      windows.before[d] = padding_before(node, std::max<int64_t>(unpadded - size[d], 0));
    } else {
      size[d] = unpadded - windows.before[d] - windows.after[d];
      require(size[d] > 0, "the pads leave no result for the input ", in[0].shape());
    }
    extra[d] = std::max<int64_t>(size[d] - (reach - 2 * windows.before[d]), 0);
  }
  const Value result = call("convolution", {in[0], in[1], in[2]},
                            {{"strides", Shape(windows.strides)},
                             {"paddings", Shape(windows.before)},
                             {"dilations", Shape(windows.dilations)},
                             {"groups", node.integer("group", 1)},
                             {"transposed", true},
                             {"output_paddings", Shape(extra)}});
  return {crop_images(result, size)};
}

const char* check_conv(const Node& node) { return check_convolution(node, 1); }

const char* check_conv_transpose(const Node& node) {
  const std::optional<Dims>& shape = node.input(0).shape;
  if (node.has("output_shape") &&
      (!shape || node.integers("output_shape").size() + 2 != shape->size()))
    return "output_shape is not known to list the spatial dims alone";
  return check_spatial_rank(node);
}

Results col2im(const Operands& in) {
  const Windows windows(in.node, in.integers(1), in.integers(2));
  const Dims paddings = window_attribute(in.node, "pads", 4, 0);
  return {call("fold", {in[0]},
               {{"output_sizes", Shape(windows.image)},
                {"kernel_sizes", Shape(windows.kernel)},
                {"strides", Shape(windows.strides)},
                {"paddings", Shape(paddings)},
                {"dilations", Shape(windows.dilations)}})};
}

const char* check_col2im(const Node& node) {
  const bool is_2d = node.input(1).shape == Dims{2} || node.input(2).shape == Dims{2};
  return is_2d ? nullptr : "its images are not known to have two dims";
}

}  // namespace

void add_convolution_rows(Table& table) {
  table.add("Conv", 1, conv).dtypes(kFloats).only_if(check_conv);
  table.add("ConvTranspose", 1, conv_transpose).dtypes(kFloats).only_if(check_conv_transpose);
  table.add("Col2Im", 18, col2im).dtypes(kFloats).reads_on_host({1, 2}).only_if(check_col2im);
}

}  // namespace pd::onnx
