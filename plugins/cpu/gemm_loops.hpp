// The inner loops of the matrix product, compiled once per SIMD target.
//
// A tile is the part of the output whose sums fit in the vector registers. A panel is a dense copy
// of the columns of `b` that a tile needs, and "packing" is making such copies.
#ifndef PDPLUG_PLUGINS_CPU_GEMM_LOOPS_HPP
#define PDPLUG_PLUGINS_CPU_GEMM_LOOPS_HPP

#include <cstdint>
#include <tuple>

#include "cpu/prefetcher.hpp"
#include "cpu/target.hpp"

namespace pd::plugins::host {

inline constexpr int64_t gemm_tile_rows = 6;
// The most depth of a packed block, and of a call of `multiply_unpacked`.
inline constexpr int64_t max_packed_depth = 1024;
inline constexpr int64_t max_unpacked_depth = 128;

// Rows that are each dense, and start `pitch` elements apart.
template <class T>
struct DenseRows {
  T* data;
  int64_t pitch;

  T* operator[](int64_t row) const { return data + row * pitch; }
};

// Panels of [depth, tile_cols] elements, which start `pitch` elements apart.
template <class T>
using Panels = DenseRows<T>;

// What is done to a float32 output once its sums are complete: it gets a bias for each row, then a
// residual of its own shape, and then a ReLU. Either pointer may be null.
struct Finish {
  const float* bias;
  DenseRows<const float> residual;
  bool relu;

  Finish from(int64_t row, int64_t col) const {
    return {bias ? bias + row : nullptr,
            {residual.data ? residual[row] + col : nullptr, residual.pitch},
            relu};
  }
};

template <class T>
struct GemmKernels {
  int64_t lanes;      // the elements in a vector
  int64_t tile_cols;  // a multiple of `lanes`

  // Copies from[depth, cols] into panels, and pads the last vector of each row with zeros.
  void (*pack)(Panels<T> to, DenseRows<const T> from, int64_t depth, int64_t cols);
  // out[rows, cols] = a[rows, depth] b[depth, cols], plus what `out` held if `add` is set.
  // `finish`, unless it is null, is applied to each tile before that is stored.
  void (*multiply)(DenseRows<T> out, DenseRows<const T> a, Panels<const T> b, int64_t rows,
                   int64_t cols, int64_t depth, bool add, const Finish* finish);
  // The same for a `b` that is read where it lies. Each panel is packed as its first tile is
  // computed, and stays in the L1 cache for the others. Meanwhile `next` fetches the next block.
  void (*multiply_unpacked)(DenseRows<T> out, DenseRows<const T> a, DenseRows<const T> b,
                            int64_t rows, int64_t cols, int64_t depth, bool add,
                            const Finish* finish, Prefetcher& next);
  void (*apply)(const Finish& finish, DenseRows<T> out, int64_t rows, int64_t cols);

  // These two are for a single row of `a`. They add to out[cols], and need no packing.
  // The first takes b[depth, cols], and the second its transpose.
  void (*add_scaled_rows)(T* out, const T* a, DenseRows<const T> b, int64_t depth, int64_t cols);
  void (*add_dots)(T* out, const T* a, DenseRows<const T> b, int64_t depth, int64_t cols);
};

// Integers are unsigned, so that they wrap.
using GemmTable = std::tuple<GemmKernels<float>, GemmKernels<double>, GemmKernels<uint32_t>,
                             GemmKernels<uint64_t>>;

const GemmTable& gemm_kernels(Target target);

}  // namespace pd::plugins::host

#endif
