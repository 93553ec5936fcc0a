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
  using V = hn::Vec<D>;
  using Input = DenseRows<const T>;
  static constexpr int64_t lanes = hn::MaxLanes(D());
  static constexpr int64_t per_cache_line = 64 / sizeof(T);
  // A tile's sums, a row of the panel and one element of `a` must fit in the registers. AVX-512 has
  // 32 of those, and SSE2 and AVX2 have 16.
  static constexpr int tile_vectors = HWY_TARGET == HWY_AVX3 ? 4 : 2;
  static constexpr int64_t tile_cols = tile_vectors * lanes;
  // A product with a single row waits for memory. That is fastest when `b` is read as several
  // streams at once, each of which goes straight through its own part.
  static constexpr int streams = 8;

  // A prefetch cannot fault, so the address may lie outside the matrix.
  static HWY_INLINE void prefetch(const T* data, int64_t ahead) {
    __builtin_prefetch(
        reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(data) + ahead * sizeof(T)), 0, 2);
  }

  static void pack(Panels<T> to, Input from, int64_t depth, int64_t cols) {
    for (int64_t col = 0; col < cols; col += lanes) {
      T* out = to[col / tile_cols] + col % tile_cols;
      if (col + lanes <= cols) {
        for (int64_t p = 0; p < depth; ++p)
          hn::StoreU(hn::LoadU(D(), from[p] + col), D(), out + p * tile_cols);
      } else {
        for (int64_t p = 0; p < depth; ++p)
          hn::StoreU(hn::LoadN(D(), from[p] + col, cols - col), D(), out + p * tile_cols);
      }
    }
  }

  // Writes all of out[Rows, Vectors * lanes]. If `a` has fewer rows, its last one is repeated.
  template <int Rows, int Vectors>
  static HWY_NOINLINE void tile(DenseRows<T> out, Input a, const T* panel, int64_t rows,
                                int64_t depth, bool add) {
    const T* a_rows[Rows];
    V sums[Rows * Vectors];
    HWY_UNROLL(6)
    for (int i = 0; i < Rows; ++i) a_rows[i] = a[HWY_MIN(i, rows - 1)];
    HWY_UNROLL(24)
    for (int i = 0; i < Rows * Vectors; ++i) {
      sums[i] = hn::Zero(D());
      prefetch(out[i / Vectors], i % Vectors * lanes);
    }
    for (int64_t p = 0; p < depth;) {
      // The next tile down needs other rows of `a`, which may have to come from memory.
      HWY_UNROLL(6)
      for (int i = 0; i < Rows; ++i) prefetch(a_rows[i] + p, Rows * a.pitch);
      const int64_t end = HWY_MIN(p + per_cache_line, depth);
      HWY_UNROLL(1)
      for (; p < end; ++p, panel += tile_cols) {
        V b[Vectors];
        HWY_UNROLL(4)
        for (int j = 0; j < Vectors; ++j) b[j] = hn::LoadU(D(), panel + j * lanes);
        HWY_UNROLL(6)
        for (int i = 0; i < Rows; ++i) {
          const V factor = hn::Set(D(), a_rows[i][p]);
          HWY_UNROLL(4)
          for (int j = 0; j < Vectors; ++j)
            sums[i * Vectors + j] = hn::MulAdd(factor, b[j], sums[i * Vectors + j]);
        }
      }
    }
    HWY_UNROLL(24)
    for (int i = 0; i < Rows * Vectors; ++i) {
      T* to = out[i / Vectors] + i % Vectors * lanes;
      hn::StoreU(add ? hn::Add(hn::LoadU(D(), to), sums[i]) : sums[i], D(), to);
    }
  }

  template <int Vectors = tile_vectors>
  static HWY_INLINE auto smallest_tile(int64_t rows, int64_t cols) {
    if constexpr (Vectors > 1) {
      if (cols <= (Vectors - 1) * lanes) return smallest_tile<Vectors - 1>(rows, cols);
    }
    return rows > 4 ? &tile<6, Vectors> : rows > 2 ? &tile<4, Vectors> : &tile<2, Vectors>;
  }

  // The rows of `a` stay in the L1 cache while all the panels pass by from the L2.
  static void multiply(DenseRows<T> out, Input a, Panels<const T> b, int64_t rows, int64_t cols,
                       int64_t depth, bool add) {
    for (int64_t row = 0; row < rows; row += gemm_tile_rows) {
      const int64_t height = HWY_MIN(gemm_tile_rows, rows - row);
      for (int64_t col = 0; col < cols; col += tile_cols) {
        const int64_t width = HWY_MIN(tile_cols, cols - col);
        const auto run = smallest_tile(height, width);
        const DenseRows<T> to{out[row] + col, out.pitch};
        if (height % 2 == 0 && width % lanes == 0) {
          run(to, {a[row], a.pitch}, b[col / tile_cols], height, depth, add);
          continue;
        }
        // This tile reaches past the output's edge.
        HWY_ALIGN T sums[gemm_tile_rows * tile_cols];
        run({sums, tile_cols}, {a[row], a.pitch}, b[col / tile_cols], height, depth, false);
        for (int64_t i = 0; i < height; ++i) store(to[i], sums + i * tile_cols, width, add);
      }
    }
  }

  static HWY_INLINE void store(T* out, const T* sums, int64_t count, bool add) {
    for (int64_t j = 0; j < count; j += lanes) {
      const V sum = hn::LoadU(D(), sums + j);
      hn::StoreN(add ? hn::Add(hn::LoadN(D(), out + j, count - j), sum) : sum, D(), out + j,
                 count - j);
    }
  }

  // Adds `Count` rows of `b`, whose factors are `step` elements apart in `a`.
  template <int Count>
  static HWY_INLINE void add_rows_at_once(T* out, const T* a, int64_t step, Input b, int64_t cols) {
    V factors[Count];
    HWY_UNROLL(8)
    for (int i = 0; i < Count; ++i) factors[i] = hn::Set(D(), a[i * step]);
    int64_t j = 0;
    for (; j + lanes <= cols; j += lanes) {
      V sum = hn::LoadU(D(), out + j);
      HWY_UNROLL(8)
      for (int i = 0; i < Count; ++i) sum = hn::MulAdd(factors[i], hn::LoadU(D(), b[i] + j), sum);
      hn::StoreU(sum, D(), out + j);
    }
    for (; j < cols; ++j) {
      for (int i = 0; i < Count; ++i) out[j] += a[i * step] * b[i][j];
    }
  }

  static void add_scaled_rows(T* out, const T* a, Input b, int64_t depth, int64_t cols) {
    const int64_t run = depth / streams;
    for (int64_t p = 0; p < run; ++p)
      add_rows_at_once<streams>(out, a + p, run, {b[p], run * b.pitch}, cols);
    for (int64_t p = run * streams; p < depth; ++p)
      add_rows_at_once<1>(out, a + p, 0, {b[p], 0}, cols);
  }

  // Makes the dot products of `Count` columns, which are `step` columns apart.
  template <int Count>
  static HWY_INLINE void add_dots_at_once(T* out, const T* a, Input b, int64_t depth,
                                          int64_t step) {
    V sums[Count];
    HWY_UNROLL(8)
    for (int i = 0; i < Count; ++i) sums[i] = hn::Zero(D());
    int64_t p = 0;
    for (; p + lanes <= depth; p += lanes) {
      const V factors = hn::LoadU(D(), a + p);
      HWY_UNROLL(8)
      for (int i = 0; i < Count; ++i)
        sums[i] = hn::MulAdd(factors, hn::LoadU(D(), b[i * step] + p), sums[i]);
    }
    HWY_UNROLL(8)
    for (int i = 0; i < Count; ++i) out[i * step] += hn::ReduceSum(D(), sums[i]);
    for (; p < depth; ++p) {
      for (int i = 0; i < Count; ++i) out[i * step] += a[p] * b[i * step][p];
    }
  }

  static void add_dots(T* out, const T* a, Input b, int64_t depth, int64_t cols) {
    const int64_t run = cols / streams;
    for (int64_t j = 0; j < run; ++j)
      add_dots_at_once<streams>(out + j, a, {b[j], b.pitch}, depth, run);
    for (int64_t j = run * streams; j < cols; ++j)
      add_dots_at_once<1>(out + j, a, {b[j], b.pitch}, depth, 0);
  }

  static constexpr GemmKernels<T> kernels{lanes,    tile_cols,       pack,
                                          multiply, add_scaled_rows, add_dots};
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
