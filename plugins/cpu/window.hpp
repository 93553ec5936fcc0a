// The geometry of a window that slides over images, for convolution and pooling.
#ifndef PDPLUG_PLUGINS_CPU_WINDOW_HPP
#define PDPLUG_PLUGINS_CPU_WINDOW_HPP

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace pd::plugins::host {

// [begin, end), which is empty unless begin < end.
struct Interval {
  int64_t begin;
  int64_t end;
  int64_t size() const { return std::max<int64_t>(end - begin, 0); }
};

// One of the two directions.
struct WindowAxis {
  int64_t in, out, kernel, stride;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;

  int64_t position(int64_t output, int64_t tap) const {
    return output * stride + tap * dilation - before;
  }

  // Whether any window reaches outside the input.
  bool is_padded() const { return before > 0 || position(out - 1, kernel - 1) >= in; }

  // The outputs for which `tap` lies inside the input.
  Interval outputs_reached(int64_t tap) const {
    const int64_t first = position(0, tap);
    if (first >= in) return {0, 0};
    return {first < 0 ? (-first - 1) / stride + 1 : 0,
            std::min(out, (in - 1 - first) / stride + 1)};
  }

  // Applies the ops' attributes. `direction` is 0 for the height and 1 for the width.
  template <class Paddings>
  void pad(int direction, const Paddings& paddings, std::string_view algorithm) {
    if (algorithm == "SAME") {
      const int64_t total = std::max<int64_t>((out - 1) * stride + kernel - in, 0);
      dilation = 1;
      before = total / 2;
      after = total - before;
    } else if (algorithm != "VALID") {
      const bool per_side = paddings.size() == 4;
      before = paddings[per_side ? 2 * direction : direction];
      after = paddings[per_side ? 2 * direction + 1 : direction];
    }
  }
};

// Dense images, and a dense [out_channels, in_channels / groups, height, width] filter.
struct Convolution {
  int64_t batch, groups, in_channels, out_channels;
  WindowAxis height, width;
  bool channels_last;

  // Whether it is a plain matrix product for each image and group.
  bool is_pointwise() const {
    const auto plain = [](const WindowAxis& axis) {
      return axis.kernel == 1 && axis.stride == 1 && axis.before == 0 && axis.after == 0;
    };
    return plain(height) && plain(width);
  }
};

// Which of a convolution's three tensors is computed from the other two: the output itself, or the
// gradient of the input or the filter, for which the output's place holds its gradient.
enum class ConvolutionResult { input, filter, output };

}  // namespace pd::plugins::host

#endif
