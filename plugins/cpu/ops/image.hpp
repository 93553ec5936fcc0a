// The dims of a batch of images, in either channel order.
#ifndef PDPLUG_PLUGINS_CPU_OPS_IMAGE_HPP
#define PDPLUG_PLUGINS_CPU_OPS_IMAGE_HPP

#include <pdplug/error.hpp>
#include <pdplug/span.hpp>

#include <string_view>

namespace pd::plugins::host {

// Paddle also has names for the other ranks, and "AnyLayout".
inline bool is_channels_last(std::string_view data_format) {
  return !data_format.empty() && data_format.back() == 'C';
}

struct ImageDims {
  ImageDims(Shape shape, bool channels_last) {
    require(shape.size() == 4, "expected images of rank 4, but the shape is ", shape);
    batch = shape[0];
    channels = shape[channels_last ? 3 : 1];
    extent[0] = shape[channels_last ? 1 : 2];
    extent[1] = shape[channels_last ? 2 : 3];
  }
  int64_t batch, channels;
  int64_t extent[2];  // the height and the width
};

}  // namespace pd::plugins::host

#endif
