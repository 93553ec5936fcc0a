// The windows that convolution and pooling slide over images.
#ifndef PDPLUG_PLUGINS_COMPOSITE_WINDOWS_HPP
#define PDPLUG_PLUGINS_COMPOSITE_WINDOWS_HPP

#include <algorithm>
#include <string_view>

#include "composite/value.hpp"

namespace pd::composite {

// Where windows overlap, their copies take more memory than the image. So the work is done in
// blocks, each of which copies about this many elements.
inline constexpr int64_t kWindowBlockElements = int64_t{1} << 21U;

// `count` windows of `kernel` taps each, along a dim of `length`.
struct Slide {
  int64_t length, count, kernel;
  int64_t stride = 1, dilation = 1;
  int64_t before = 0, after = 0;  // the padding

  int64_t extent() const { return (kernel - 1) * dilation + 1; }
  // From the first window's first tap to the last window's last.
  int64_t reach() const { return (count - 1) * stride + extent(); }
  bool stays_inside() const { return before == 0 && reach() <= length; }

  // Sets the padding from the attributes of conv2d or pool2d. `d` is 0 for the height.
  template <class T>
  void pad(size_t d, Span<T> paddings, std::string_view algorithm) {
    if (algorithm == "SAME") {
      dilation = 1;
      const int64_t total = std::max<int64_t>(reach() - length, 0);
      before = total / 2;
      after = total - before;
    } else if (algorithm != "VALID") {
      before = paddings[paddings.size() == 2 ? d : 2 * d];
      after = paddings[paddings.size() == 2 ? d : 2 * d + 1];
    }
  }
};

// The value for spatial dim `d`, from a list that may have one value for all the dims.
inline int64_t for_dim(Span<int32_t> values, size_t d) {
  return values[values.size() == 1 ? 0 : d];
}

// A view with the channels in dim 1, for a format such as "NCHW" or "NDHWC". An absent Value stays
// absent.
inline Value channels_first(const Value& x, std::string_view data_format) {
  return x && !data_format.empty() && data_format.back() == 'C' ? x.move_axis(-1, 1) : x;
}

// A view of a batch of rows as images of one row. Anything else stays as it is.
inline Value rows_as_images(const Value& x) { return x && x.rank() == 3 ? x.unsqueeze(2) : x; }

}  // namespace pd::composite

#endif
