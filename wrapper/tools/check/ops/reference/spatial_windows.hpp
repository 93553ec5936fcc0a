// The windows of convolution and pooling in one to three dims.
#pragma once

#include "ops/call.hpp"

namespace check::ops {

// Returns the value for spatial dim `d`, from a list that may have one value for all the dims.
inline int64_t for_dim(const Call& call, const char* name, size_t d) {
  const Shape values = call.integers(name);
  return values[values.size() == 1 ? 0 : d];
}

// Where a window's taps lie along one dim, in order. Some may be in the padding.
using TapPositions = std::vector<int64_t>;

inline TapPositions taps_from(int64_t start, int64_t number, int64_t dilation) {
  TapPositions taps(number);
  for (int64_t k = 0; k < number; ++k) taps[k] = start + k * dilation;
  return taps;
}

// The windows over one channel of an image.
struct Windows {
  Shape counts;
  std::vector<Indices> pixels{{0}};  // for each window, the pixel of each tap, or -1 for padding

  // Adds a last dim of that size, with those windows along it.
  void add_dim(int64_t size, const std::vector<TapPositions>& along) {
    counts.push_back(static_cast<int64_t>(along.size()));
    std::vector<Indices> grown;
    for (const Indices& window : pixels) {
      for (const TapPositions& taps : along) {
        Indices& covered = grown.emplace_back();
        for (const int64_t pixel : window) {
          for (const int64_t at : taps)
            covered.push_back(pixel < 0 || at < 0 || at >= size ? -1 : pixel * size + at);
        }
      }
    }
    pixels = std::move(grown);
  }

  void add_dim(int64_t size, int64_t number, int64_t kernel, int64_t stride, int64_t padding,
               int64_t dilation) {
    std::vector<TapPositions> along(number);
    for (int64_t i = 0; i < number; ++i)
      along[i] = taps_from(i * stride - padding, kernel, dilation);
    add_dim(size, along);
  }

  Shape batch_shape(int64_t batch, int64_t channels) const {
    Shape shape = counts;
    shape.insert(shape.begin(), {batch, channels});
    return shape;
  }
};

}  // namespace check::ops
