#include "cpu/highway_config.hpp"

#include "cpu/gemm_loops.hpp"

#include "cpu/window.hpp"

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
  static HWY_INLINE void prefetch(const void* data, int64_t ahead) {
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

  static constexpr bool is_float = std::is_same_v<T, float>;

  static HWY_INLINE V finished(V sum, T bias, V residual, bool relu) {
    sum = hn::Add(hn::Add(sum, hn::Set(D(), bias)), residual);
    return hn::IfThenZeroElse(hn::Le(sum, relu ? hn::Zero(D()) : hn::NaN(D())), sum);
  }

  static HWY_NOINLINE void apply(const Finish& finish, DenseRows<T> out, int64_t rows,
                                 int64_t cols) {
    if constexpr (is_float) {
      for (int64_t i = 0; i < rows; ++i) {
        const T bias = finish.bias ? finish.bias[i] : 0;
        for (int64_t j = 0; j < cols; j += lanes) {
          const V residual = finish.residual.data ? hn::LoadN(D(), finish.residual[i] + j, cols - j)
                                                  : hn::Zero(D());
          hn::StoreN(finished(hn::LoadN(D(), out[i] + j, cols - j), bias, residual, finish.relu),
                     D(), out[i] + j, cols - j);
        }
      }
    }
  }

  // What the tiles of one call share.
  struct Pass {
    int64_t depth;
    bool add;
    const Finish* finish;  // for the call's whole output
    Prefetcher& next;
    int64_t pace;  // how many elements `next` advances by, for each cache line of a row of `a`
  };

  // Where a tile lies in the output of a call, and the rows of `a` that it multiplies.
  struct Spot {
    int64_t row, col, height, width;
    DenseRows<T> out;
    Input a;
  };

  static HWY_INLINE Spot spot_at(DenseRows<T> out, Input a, int64_t row, int64_t col,
                                 int64_t height, int64_t width) {
    return {row, col, height, width, {out[row] + col, out.pitch}, {a[row], a.pitch}};
  }

  template <int Rows, int Vectors>
  static HWY_INLINE void prefetch_tile(Input rows) {
    HWY_UNROLL(1)
    for (int i = 0; i < Rows; ++i) {
      HWY_UNROLL(4)
      for (int j = 0; j < Vectors * lanes; j += per_cache_line) prefetch(rows[i], j);
    }
  }

  // Writes all of out[Rows, Vectors * lanes]. If `a` has fewer rows, its last one is repeated.
  // `b` is a panel, unless the tile `Packs`: then it is copied to `panel` as it is read.
  template <int Rows, int Vectors, bool Packs = false>
  static HWY_NOINLINE void tile(const Spot& spot, Input b, T* panel, const Pass& pass) {
    prefetch_tile<Rows, Vectors>({spot.out.data, spot.out.pitch});
    if constexpr (is_float) {
      if (pass.finish && pass.finish->residual.data)
        prefetch_tile<Rows, Vectors>(pass.finish->from(spot.row, spot.col).residual);
    }
    const int64_t depth = pass.depth, next_tile = Rows * spot.a.pitch;
    const T* a_rows[Rows];
    V sums[Rows * Vectors];
    HWY_UNROLL(6)
    for (int i = 0; i < Rows; ++i) a_rows[i] = spot.a[HWY_MIN(i, spot.height - 1)];
    HWY_UNROLL(24)
    for (V& sum : sums) sum = hn::Zero(D());
    for (int64_t p = 0; p < depth;) {
      pass.next.advance(pass.pace);
      // The next tile down needs other rows of `a`, which may have to come from memory.
      HWY_UNROLL(6)
      for (int i = 0; i < Rows; ++i) prefetch(a_rows[i], p + next_tile);
      const int64_t end = HWY_MIN(p + per_cache_line, depth);
      HWY_UNROLL(1)
      for (; p < end; ++p) {
        V row[Vectors];
        HWY_UNROLL(4)
        for (int j = 0; j < Vectors; ++j) {
          row[j] = hn::LoadU(D(), b.data + p * (Packs ? b.pitch : tile_cols) + j * lanes);
          if constexpr (Packs) hn::Store(row[j], D(), panel + p * tile_cols + j * lanes);
        }
        HWY_UNROLL(6)
        for (int i = 0; i < Rows; ++i) {
          const V factor = hn::Set(D(), a_rows[i][p]);
          HWY_UNROLL(4)
          for (int j = 0; j < Vectors; ++j)
            sums[i * Vectors + j] = hn::MulAdd(factor, row[j], sums[i * Vectors + j]);
        }
      }
    }
    write_tile<Rows, Vectors>(sums, spot, pass);
  }

  template <int Rows, int Vectors>
  static HWY_INLINE void write_tile(V* sums, const Spot& spot, const Pass& pass) {
    const DenseRows<T> out = spot.out;
    if (pass.add) {
      HWY_UNROLL(24)
      for (int i = 0; i < Rows * Vectors; ++i)
        sums[i] = hn::Add(hn::LoadU(D(), out[i / Vectors] + i % Vectors * lanes), sums[i]);
    }
    if constexpr (is_float) {
      if (pass.finish) {
        static constexpr T zeros[HWY_MAX(Rows, tile_cols)] = {};
        const Finish finish = pass.finish->from(spot.row, spot.col);
        const T* bias = finish.bias ? finish.bias : zeros;
        const Input residual = finish.residual.data ? finish.residual : Input{zeros, 0};
        HWY_UNROLL(24)
        for (int i = 0; i < Rows * Vectors; ++i) {
          const V addend = hn::LoadU(D(), residual[i / Vectors] + i % Vectors * lanes);
          sums[i] = finished(sums[i], bias[i / Vectors], addend, finish.relu);
        }
      }
    }
    HWY_UNROLL(24)
    for (int i = 0; i < Rows * Vectors; ++i)
      hn::StoreU(sums[i], D(), out[i / Vectors] + i % Vectors * lanes);
  }

  template <int Vectors = tile_vectors>
  static HWY_INLINE auto smallest_tile(int64_t rows, int64_t cols) {
    if constexpr (Vectors > 1) {
      if (cols <= (Vectors - 1) * lanes) return smallest_tile<Vectors - 1>(rows, cols);
    }
    return rows > 4 ? &tile<6, Vectors> : rows > 2 ? &tile<4, Vectors> : &tile<2, Vectors>;
  }

  // A tile of two rows has too few sums to keep the multipliers busy, so eight rows are halved.
  static int64_t next_height(int64_t rows_left) {
    return rows_left == 7 || rows_left == 8 ? 4 : HWY_MIN(gemm_tile_rows, rows_left);
  }

  // Writes the part of the output that is at `spot`, from sums that are `pitch` apart.
  static HWY_NOINLINE void write_edge(const Spot& spot, Input sums, const Pass& pass) {
    for (int64_t i = 0; i < spot.height; ++i) {
      for (int64_t j = 0; j < spot.width; j += lanes) {
        T* const to = spot.out[i] + j;
        const V sum = hn::LoadU(D(), sums[i] + j);
        hn::StoreN(pass.add ? hn::Add(hn::LoadN(D(), to, spot.width - j), sum) : sum, D(), to,
                   spot.width - j);
      }
    }
    if (pass.finish)
      apply(pass.finish->from(spot.row, spot.col), spot.out, spot.height, spot.width);
  }

  static HWY_INLINE void any_tile(const Spot& spot, const T* panel, const Pass& pass) {
    const auto run = smallest_tile(spot.height, spot.width);
    if (spot.height % 2 == 0 && spot.width % lanes == 0)
      return run(spot, {panel, tile_cols}, nullptr, pass);
    // This tile reaches past the output's edge.
    HWY_ALIGN T sums[gemm_tile_rows * tile_cols];
    Spot whole = spot;
    whole.out = {sums, tile_cols};
    run(whole, {panel, tile_cols}, nullptr, {pass.depth, false, nullptr, pass.next, pass.pace});
    write_edge(spot, {sums, tile_cols}, pass);
  }

  // A tile of at most `Cols` columns, as dot products. Each row of `columns` is a column of `b`.
  template <int Cols>
  static HWY_NOINLINE void dot_tile(const Spot& spot, Input columns, const Pass& pass) {
    constexpr int count = gemm_tile_rows * Cols;
    const T* a_rows[gemm_tile_rows];
    V sums[count];
    HWY_UNROLL(6)
    for (int i = 0; i < gemm_tile_rows; ++i) a_rows[i] = spot.a[HWY_MIN(i, spot.height - 1)];
    HWY_UNROLL(24)
    for (V& sum : sums) sum = hn::Zero(D());
    for (int64_t p = 0; p < pass.depth; p += lanes) {
      HWY_UNROLL(24)
      for (int i = 0; i < count; ++i) {
        sums[i] = hn::MulAdd(hn::LoadU(D(), a_rows[i / Cols] + p),
                             hn::LoadU(D(), columns[i % Cols] + p), sums[i]);
      }
    }
    T totals[count];
    HWY_UNROLL(24)
    for (int i = 0; i < count; ++i) totals[i] = hn::ReduceSum(D(), sums[i]);
    const Finish finish = pass.finish ? pass.finish->from(spot.row, spot.col) : Finish{};
    for (int64_t i = 0; i < spot.height; ++i) {
      for (int64_t j = 0; j < spot.width; ++j) {
        T total = totals[i * Cols + j] + (pass.add ? spot.out[i][j] : 0);
        if (finish.bias) total += finish.bias[i];
        if (finish.residual.data) total += finish.residual[i][j];
        spot.out[i][j] = finish.relu && total <= 0 ? 0 : total;
      }
    }
  }

  // The rows of `a` stay in the L1 cache while all the panels pass by from the L2.
  static void multiply(DenseRows<T> out, Input a, Panels<const T> b, int64_t rows, int64_t cols,
                       int64_t depth, bool add, const Finish* finish) {
    Prefetcher idle;
    const Pass pass{depth, add, finish, idle, 0};
    // A few last columns, such as the 49th pixel of a 7 by 7 image, would leave most of a vector
    // empty. They are made as dot products instead.
    constexpr int max_dots = tile_vectors;
    const bool repays = is_float && 4 * (cols % lanes) <= lanes && rows > gemm_tile_rows &&
                        depth >= 8 * lanes && depth % lanes == 0 && depth <= max_packed_depth;
    const int64_t dots = repays ? cols % lanes : 0;
    cols -= dots;
    HWY_ALIGN T columns[max_dots][max_packed_depth + lanes];
    for (int64_t p = 0; dots > 0 && p < depth; ++p) {
      const T* from = b[cols / tile_cols] + cols % tile_cols + p * tile_cols;
      for (int j = 0; j < max_dots; ++j) columns[j][p] = from[j];
    }
    for (int64_t row = 0, height = 0; row < rows; row += height) {
      height = next_height(rows - row);
      for (int64_t col = 0; col < cols; col += tile_cols) {
        any_tile(spot_at(out, a, row, col, height, HWY_MIN(tile_cols, cols - col)),
                 b[col / tile_cols], pass);
      }
      if constexpr (is_float) {
        if (dots == 0) continue;
        (dots == 1 ? dot_tile<1> : dot_tile<max_dots>)(spot_at(out, a, row, cols, height, dots),
                                                       {columns[0], max_packed_depth + lanes},
                                                       pass);
      }
    }
  }

  static void multiply_unpacked(DenseRows<T> out, Input a, Input b, int64_t rows, int64_t cols,
                                int64_t depth, bool add, const Finish* finish, Prefetcher& next) {
    const int64_t tiles_down = (rows + gemm_tile_rows - 1) / gemm_tile_rows;
    const Pass pass{depth, add, finish, next, per_cache_line * tile_cols / tiles_down};
    alignas(64) T panel[max_unpacked_depth * tile_cols];
    for (int64_t col = 0; col < cols; col += tile_cols) {
      const int64_t width = HWY_MIN(tile_cols, cols - col);
      const Input source{b.data + col, b.pitch};
      int64_t row = 0;
      if (width == tile_cols && next_height(rows) == gemm_tile_rows) {
        row = gemm_tile_rows;
        tile<gemm_tile_rows, tile_vectors, true>(spot_at(out, a, 0, col, row, width), source, panel,
                                                 pass);
      } else {
        pack({panel, 0}, source, depth, width);
      }
      for (int64_t height = 0; row < rows; row += height) {
        height = next_height(rows - row);
        any_tile(spot_at(out, a, row, col, height, width), panel, pass);
      }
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

  static constexpr GemmKernels<T> kernels{
      lanes, tile_cols, pack, multiply, multiply_unpacked, apply, add_scaled_rows, add_dots};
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
