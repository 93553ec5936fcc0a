// The inner loops of the portable matrix product, compiled once per SIMD target.
#ifndef PDPLUG_PLUGINS_COMMON_HOST_GEMM_LOOPS_HPP
#define PDPLUG_PLUGINS_COMMON_HOST_GEMM_LOOPS_HPP

#include <cstdint>
#include <tuple>

#include "cpu/target.hpp"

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

}  // namespace pd::plugins::host

#endif
