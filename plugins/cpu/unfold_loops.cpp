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

  // For a load that would reach outside the image, or that has a longer stride.
  static HWY_NOINLINE void copy_lanes(T* to, const T* planes, int64_t at, int64_t stride,
                                      uint64_t lane_bits) {
    for (int64_t i = 0; i < lanes; ++i) {
      if (lane_bits >> i & 1U) to[i] = planes[at + i * stride];
    }
  }

  static void unfold(DenseRows<T> to, const WindowMatrix& m, const T* planes, Interval taps,
                     Interval pixels) {
    const int64_t places = m.h.kernel * m.w.kernel, plane = m.h.in * m.w.in, stride = m.w.stride;
    const int64_t last_load = stride > 2 ? -1 : m.channels * plane - stride * lanes;
    // Two panels on, the planes will be read about this much further.
    const int64_t ahead = 8 * lanes * HWY_MIN(m.h.stride, 2) * stride;
    const int64_t rows = taps.size();
    for (int64_t pixel = pixels.begin; pixel < pixels.end; pixel += lanes, to.data += lanes) {
      const int64_t y = pixel / m.w.out, x = pixel % m.w.out;
      int64_t channel = taps.begin / places;
      int64_t ky = taps.begin % places / m.w.kernel, kx = taps.begin % m.w.kernel;
      // The runs of a place serve all the channels.
      for (int64_t first = 0; first < HWY_MIN(places, rows); ++first) {
        Run runs[lanes];
        const int count = find_runs(runs, m, ky, kx, y, x, HWY_MIN(lanes, pixels.end - pixel));
        for (int64_t row = first; count == 0 && row < rows; row += places)
          hn::StoreU(hn::Zero(D()), D(), to[row]);
        for (int i = 0; i < count; ++i) {
          const auto mask = hn::LoadMaskBits(D(), reinterpret_cast<uint8_t*>(&runs[i].lane_bits));
          int64_t at = channel * plane + runs[i].offset;
          for (int64_t row = first; row < rows; row += places, at += plane) {
            T* const out = to[row];
            const V others = i == 0 ? hn::Zero(D()) : hn::LoadU(D(), out);
            if (HWY_UNLIKELY(at < 0 || at > last_load)) {
              hn::StoreU(others, D(), out);
              copy_lanes(out, planes, at, stride, runs[i].lane_bits);
              continue;
            }
            __builtin_prefetch(planes + HWY_MIN(at + ahead, last_load), 0, 2);
            V values = hn::LoadU(D(), planes + at);
            if (stride == 2)
              values = hn::ConcatEven(D(), hn::LoadU(D(), planes + at + lanes), values);
            hn::StoreU(hn::IfThenElse(mask, values, others), D(), out);
          }
        }
        if (++kx < m.w.kernel) continue;
        kx = 0;
        if (++ky < m.h.kernel) continue;
        ky = 0;
        ++channel;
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
