// Asks for the next tile's input a little at a time, while the present tile is written.
#ifndef PDPLUG_PLUGINS_CPU_PREFETCHER_HPP
#define PDPLUG_PLUGINS_CPU_PREFETCHER_HPP

#include <cstdint>
#include <cstdlib>
#include <utility>

#include "cpu/kernels.hpp"

namespace pd::plugins::host {

// The hardware does not foresee the many short runs of a transpose, and falls behind when reading
// and writing take turns. A prefetch is only a hint: it cannot fault, and it yields no data.
class Prefetcher {
 public:
  void stop() { runs_left_ = 0; }

  // Sees the tile as runs along its denser dim.
  void start(const Tile& tile, int64_t rows, int64_t cols, int64_t size) {
    Dim inner = {tile.col_stride == 0 ? 1 : cols, tile.col_stride * size};
    Dim outer = {tile.row_stride == 0 ? 1 : rows, tile.row_stride * size};
    run_ = reinterpret_cast<uintptr_t>(tile.data) + inner.make_forward() + outer.make_forward();
    if (inner.count == 1 || (outer.count > 1 && outer.step < inner.step)) std::swap(inner, outer);
    if (inner.step > cache_line) return stop();

    run_bytes_ = (inner.count - 1) * inner.step + size;
    if (outer.step < run_bytes_ + cache_line) {
      run_bytes_ += (outer.count - 1) * outer.step;
      outer.count = 1;
    }
    run_step_ = outer.step;
    runs_left_ = outer.count;
    line_ = run_ - run_ % cache_line;
    const int64_t lines = (run_ + run_bytes_ - line_ + cache_line - 1) / cache_line * outer.count;
    lines_per_element_ = lines * fixed_one / (rows * cols);
  }

  // Keeps pace with `elements` more of the present tile.
  void advance(int64_t elements) {
    if (runs_left_ == 0) return;
    for (int64_t lines = (lines_per_element_ * elements / fixed_one) + 1; lines > 0; --lines) {
      __builtin_prefetch(reinterpret_cast<const void*>(line_), 0, 2);
      line_ += cache_line;
      if (line_ < run_ + run_bytes_) continue;
      if (--runs_left_ == 0) return;
      run_ += run_step_;
      line_ = run_ - run_ % cache_line;
    }
  }

 private:
  static constexpr int64_t fixed_one = 65536;

  struct Dim {
    int64_t count;
    int64_t step;

    // Returns how far the first element moves.
    int64_t make_forward() {
      const int64_t shift = step < 0 ? (count - 1) * step : 0;
      step = std::abs(step);
      return shift;
    }
  };

  uintptr_t line_ = 0;
  uintptr_t run_ = 0;
  int64_t run_bytes_ = 0;
  int64_t run_step_ = 0;
  int64_t runs_left_ = 0;
  int64_t lines_per_element_ = 0;  // in fixed point
};

}  // namespace pd::plugins::host

#endif
