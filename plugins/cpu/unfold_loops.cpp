#include "cpu/highway_config.hpp"

#include "cpu/unfold_loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/unfold_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pd::plugins::host::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
struct Loops {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t lanes = hn::MaxLanes(D());

  // The lanes of a vector of pixels that one load serves: lane i comes from `offset + i * stride`
  // in each channel's plane. They are usually those of one output row.
  struct Run {
    int64_t offset;
    uint64_t lane_bits;
  };

  // Finds the runs of one place in the window, for `count` pixels from (y, x) on. Returns how many
  // there are. The lanes that none has cover padding.
  static HWY_INLINE int find_runs(Run* runs, const WindowMatrix& m, int64_t ky, int64_t kx,
                                  int64_t y, int64_t x, int64_t count) {
    const Interval rows = m.rows_reached[ky], cols = m.cols_reached[kx];
    int found = 0;
    for (int64_t row_start = -x; row_start < count; row_start += m.w.out, ++y) {
      const int64_t begin = HWY_MAX(row_start + cols.begin, 0);
      const int64_t end = HWY_MIN(row_start + cols.end, count);
      if (y < rows.begin || y >= rows.end || begin >= end) continue;
      const int64_t offset = m.h.position(y, ky) * m.w.in + m.w.position(-row_start, kx);
      if (found == 0 || runs[found - 1].offset != offset) runs[found++] = {offset, 0};
      runs[found - 1].lane_bits |= (uint64_t{1} << end) - (uint64_t{1} << begin);
    }
    return found;
  }

  // Reads `stride` vectors, which must be 1 or 2.
  static HWY_INLINE V load(const T* from, int64_t stride) {
    const V first = hn::LoadU(D(), from);
    return stride == 1 ? first : hn::ConcatEven(D(), hn::LoadU(D(), from + lanes), first);
  }

  // For a load that would reach outside the image, or that has a longer stride.
  static HWY_NOINLINE void copy_lanes(T* to, const T* planes, int64_t at, int64_t stride,
                                      uint64_t lane_bits) {
    for (int64_t i = 0; i < lanes; ++i) {
      if (lane_bits >> i & 1U) to[i] = planes[at + i * stride];
    }
  }

  struct Tap {
    int64_t channel, ky, kx;

    void advance(const WindowAxis& h, const WindowAxis& w) {
      if (++kx < w.kernel) return;
      kx = 0;
      if (++ky < h.kernel) return;
      ky = 0;
      ++channel;
    }
  };

  // One vector's width of a block of the matrix: `count` pixels from (y, x) on.
  struct Column {
    DenseRows<T> to;
    int64_t rows;
    Tap first_tap;
    int64_t y, x, count;
  };

  // Whether the column is a whole vector in one row, and no window meets padding or a plane's end.
  static bool is_inner(const Column& c, const WindowMatrix& m) {
    return c.count == lanes && m.w.stride <= 2 && c.y >= m.rows_reached.front().begin &&
           c.y < m.rows_reached.back().end && c.x >= m.cols_reached.front().begin &&
           c.x + lanes <= m.cols_reached.back().end &&
           m.h.position(c.y, m.h.kernel - 1) * m.w.in + m.w.position(c.x + lanes, m.w.kernel - 1) <=
               m.h.in * m.w.in;
  }

  // This and the next take copies, which the stores cannot be thought to change.
  static void unfold_inner(const Column c, const WindowAxis h, const WindowAxis w,
                           const T* planes) {
    Tap tap = c.first_tap;
    for (int64_t row = 0; row < c.rows; ++row, tap.advance(h, w)) {
      const T* line = planes + (tap.channel * h.in + h.position(c.y, tap.ky)) * w.in;
      hn::StoreU(load(line + w.position(c.x, tap.kx), w.stride), D(), c.to[row]);
    }
  }

  // The runs of a place in the window are found once, and serve all the channels.
  static void unfold_by_runs(const Column c, const WindowMatrix& m, const T* planes) {
    const int64_t places = m.h.kernel * m.w.kernel, plane = m.h.in * m.w.in, stride = m.w.stride;
    const int64_t last_load = stride > 2 ? -1 : m.channels * plane - stride * lanes;
    // Two panels on, the planes will be read about this much further.
    const int64_t ahead = 8 * lanes * HWY_MIN(m.h.stride, 2) * stride;
    Tap tap = c.first_tap;
    for (int64_t first = 0; first < HWY_MIN(places, c.rows); ++first, tap.advance(m.h, m.w)) {
      Run runs[lanes];
      const int count = find_runs(runs, m, tap.ky, tap.kx, c.y, c.x, c.count);
      for (int64_t row = first; count == 0 && row < c.rows; row += places)
        hn::StoreU(hn::Zero(D()), D(), c.to[row]);
      for (int i = 0; i < count; ++i) {
        const auto mask = hn::LoadMaskBits(D(), reinterpret_cast<uint8_t*>(&runs[i].lane_bits));
        int64_t at = tap.channel * plane + runs[i].offset;
        for (int64_t row = first; row < c.rows; row += places, at += plane) {
          const V others = i == 0 ? hn::Zero(D()) : hn::LoadU(D(), c.to[row]);
          if (HWY_UNLIKELY(at < 0 || at > last_load)) {
            hn::StoreU(others, D(), c.to[row]);
            copy_lanes(c.to[row], planes, at, stride, runs[i].lane_bits);
            continue;
          }
          __builtin_prefetch(planes + HWY_MIN(at + ahead, last_load), 0, 2);
          hn::StoreU(hn::IfThenElse(mask, load(planes + at, stride), others), D(), c.to[row]);
        }
      }
    }
  }

  static void unfold(DenseRows<T> to, const WindowMatrix& m, const T* planes, Interval taps,
                     Interval pixels) {
    const int64_t kernel_row = taps.begin / m.w.kernel;
    const Tap tap{kernel_row / m.h.kernel, kernel_row % m.h.kernel, taps.begin % m.w.kernel};
    for (int64_t pixel = pixels.begin; pixel < pixels.end; pixel += lanes, to.data += lanes) {
      const Column column{to,
                          taps.size(),
                          tap,
                          pixel / m.w.out,
                          pixel % m.w.out,
                          HWY_MIN(lanes, pixels.end - pixel)};
      // With as few channels as a first layer has, finding the runs would take most of the time.
      if (m.channels < 16 && is_inner(column, m)) {
        unfold_inner(column, m.h, m.w, planes);
      } else {
        unfold_by_runs(column, m, planes);
      }
    }
  }
};

constexpr UnfoldTable unfold_table{Loops<float>::unfold, Loops<double>::unfold};

}  // namespace
}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pd::plugins::host {

const UnfoldTable& unfold_loops([[maybe_unused]] Target target) {
  return PD_COPY_FOR_TARGET(target, unfold_table);
}

}  // namespace pd::plugins::host
#endif
