#include "cpu/ops/axis_walk.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "common/axes.hpp"
#include "common/tensor_loop.hpp"

namespace pd::plugins::host {
namespace {

// Returns element `index` of operand `k`, counted in row-major order over all but the last dim.
template <int N>
char* row_start(const Loop<N>& loop, int k, int64_t index) {
  int64_t offset = 0;
  for (int d = loop.rank - 2; d >= 0; index /= loop.dims[d--])
    offset += index % loop.dims[d] * loop.strides[k][d];
  const Operand& operand = loop.operands[k];
  return static_cast<char*>(operand.data) + offset * static_cast<int64_t>(size_of(operand.dtype));
}

// Whether each index is from -size to size - 1. It has no branch, so that it is vectorised.
template <class Index>
bool are_in_range(const Index* indices, int64_t count, uint64_t size) {
  uint64_t signs = 0;
  for (int64_t i = 0; i < count; ++i) {
    const auto index = static_cast<uint64_t>(int64_t{indices[i]});
    signs |= (index + size) | (size - 1 - index);
  }
  return signs >> 63U == 0;
}

bool is_dense_and_in_range(const IndexRun& run) {
  if (run.indices.step != (run.has_int64 ? 8 : 4)) return false;
  return run.has_int64 ? are_in_range(run.indices.at<int64_t>(0), run.count, run.axis_size)
                       : are_in_range(run.indices.at<int32_t>(0), run.count, run.axis_size);
}

// The least number of indices in a tile, where there are as many.
constexpr int64_t tile_area = 16 * 1024;

// How many lines a tile should have. `whole` is a tile of all the lines that lie side by side.
int64_t best_tile_width(const IndexTile& whole) {
  constexpr int64_t wide = 512;
  const IndexRun& row = whole.first_row;
  // Where the lines lie one after another in memory, narrow tiles share the work out better.
  if (std::abs(row.axis_step) <= std::abs(row.indexed.step))
    return std::clamp<int64_t>(tile_area / whole.first_line.count, 1, wide);
  // A slice that one index names is best moved in one piece.
  if (row.indices.step == 0) return std::max(wide, pieces_of(row.count, thread_count()));
  // Otherwise the tile's columns of the indexed tensor should stay in the cache.
  constexpr int64_t cached_bytes = 8 << 20;
  const int64_t column_bytes = std::max<int64_t>(row.axis_size * std::abs(row.indexed.step), 1);
  return std::clamp<int64_t>(cached_bytes / column_bytes, 64, wide);
}

}  // namespace

AxisWalk::AxisWalk(TensorRef indexed, TensorRef indices, TensorRef plain, int64_t axis)
    : axis_(static_cast<int>(axis_index(axis, indexed.rank()))) {
  // pdplug's inference has checked these, but Paddle's may not have.
  require(indices.dtype() == PD_DTYPE_INT32 || indices.dtype() == PD_DTYPE_INT64,
          "input 'indices' is ", indices.dtype(), "; expected int32 or int64");
  bool fits = indices.rank() == indexed.rank() && plain.rank() == indexed.rank();
  for (size_t d = 0; fits && d < indices.rank(); ++d) {
    fits = indices.shape()[d] <= plain.shape()[d] &&
           (static_cast<int>(d) == axis_ || indices.shape()[d] <= indexed.shape()[d]);
  }
  require(fits, "input 'indices' has the shape ", indices.shape(), ", which does not fit ",
          indexed.shape(), " and ", plain.shape());

  plugins::detail::make_flat(loop_, 1);
  if (indices.rank() == 0) return;
  axis_size_ = indexed.shape()[axis_];
  loop_.rank = static_cast<int>(indices.rank());
  for (int d = 0; d < loop_.rank; ++d) {
    loop_.dims[d] = indices.shape()[d];
    loop_.strides[0][d] = indexed.strides()[d];
    loop_.strides[1][d] = indices.strides()[d];
    loop_.strides[2][d] = plain.strides()[d];
  }
}

void AxisWalk::check(Buffer indices) const {
  Loop<1> distinct;
  distinct.rank = loop_.rank;
  distinct.operands[0] = {indices.data, indices.dtype};
  for (int d = 0; d < loop_.rank; ++d) {
    distinct.dims[d] = loop_.strides[1][d] == 0 ? 1 : loop_.dims[d];
    distinct.strides[0][d] = loop_.strides[1][d];
  }
  simplify(distinct);
  IndexRun run{};
  run.count = distinct.dims[distinct.rank - 1];
  run.axis_size = axis_size_;
  run.has_int64 = indices.dtype == PD_DTYPE_INT64;
  run.indices.step = distinct.strides[0][distinct.rank - 1] * (run.has_int64 ? 8 : 4);
  for (int64_t row = 0, rows = distinct.numel() / run.count; row < rows; ++row) {
    run.indices.data = row_start(distinct, 0, row);
    if (is_dense_and_in_range(run)) continue;
    for (int64_t i = 0; i < run.count; ++i) {
      if (run.is_in_range(i)) continue;
      fail(PD_ERROR_OUT_OF_RANGE, "input 'indices' holds ", run.raw_index(i), ", but dim ", axis_,
           " of 'arr' has the size ", axis_size_);
    }
  }
}

void AxisWalk::for_each_tile(Buffer indexed, Buffer indices, Buffer plain, Lines lines,
                             const std::function<bool(const IndexTile&)>& visit) const {
  if (indices.size == 0) return;
  Loop<3> across = loop_;
  across.operands[0] = {indexed.data, indexed.dtype};
  across.operands[1] = {indices.data, indices.dtype};
  across.operands[2] = {plain.data, plain.dtype};
  across.dims[axis_] = 1;
  simplify(across);

  const auto run_along = [&](const Loop<3>& loop, int dim) {
    const auto step = [&](const Loop<3>& of, int k, int d) {
      return of.strides[k][d] * static_cast<int64_t>(size_of(across.operands[k].dtype));
    };
    return IndexRun{{nullptr, step(loop, 0, dim)},
                    {nullptr, step(loop, 1, dim)},
                    {nullptr, step(loop, 2, dim)},
                    loop.dims[dim],
                    indices.dtype == PD_DTYPE_INT64,
                    axis_size_,
                    step(loop_, 0, axis_)};
  };
  IndexTile whole{run_along(loop_, axis_), run_along(across, across.rank - 1)};
  whole.first_line.indexed.step = 0;

  const int64_t length = whole.first_line.count;
  const int64_t width = whole.first_row.count;
  const int64_t tile_width = std::min(width, best_tile_width(whole));
  const int64_t tile_length =
      lines == Lines::whole ? length : std::min(length, pieces_of(tile_area, tile_width));
  const int64_t tiles_across = pieces_of(width, tile_width);
  const int64_t tiles_along = pieces_of(length, tile_length);
  const int64_t tiles = across.numel() / width * tiles_along * tiles_across;
  const auto bytes = static_cast<int64_t>(2 * size_of(plain.dtype));
  std::atomic<bool> met_bad_index = false;
  parallel_items(tiles, tile_width * tile_length * bytes, [&](int64_t begin, int64_t end) {
    // Tiles that continue each other's lines are visited as one.
    for (int64_t i = begin, joined = 0; i < end; i += joined) {
      joined = std::min(end - i, tiles_along - i % tiles_along);
      const int64_t row = i % tiles_along * tile_length;
      const int64_t column = i / tiles_along % tiles_across * tile_width;
      IndexTile tile = whole;
      int k = 0;
      for (Strand IndexRun::* strand : {&IndexRun::indexed, &IndexRun::indices, &IndexRun::plain}) {
        Strand& along = tile.first_line.*strand;
        Strand& sideways = tile.first_row.*strand;
        along.data = sideways.data = row_start(across, k++, i / tiles_across / tiles_along) +
                                     row * along.step + column * sideways.step;
      }
      tile.first_line.count = std::min(joined * tile_length, length - row);
      tile.first_row.count = std::min(tile_width, width - column);
      if (!visit(tile)) met_bad_index = true;
    }
  });
  if (met_bad_index) check(indices);
}

}  // namespace pd::plugins::host
