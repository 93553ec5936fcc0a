// The inner loops of a thin matrix product, compiled once per SIMD target. A product is thin if `a`
// has so few rows that the time goes to reading `b`, as when a model generates one token. So `b` is
// read where it lies, in its own dtype, and is never packed.
#ifndef PDPLUG_PLUGINS_CPU_THIN_LOOPS_HPP
#define PDPLUG_PLUGINS_CPU_THIN_LOOPS_HPP

#include <pdplug/data_type.h>

#include "cpu/gemm_loops.hpp"

namespace pd::plugins::host {

// out[rows, cols] += a[rows, depth] b[depth, cols]. No size is 0.
struct ThinProduct {
  int64_t rows, cols, depth;
  DenseRows<float> out;
  DenseRows<const float> a;
  DenseRows<const char> b;  // its dense lines, with a pitch in bytes
  // For quantized weights, each of these is [cols, depth / group_size]. The offsets may be null.
  int64_t group_size;
  DenseRows<const float> scales, offsets;
};

using ThinLoop = void (*)(const ThinProduct& product);

struct ThinLoops {
  ThinLoop by_columns;  // each line of `b` is a column
  ThinLoop by_rows;     // each line of `b` is a row; null for quantized weights
};

// The loops for a `b` of float32, a 16-bit float, int8, or uint8 with two weights in each byte.
ThinLoops thin_loops(Target target, PD_DataType dtype);

}  // namespace pd::plugins::host

#endif
