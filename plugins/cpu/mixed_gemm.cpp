#include "cpu/mixed_gemm.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "common/types.hpp"
#include "cpu/engine.hpp"
#include "cpu/long_sum.hpp"
#include "cpu/thin_loops.hpp"
#include "cpu/thread_pool.hpp"

namespace pd::plugins::host {
namespace {

// Whether to use the thin loops, for a `b` whose columns are dense, or else whose rows are.
bool is_thin(const Product& p, bool by_columns) {
  // With more rows, packing `b` is repaid. That takes longest if it must be transposed.
  const int64_t max_rows = by_columns && p.k >= 256 ? 24 : 12;
  // Shorter lines leave lanes empty.
  constexpr int64_t min_line = 32;
  // A dot product has a sum in each of at least four lanes.
  const int64_t max_depth = (by_columns ? 4 : 1) * max_float_terms;
  return p.dtype == PD_DTYPE_FLOAT32 && p.m <= max_rows && p.k <= max_depth &&
         (by_columns ? p.k : p.n) >= min_line && (p.a.col_stride == 1 || p.k == 1) &&
         (p.out.col_stride == 1 || p.n == 1);
}

// Calls run(part, first) for parts of the columns, of which `first` is the first. The `b` of each
// part is for `run` to set. A column of `b` takes `column_bytes`.
template <class Run>
void for_each_thin_part(const Product& p, int64_t column_bytes, int threads, const Run& run) {
  constexpr int64_t unit = 64;
  const int64_t repaid = threads == 1 ? 1 : p.n * column_bytes / min_bytes_per_thread;
  parallel_for(pieces_of(p.n, unit), repaid, [&](int64_t begin, int64_t end) {
    const int64_t first = begin * unit;
    ThinProduct part{};
    part.rows = p.m;
    part.cols = std::min(end * unit, p.n) - first;
    part.depth = p.k;
    part.out = {&p.out.at<float>(0, first), p.out.row_stride};
    part.a = {static_cast<const float*>(p.a.data), p.a.row_stride};
    for (int64_t row = 0; row < p.m && !p.accumulate; ++row)
      std::fill_n(part.out[row], part.cols, 0.0F);
    run(part, first);
  });
}

// The dense lines of a matrix whose rows are dense.
DenseRows<const char> lines_of(TypedMatrix rows) {
  return {static_cast<const char*>(rows.matrix.data),
          rows.matrix.row_stride * static_cast<int64_t>(size_of(rows.dtype))};
}

// Makes some of `b` in the product's dtype, in the memory that it is given, and describes it.
using Widener = std::function<Matrix(void* memory, Interval depth, Interval cols)>;

// Widens `b` a block at a time, which stays in the L2 cache. Each block starts at an even depth.
void multiply_in_blocks(const Product& p, int threads, const Widener& widen) {
  constexpr int64_t side = 256;
  const int64_t strips = pieces_of(pieces_of(p.n, side), threads) * threads;
  const int64_t width = pieces_of(pieces_of(p.n, strips), 64) * 64;
  const auto strip = [&](int64_t index, int strip_threads) {
    const Interval cols{index * width, std::min((index + 1) * width, p.n)};
    const std::unique_ptr<char[]> memory(
        new char[std::min(side, p.k) * cols.size() * size_of(p.dtype)]);
    Product part = p;
    part.n = cols.size();
    part.out = TypedMatrix{p.out, p.dtype}.from(0, cols.begin).matrix;
    for (int64_t begin = 0; begin < p.k; begin += side, part.accumulate = true) {
      part.k = std::min(side, p.k - begin);
      part.a = TypedMatrix{p.a, p.dtype}.from(0, begin).matrix;
      part.b = widen(memory.get(), {begin, begin + part.k}, cols);
      gemm(part, strip_threads);
    }
  };
  const int64_t count = pieces_of(p.n, width);
  if (threads > 1) return for_each_task(count, p.cost() / static_cast<double>(count), strip);
  for (int64_t index = 0; index < count; ++index) strip(index, 1);
}

// Writes to[cols, depth].
template <class W>
void dequantize(W* to, const QuantizedWeights& weights, Interval depth, Interval cols) {
  const int64_t size = weights.group_size;
  const int64_t first_group = depth.begin / size;
  const int64_t groups = pieces_of(depth.end, size) - first_group;
  std::vector<W> scales(cols.size() * groups), offsets(cols.size() * groups);
  const auto read = [&](W* values, TypedMatrix from) {
    convert_matrix(typed_rows(values, groups), from.from(cols.begin, first_group), cols.size(),
                   groups);
  };
  read(scales.data(), weights.scales);
  if (weights.offsets.dtype != PD_DTYPE_UNDEFINED) read(offsets.data(), weights.offsets);

  const bool is_packed = weights.levels.dtype == PD_DTYPE_UINT8;
  const int64_t count = is_packed ? depth.size() / 2 : depth.size();
  std::vector<uint8_t> bytes(cols.size() * count);
  const TypedMatrix levels = weights.levels.from(cols.begin, depth.begin / (is_packed ? 2 : 1));
  copy_matrix({bytes.data(), count, 1}, levels.matrix, cols.size(), count, 1);
  for (int64_t i = 0; i < cols.size() * groups; ++i) {
    const int64_t start = (first_group + i % groups) * size - depth.begin;
    const int64_t row = i / groups * depth.size();
    const int64_t begin = row + std::max<int64_t>(start, 0);
    const int64_t end = row + std::min(start + size, depth.size());
    const W scale = scales[i], offset = offsets[i];
    const uint8_t* from = bytes.data();
    if (!is_packed) {
      for (int64_t k = begin; k < end; ++k)
        to[k] = W(static_cast<int8_t>(from[k])) * scale + offset;
      continue;
    }
    for (int64_t k = begin / 2; k < end / 2; ++k) {
      to[2 * k] = W(from[k] % 16 - 8) * scale + offset;
      to[2 * k + 1] = W(static_cast<int>(from[k] >> 4U) - 8) * scale + offset;
    }
  }
}

// How many scales a thread holds as float32 at a time.
constexpr int64_t max_thin_scales = 4096;

void multiply_quantized_part(ThinProduct part, const QuantizedWeights& weights, int64_t first) {
  const ThinLoop loop = thin_loops(default_target(), weights.levels.dtype).by_columns;
  const int64_t groups = part.depth / weights.group_size;
  float scales[max_thin_scales], offsets[max_thin_scales];
  const auto read = [&](float* to, TypedMatrix from) -> DenseRows<const float> {
    if (from.dtype == PD_DTYPE_UNDEFINED) return {};
    convert_matrix(typed_rows(to, groups), from.from(first, 0), part.cols, groups);
    return {to, groups};
  };
  part.group_size = weights.group_size;
  for (const int64_t end = first + part.cols; first < end; first += part.cols) {
    part.cols = std::min(max_thin_scales / groups, end - first);
    part.b = lines_of(weights.levels.from(first, 0));
    part.scales = read(scales, weights.scales);
    part.offsets = read(offsets, weights.offsets);
    loop(part);
    part.out.data += part.cols;
  }
}

}  // namespace

void convert_matrix(TypedMatrix to, TypedMatrix from, int64_t rows, int64_t cols) {
  if (rows == 0 || cols == 0) return;
  Loop<2> loop;
  loop.rank = 2;
  loop.dims[0] = rows;
  loop.dims[1] = cols;
  int k = 0;
  for (const TypedMatrix& operand : {to, from}) {
    loop.operands[k] = {operand.matrix.data, operand.dtype};
    loop.strides[k][0] = operand.matrix.row_stride;
    loop.strides[k++][1] = operand.matrix.col_stride;
  }
  simplify(loop);
  copy(loop);
}

void mixed_gemm(const Product& p, PD_DataType b_dtype, int threads) {
  const TypedMatrix b{p.b, b_dtype};
  const bool by_columns = p.b.row_stride == 1;
  // gemm reads long rows as streams that lie far apart, which is faster than the thin loops' bands.
  const bool suits_gemm = b_dtype == p.dtype && p.m == 1 && !by_columns && p.n > 256;
  if ((by_columns || p.b.col_stride == 1) && is_thin(p, by_columns) && !suits_gemm) {
    const ThinLoops loops = thin_loops(default_target(), b_dtype);
    const int64_t column_bytes = p.k * static_cast<int64_t>(size_of(b_dtype));
    return for_each_thin_part(p, column_bytes, threads, [&](ThinProduct part, int64_t first) {
      part.b = lines_of(by_columns ? b.from(0, first).transposed() : b.from(0, first));
      (by_columns ? loops.by_columns : loops.by_rows)(part);
    });
  }
  if (b_dtype == p.dtype) return gemm(p, threads);
  multiply_in_blocks(p, threads, [&](void* memory, Interval depth, Interval cols) {
    const Matrix block =
        by_columns ? Matrix{memory, 1, depth.size()} : Matrix{memory, cols.size(), 1};
    convert_matrix({block, p.dtype}, b.from(depth.begin, cols.begin), depth.size(), cols.size());
    return block;
  });
}

void quantized_gemm(const Product& p, const QuantizedWeights& weights, int threads) {
  if (is_thin(p, true) && weights.levels.matrix.col_stride == 1 &&
      p.k / weights.group_size <= max_thin_scales) {
    return for_each_thin_part(p, p.k, threads, [&](const ThinProduct& part, int64_t first) {
      multiply_quantized_part(part, weights, first);
    });
  }
  multiply_in_blocks(p, threads, [&](void* memory, Interval depth, Interval cols) {
    visit_wide_float(p.dtype, [&](auto type) {
      dequantize(static_cast<typename decltype(type)::type*>(memory), weights, depth, cols);
    });
    return Matrix{memory, 1, depth.size()};
  });
}

}  // namespace pd::plugins::host
