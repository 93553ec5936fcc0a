// Launch shapes for the row, reduction and matrix kernels. Plain host code.
#pragma once

#include <pdplug/span.hpp>

#include <vector>

#include "common/axes.hpp"
#include "common/loop.hpp"

namespace pd::cuda {

using plugins::AxisSplit;

// How a kernel that makes several passes over each row holds one. A row that fits in registers is
// read from memory once.
struct RowPlan {
  // The number is of elements per thread.
  enum class Kind : uint8_t { kVectors16, kVectors32, kElements8, kStreamed };
  Kind kind;
  int threads_per_row;  // a power of two up to a warp, or else whole warps
  int rows_per_block;   // 1 unless a row takes a warp or less
};
RowPlan plan_rows(int64_t length, size_t element_size, bool aligned);

// One pass of a reduction, from [outer, length, inner] to [outer, parts, inner].
struct ReducePass {
  AxisSplit shape;
  int64_t parts;
  int64_t part_length;
  int inner_threads;   // these two are powers of two,
  int length_threads;  // and the rest of a block spans `outer`
  int64_t blocks;
};

// At least one pass. No axes means all of them. The input may be empty, but not the result.
std::vector<ReducePass> plan_reduction(Shape shape, Shape axes);

// A running sum, whose parts each give a thread kScanRun neighbours. The shape is not empty.
constexpr int kScanRun = 4;
ReducePass plan_scan(AxisSplit shape);

// out = x y for each index of `batch`, whose operands are out, x and y, and whose strides count
// elements. The matrices are row-major, and m, n and k are their sizes after any transposing.
struct MatmulPlan {
  int64_t m, n, k;
  bool transpose_x, transpose_y;
  plugins::Loop<3> batch;
};
MatmulPlan plan_matmul(Shape x, Shape y, bool transpose_x, bool transpose_y);

}  // namespace pd::cuda
