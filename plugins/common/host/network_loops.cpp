#include "common/host/highway_config.hpp"

#include <algorithm>

#include "common/host/network_loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/host/network_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pd::plugins::host::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
struct GemmLoops {
  using D = hn::ScalableTag<T>;
  static constexpr int64_t lanes = hn::MaxLanes(D());
  static_assert(2 * lanes * sizeof(T) <= max_gemm_tile_bytes);

  // Twelve sums, two vectors of b and one of a fit the 16 registers of SSE2 and AVX2.
  static void tile(T* out, const T* a, const T* b, int64_t depth) {
    hn::Vec<D> sums[2 * gemm_tile_rows];
    for (auto& sum : sums) sum = hn::Zero(D());
    for (int64_t p = 0; p < depth; ++p, a += gemm_tile_rows, b += 2 * lanes) {
      const auto left = hn::LoadU(D(), b);
      const auto right = hn::LoadU(D(), b + lanes);
      HWY_UNROLL(6)
      for (int i = 0; i < gemm_tile_rows; ++i) {
        const auto factor = hn::Set(D(), a[i]);
        sums[2 * i] = hn::MulAdd(factor, left, sums[2 * i]);
        sums[2 * i + 1] = hn::MulAdd(factor, right, sums[2 * i + 1]);
      }
    }
    HWY_UNROLL(12)
    for (int i = 0; i < 2 * gemm_tile_rows; ++i) hn::StoreU(sums[i], D(), out + i * lanes);
  }

  static T dot(const T* a, const T* b, int64_t count) {
    auto even = hn::Zero(D());
    auto odd = even;
    int64_t i = 0;
    for (; i + 2 * lanes <= count; i += 2 * lanes) {
      even = hn::MulAdd(hn::LoadU(D(), a + i), hn::LoadU(D(), b + i), even);
      odd = hn::MulAdd(hn::LoadU(D(), a + i + lanes), hn::LoadU(D(), b + i + lanes), odd);
    }
    T sum = hn::ReduceSum(D(), hn::Add(even, odd));
    for (; i < count; ++i) sum += a[i] * b[i];
    return sum;
  }

  static void add_scaled(T* HWY_RESTRICT out, T factor, const T* b, int64_t count) {
    for (int64_t i = 0; i < count; ++i) out[i] += factor * b[i];
  }

  static constexpr GemmKernels<T> kernels{2 * lanes, tile, dot, add_scaled};
};

constexpr GemmTable gemm_table{GemmLoops<float>::kernels, GemmLoops<double>::kernels,
                               GemmLoops<uint32_t>::kernels, GemmLoops<uint64_t>::kernels};

template <int Stride, bool WithIndex>
void max_of_run(const WindowRun run, float* out, int32_t* where) {
  const hn::CappedTag<float, min_window_run> d;
  const hn::RebindToSigned<decltype(d)> di;
  constexpr int64_t lanes = hn::MaxLanes(d);
  const auto offsets = hn::Mul(hn::Iota(di, 0), hn::Set(di, Stride));
  for (int64_t next = 0; next < run.count; next += lanes) {
    // The last vector overlaps the one before it.
    const int64_t at = std::min(next, run.count - lanes);
    const int64_t corner = run.first + at * Stride;
    auto best = hn::Neg(hn::Inf(d));
    auto index = hn::Set(di, static_cast<int32_t>(corner));
    for (int64_t y = 0; y < run.rows; ++y) {
      for (int64_t i = corner + y * run.line, end = i + run.cols; i < end; ++i) {
        auto value = hn::LoadU(d, run.image + i);
        if (Stride == 2) value = hn::ConcatEven(d, hn::LoadU(d, run.image + i + lanes), value);
        const auto wins = hn::Or(hn::Gt(value, best), hn::IsNaN(value));
        best = hn::IfThenElse(wins, value, best);
        if (WithIndex)
          index =
              hn::IfThenElse(hn::RebindMask(di, wins), hn::Set(di, static_cast<int32_t>(i)), index);
      }
    }
    hn::StoreU(best, d, out + at);
    if (WithIndex) hn::StoreU(hn::Add(index, offsets), di, where + at);
  }
}

void max_of_any_run(const WindowRun& run, float* out, int32_t* where) {
  if (where) return (run.stride == 1 ? max_of_run<1, true> : max_of_run<2, true>)(run, out, where);
  (run.stride == 1 ? max_of_run<1, false> : max_of_run<2, false>)(run, out, where);
}

}  // namespace
}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pd::plugins::host {

const GemmTable& gemm_kernels(Target target) { return PD_COPY_FOR_TARGET(target, gemm_table); }

MaxOfWindows max_of_windows(Target target) { return PD_COPY_FOR_TARGET(target, max_of_any_run); }

}  // namespace pd::plugins::host
#endif
