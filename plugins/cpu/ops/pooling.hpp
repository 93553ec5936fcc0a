// Which input elements each output of a pooling covers, in an order that vectorises.
#ifndef PDPLUG_PLUGINS_CPU_OPS_POOLING_HPP
#define PDPLUG_PLUGINS_CPU_OPS_POOLING_HPP

#include <algorithm>
#include <vector>

#include "cpu/window.hpp"

namespace pd::plugins::host {

// The tensors are [planes, height, width, depth]: the channels count as planes or as depth.
struct Pooling {
  int64_t planes, depth;
  WindowAxis height, width;
  bool adaptive;
  bool exclusive;  // whether an average leaves the padding out

  int64_t in_row() const { return width.in * depth; }
  int64_t out_row() const { return width.out * depth; }
  int64_t in_plane() const { return height.in * in_row(); }

  // The part of an output's window that is inside the input.
  Interval window(const WindowAxis& axis, int64_t index) const {
    if (adaptive) return {index * axis.in / axis.out, ((index + 1) * axis.in - 1) / axis.out + 1};
    const int64_t start = axis.position(index, 0);
    return {std::max<int64_t>(start, 0), std::min(start + axis.kernel, axis.in)};
  }

  // At most how many outputs cover one input, in this direction.
  int64_t most_covering(const WindowAxis& axis) const {
    return std::min(axis.out, adaptive ? axis.out / axis.in + 2 : axis.kernel / axis.stride + 1);
  }

  // This direction's factor of the count that an average divides by.
  double divisor(const WindowAxis& axis, int64_t index) const {
    const int64_t count =
        adaptive || exclusive
            ? window(axis, index).size()
            : std::min(axis.kernel, axis.in + axis.after - axis.position(index, 0));
    return static_cast<double>(std::max<int64_t>(count, 1));
  }
};

// Pairs each element of an output row with those that it covers in an input row, left to right.
class RowPairs {
 public:
  explicit RowPairs(const Pooling& p) {
    const WindowAxis& w = p.width;
    if (p.depth == 1 && !p.adaptive && w.kernel <= w.out) {
      for (int64_t tap = 0; tap < w.kernel; ++tap) {
        const Interval reached = w.outputs_reached(tap);
        runs_.push_back({reached.begin, w.position(reached.begin, tap), reached.size()});
      }
      in_step_ = w.stride;
      return;
    }
    one_output_ = p.depth == 1;
    for (int64_t out = 0; out < w.out; ++out) {
      const Interval window = p.window(w, out);
      if (one_output_) runs_.push_back({out, window.begin, window.size()});
      for (int64_t in = window.begin; !one_output_ && in < window.end; ++in)
        runs_.push_back({out * p.depth, in * p.depth, p.depth});
    }
  }

  // Calls visit(out, in) with indices in the two rows.
  template <class Visit>
  void for_each(Visit visit) const {
    // Constant steps let the compiler use whole vectors.
    if (one_output_) return walk<0>(1, visit);
    if (in_step_ == 1) return walk<1>(std::integral_constant<int64_t, 1>(), visit);
    if (in_step_ == 2) return walk<1>(std::integral_constant<int64_t, 2>(), visit);
    walk<1>(in_step_, visit);
  }

 private:
  struct Run {
    int64_t out, in, count;
  };

  template <int64_t OutStep, class InStep, class Visit>
  void walk(InStep in_step, Visit visit) const {
    for (const Run run : runs_) {
      for (int64_t i = 0; i < run.count; ++i) visit(run.out + i * OutStep, run.in + i * in_step);
    }
  }

  std::vector<Run> runs_;
  int64_t in_step_ = 1;
  bool one_output_ = false;  // whether a run is one window
};

}  // namespace pd::plugins::host

#endif
