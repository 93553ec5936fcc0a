// The attributes with which ONNX's convolutions and pools slide a window over an image.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_OPS_WINDOWS_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_OPS_WINDOWS_HPP

#include "graph/node.hpp"

namespace pd::onnx {

// Reads a list of `count` values, each from `least` up. If it is absent, they are all `least`.
Dims window_attribute(const Node& node, std::string_view name, size_t count, int64_t least);

// The dims after the batch and the channels. It fails unless there are one to three.
Dims spatial_dims(const Value& x);

// The check for a row whose first input goes to `spatial_dims`.
const char* check_spatial_rank(const Node& node);

// Declines an `auto_pad` that could need a padding below -1. ONNX Runtime then skips elements at
// the start of the image, and other runtimes do not. A dim of `kernel` may be missing or unknown.
const char* check_auto_pad(const Node& node, Shape kernel);

// The spatial dims of a convolution's filter. It fails if `kernel_shape` has others.
Dims kernel_of_filter(const Node& node, const Value& filter);

// The check for a convolution, whose first input has the images.
const char* check_convolution(const Node& node, size_t filter_input);

// Each list has a value for each spatial dim.
struct Windows {
  // Reads `strides`, `dilations` and `pads`, and leaves `counts` empty.
  Windows(const Node& node, Dims image_dims, Dims kernel_dims);
  // The windows over the images `x`. This also applies `auto_pad` and `ceil_mode`.
  static Windows over(const Node& node, const Value& x, Dims kernel_dims);

  size_t rank() const { return image.size(); }
  // The number of elements from a window's first to its last.
  int64_t extent(size_t d) const { return (kernel[d] - 1) * dilations[d] + 1; }
  bool is_dilated() const { return dilations != Dims(rank(), 1); }
  // The padding after the image that the windows reach. With `ceil_mode` it can exceed `after`.
  Dims reached_after() const;

  Dims image, kernel, strides, dilations;
  Dims before, after;      // the padding
  Dims counts;             // of windows
  bool ceil_mode = false;  // whether any of the counts is rounded up
};

// Whether the node's `auto_pad` is one of the two that keep the size of an image.
bool pads_to_same_size(const Node& node);

// Shares out a padding as `auto_pad` says, and returns the part that comes before the image.
int64_t padding_before(const Node& node, int64_t total);

// Adds elements around the last dims of `x`, as `pad_nd` does. It copies only if it must.
Value pad_images(const Value& x, Shape before, Shape after, composite::Number value = 0,
                 const char* mode = "constant");

// The same for a value that only the device knows, which must have rank 0.
Value pad_with_tensor(const Value& x, Shape before, Shape after, const Value& value);

// A view of the first elements in each of the last dims of `x`.
Value crop_images(Value x, Shape size);

}  // namespace pd::onnx

#endif
