// The inner loops of the portable matrix product and of max pooling, compiled once per SIMD target.
#ifndef PDPLUG_PLUGINS_COMMON_HOST_NETWORK_LOOPS_HPP
#define PDPLUG_PLUGINS_COMMON_HOST_NETWORK_LOOPS_HPP

#include <cstdint>
#include <tuple>

#include "common/host/target.hpp"

namespace pd::plugins::host {

inline constexpr int64_t gemm_tile_rows = 6;
inline constexpr int64_t max_gemm_tile_bytes = 128;  // in one row

template <class T>
struct GemmKernels {
  int64_t tile_cols;
  // out[tile rows, tile_cols] = the product of a[depth, tile rows], transposed, and
  // b[depth, tile_cols]. All three are dense.
  void (*tile)(T* out, const T* a, const T* b, int64_t depth);
  T (*dot)(const T* a, const T* b, int64_t count);
  void (*add_scaled)(T* out, T factor, const T* b, int64_t count);
};

// Integers are unsigned, so that they wrap.
using GemmTable = std::tuple<GemmKernels<float>, GemmKernels<double>, GemmKernels<uint32_t>,
                             GemmKernels<uint64_t>>;

const GemmTable& gemm_kernels(Target target);

// Windows of `rows` by `cols` that follow each other along the lines of an image.
struct WindowRun {
  const float* image;
  int64_t line;   // the elements in one line
  int64_t first;  // the index of the first window's first element
  int64_t rows, cols, count;
  int64_t stride;  // 1 or 2. With 2, the element after each window's line must be readable.
};

// Writes each window's first greatest value, or last NaN, and its index unless `where` is null.
using MaxOfWindows = void (*)(const WindowRun& run, float* out, int32_t* where);
inline constexpr int64_t min_window_run = 8;

MaxOfWindows max_of_windows(Target target);

}  // namespace pd::plugins::host

#endif
