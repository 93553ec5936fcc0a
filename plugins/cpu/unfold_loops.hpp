// The loop that unfolds a convolution's windows for its matrix product, compiled once per SIMD
// target.
#ifndef PDPLUG_PLUGINS_CPU_UNFOLD_LOOPS_HPP
#define PDPLUG_PLUGINS_CPU_UNFOLD_LOOPS_HPP

#include <tuple>
#include <vector>

#include "cpu/gemm_loops.hpp"
#include "cpu/window.hpp"

namespace pd::plugins::host {

// The matrix windows[tap, pixel] of one image and group. A tap is one element of a filter: an input
// channel, and a place in the window. The matrix holds the input element that the tap covers for
// each output pixel, or zero where it covers padding.
struct WindowMatrix {
  explicit WindowMatrix(const Convolution& shape)
      : h(shape.height), w(shape.width), channels(shape.in_channels / shape.groups) {
    for (int64_t ky = 0; ky < h.kernel; ++ky) rows_reached.push_back(h.outputs_reached(ky));
    for (int64_t kx = 0; kx < w.kernel; ++kx) cols_reached.push_back(w.outputs_reached(kx));
  }

  WindowAxis h, w;
  int64_t channels;
  // For each place in the window, the outputs for which it lies inside the input.
  std::vector<Interval> rows_reached, cols_reached;
};

// Writes a block of the matrix, from the dense planes of an image. It pads the last vector of each
// row with zeros, as a panel needs.
template <class T>
using UnfoldLoop = void (*)(DenseRows<T> to, const WindowMatrix& windows, const T* planes,
                            Interval taps, Interval pixels);

using UnfoldTable = std::tuple<UnfoldLoop<float>, UnfoldLoop<double>>;

const UnfoldTable& unfold_loops(Target target);

}  // namespace pd::plugins::host

#endif
