#include "cpu/highway_config.hpp"

#include "cpu/gemm_loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm_loops.cpp"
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

}  // namespace
}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pd::plugins::host {

const GemmTable& gemm_kernels(Target target) { return PD_COPY_FOR_TARGET(target, gemm_table); }

}  // namespace pd::plugins::host
#endif
