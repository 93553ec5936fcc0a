// Pooling and its gradients on dense float32 or float64 images. No output is empty, and a gradient
// is added to what `x_grad` holds.
#ifndef PDPLUG_PLUGINS_CPU_OPS_POOL_LOOPS_HPP
#define PDPLUG_PLUGINS_CPU_OPS_POOL_LOOPS_HPP

#include <cmath>
#include <limits>

#include "cpu/ops/buffer.hpp"
#include "cpu/ops/float_rows.hpp"
#include "cpu/ops/pooling.hpp"

namespace pd::plugins::host {

// Calls body(plane, y, row) for each output row. Each plane stays on one thread if `whole_planes`.
template <class Body>
void for_each_output_row(const Pooling& p, bool whole_planes, const Body& body) {
  const int64_t rows = p.height.out;
  const int64_t unit = whole_planes ? rows : 1;
  const int64_t bytes = 8 * unit * (p.in_plane() / rows + p.out_row());
  parallel_items(p.planes * rows / unit, bytes, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin * unit; row < end * unit; ++row) body(row / rows, row % rows, row);
  });
}

template <class T>
bool beats(T value, T best) {
  return (value > best) | std::isnan(value);
}

// The usual case, which is pool_max with a SIMD loop for all but the windows at the edges.
inline bool pool_max_by_runs(const Pooling& p, const float* x, float* out, int32_t* where) {
  const WindowAxis& w = p.width;
  if (p.depth != 1 || p.adaptive || w.stride > 2) return false;
  const Interval inside{w.outputs_reached(0).begin, w.outputs_reached(w.kernel - 1).end};
  if (w.outputs_reached(0).size() == 0 || inside.size() <= min_window_run) return false;
  const auto max_of = float_rows().max_of_windows;
  for_each_output_row(p, false, [&](int64_t plane, int64_t y, int64_t row) {
    const float* image = x + plane * p.in_plane();
    float* best = out + row * w.out;
    int32_t* index = where ? where + row * w.out : nullptr;
    const Interval down = p.window(p.height, y);
    const auto one_window = [&](int64_t o) {
      const Interval across = p.window(w, o);
      int64_t at = down.size() > 0 && across.size() > 0 ? down.begin * w.in + across.begin : -1;
      for (int64_t line = down.begin * w.in; line < down.end * w.in; line += w.in) {
        for (int64_t i = line + across.begin; i < line + across.end; ++i)
          at = beats(image[i], image[at]) ? i : at;
      }
      best[o] = at < 0 ? -std::numeric_limits<float>::infinity() : image[at];
      if (index) index[o] = static_cast<int32_t>(at);
    };
    // The loop may read one element past a window, so it leaves out an image's very last.
    const int64_t end = down.size() == 0 ? inside.begin : inside.end - (down.end == p.height.in);
    for (int64_t o = 0; o < inside.begin; ++o) one_window(o);
    for (int64_t o = end; o < w.out; ++o) one_window(o);
    if (down.size() == 0) return;
    max_of({image, w.in, down.begin * w.in + w.position(inside.begin, 0), down.size(), w.kernel,
            end - inside.begin, w.stride},
           best + inside.begin, index ? index + inside.begin : nullptr);
  });
  return true;
}

// `where`, unless it is null, gets each maximum's index in its plane, or -1 for an empty window.
template <class T>
void pool_max(const Pooling& p, const T* x, T* out, int32_t* where) {
  if constexpr (std::is_same_v<T, float>) {
    if (pool_max_by_runs(p, x, out, where)) return;
  }
  const RowPairs pairs(p);
  const int64_t length = p.out_row();
  std::vector<int32_t> firsts(where ? length : 0);
  for (int64_t i = 0; where && i < length; ++i) {
    const Interval across = p.window(p.width, i / p.depth);
    firsts[i] = across.size() > 0 ? across.begin * p.depth + i % p.depth : -1;
  }
  for_each_output_row(p, false, [&](int64_t plane, int64_t y, int64_t row) {
    const Interval down = p.window(p.height, y);
    T* __restrict best = out + row * length;
    int32_t* __restrict index = where ? where + row * length : nullptr;
    std::fill_n(best, length, -std::numeric_limits<T>::infinity());
    const auto top = static_cast<int32_t>(down.size() > 0 ? down.begin * p.in_row() : -1);
    for (int64_t i = 0; where && i < length; ++i)
      index[i] = (top | firsts[i]) < 0 ? -1 : top + firsts[i];
    for (int64_t in_y = down.begin; in_y < down.end; ++in_y) {
      const int64_t start = in_y * p.in_row();
      const T* line = x + plane * p.in_plane() + start;
      if (!where) {
        pairs.for_each(
            [=](int64_t o, int64_t i) { best[o] = beats(line[i], best[o]) ? line[i] : best[o]; });
        continue;
      }
      pairs.for_each([=](int64_t o, int64_t i) {
        const T value = line[i];
        const T old = best[o];
        const auto taken = -int32_t{beats(value, old)};
        best[o] = beats(value, old) ? value : old;
        index[o] ^= (index[o] ^ static_cast<int32_t>(start + i)) & taken;
      });
    }
  });
}

template <class T>
void scatter_to_maxima(const Pooling& p, const T* grad, const int32_t* where, T* x_grad) {
  for_each_output_row(p, true, [&](int64_t plane, int64_t, int64_t row) {
    for (int64_t i = row * p.out_row(); i < (row + 1) * p.out_row(); ++i) {
      if (where[i] >= 0) x_grad[plane * p.in_plane() + where[i]] += grad[i];
    }
  });
}

template <class T>
void divide_by_counts(const Pooling& p, int64_t y, const T* from, T* to) {
  const double down = p.divisor(p.height, y);
  for (int64_t x = 0; x < p.width.out; ++x) {
    const auto count = static_cast<T>(down * p.divisor(p.width, x));
    for (int64_t i = x * p.depth; i < (x + 1) * p.depth; ++i) to[i] = from[i] / count;
  }
}

// The sums are float64, since a window may be a whole image.
template <class T>
void pool_average(const Pooling& p, const T* x, double* out) {
  const RowPairs pairs(p);
  for_each_output_row(p, false, [&](int64_t plane, int64_t y, int64_t row) {
    double* sums = out + row * p.out_row();
    std::fill_n(sums, p.out_row(), 0.0);
    const Interval down = p.window(p.height, y);
    for (int64_t in_y = down.begin; in_y < down.end; ++in_y) {
      const T* line = x + plane * p.in_plane() + in_y * p.in_row();
      pairs.for_each([=](int64_t o, int64_t i) { sums[o] += line[i]; });
    }
    divide_by_counts(p, y, sums, sums);
  });
}

template <class T>
void spread_average(const Pooling& p, const T* grad, int64_t size, T* x_grad) {
  const RowPairs pairs(p);
  const std::unique_ptr<T[]> all_shares(new T[size]);
  for_each_output_row(p, true, [&](int64_t plane, int64_t y, int64_t row) {
    T* shares = &all_shares[row * p.out_row()];
    divide_by_counts(p, y, grad + row * p.out_row(), shares);
    const Interval down = p.window(p.height, y);
    for (int64_t in_y = down.begin; in_y < down.end; ++in_y) {
      T* line = x_grad + plane * p.in_plane() + in_y * p.in_row();
      pairs.for_each([=](int64_t o, int64_t i) { line[i] += shares[o]; });
    }
  });
}

}  // namespace pd::plugins::host

#endif
