// The geometry that convolution and pooling share.
#pragma once

#include <algorithm>

#include "ops/call.hpp"

namespace check::ops {

// A batch of images, whichever the order of its dims.
struct Images {
  bool channels_last;
  int64_t batch, channels, height, width;

  static Images of(const Shape& s, const std::string& data_format) {
    if (data_format == "NHWC") return {true, s[0], s[3], s[1], s[2]};
    return {false, s[0], s[1], s[2], s[3]};
  }

  Shape ordered(int64_t n, int64_t c, int64_t h, int64_t w) const {
    return channels_last ? Shape{n, h, w, c} : Shape{n, c, h, w};
  }
  Shape shape() const { return ordered(batch, channels, height, width); }

  struct Place {
    int64_t n, c, h, w;
  };
  Place place(int64_t index) const {
    const Images at = of(coordinates(index, shape()), channels_last ? "NHWC" : "NCHW");
    return {at.batch, at.channels, at.height, at.width};
  }
  int64_t index(int64_t n, int64_t c, int64_t h, int64_t w) const {
    if (channels_last) return ((n * height + h) * width + w) * channels + c;
    return ((n * channels + c) * height + h) * width + w;
  }
};

// A window sliding along one axis, with padding before and after it.
struct SlidingWindow {
  int64_t size, kernel, stride, dilation;
  int64_t before = 0, after = 0;

  // `axis` is 0 for the height and 1 for the width.
  SlidingWindow(const Call& call, int axis, int64_t size, int64_t kernel, int64_t dilation,
                const std::string& padding_algorithm)
      : size(size), kernel(kernel), stride(call.integers("strides")[axis]), dilation(dilation) {
    if (padding_algorithm == "SAME") {
      this->dilation = 1;
      const int64_t windows = (size + stride - 1) / stride;
      const int64_t total = std::max<int64_t>((windows - 1) * stride + kernel - size, 0);
      before = total / 2;
      after = total - before;
    } else if (padding_algorithm != "VALID") {
      const Shape paddings = call.integers("paddings");
      before = paddings[paddings.size() == 2 ? axis : 2 * axis];
      after = paddings[paddings.size() == 2 ? axis : 2 * axis + 1];
    }
  }

  int64_t windows(bool ceil_mode = false) const {
    const int64_t last_start = before + size + after - (dilation * (kernel - 1) + 1);
    return (last_start + (ceil_mode ? stride - 1 : 0)) / stride + 1;
  }
  // Returns the position of a window's k-th element, which may be in the padding.
  int64_t at(int64_t window, int64_t k) const { return window * stride - before + k * dilation; }
};

}  // namespace check::ops
