#include "cpu/ops/axis_walk.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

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

template <int64_t Size, bool Takes>
void move_elements(const IndexRun& given) {
  const IndexRun run = given;  // a local, which the compiler knows that no write can change
  const auto move = [](char* indexed, char* plain, size_t bytes) {
    Takes ? std::memcpy(plain, indexed, bytes) : std::memcpy(indexed, plain, bytes);
  };
  if (run.indices.step == 0 && run.indexed.step == Size && run.plain.step == Size)
    return move(run.named(0), run.plain.data, run.count * Size);
  for (int64_t i = 0; i < run.count; ++i) move(run.named(i), run.plain.at(i), Size);
}

template <bool Takes>
IndexRunFunction move_function(PD_DataType dtype) {
  constexpr IndexRunFunction by_log_size[] = {move_elements<1, Takes>, move_elements<2, Takes>,
                                              move_elements<4, Takes>, move_elements<8, Takes>,
                                              move_elements<16, Takes>};
  return by_log_size[__builtin_ctzll(size_of(dtype))];
}

}  // namespace

IndexRunFunction take_function(PD_DataType dtype) { return move_function<true>(dtype); }
IndexRunFunction put_function(PD_DataType dtype) { return move_function<false>(dtype); }

void IndexTile::for_each_run(IndexRunFunction visit) const {
  const bool in_rows =
      first_line.count == 1 ||
      (first_row.count >= 4 && std::abs(first_row.indexed.step) < std::abs(first_line.axis_step));
  const int64_t runs = in_rows ? first_line.count : first_row.count;
  for (int64_t i = 0; i < runs; ++i) visit(in_rows ? row(i) : line(i));
}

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
  if (indices.size == 0) return;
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
  run.has_int64 = indices.dtype == PD_DTYPE_INT64;
  run.indices.step = distinct.strides[0][distinct.rank - 1] * (run.has_int64 ? 8 : 4);
  for (int64_t row = 0, rows = distinct.numel() / run.count; row < rows; ++row) {
    run.indices.data = row_start(distinct, 0, row);
    for (int64_t i = 0; i < run.count; ++i) {
      const int64_t index = run.raw_index(i);
      if (index >= -axis_size_ && index < axis_size_) continue;
      fail(PD_ERROR_OUT_OF_RANGE, "input 'indices' holds ", index, ", but dim ", axis_,
           " of 'arr' has the size ", axis_size_);
    }
  }
}

void AxisWalk::for_each_tile(Buffer indexed, Buffer indices, Buffer plain, Lines lines,
                             const std::function<void(const IndexTile&)>& visit) const {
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
  // Where the lines lie one after another in memory, narrow tiles share the work out better.
  const bool axis_is_inner =
      std::abs(whole.first_line.axis_step) <= std::abs(whole.first_row.indexed.step);
  constexpr int64_t area = 16 * 1024;
  const int64_t tile_width =
      std::min(width, axis_is_inner ? std::clamp<int64_t>(area / length, 1, IndexTile::max_width)
                                    : IndexTile::max_width);
  const int64_t tile_length = lines == Lines::whole ? length : std::min(length, area / tile_width);
  const int64_t tiles_across = pieces_of(width, tile_width);
  const int64_t tiles_along = pieces_of(length, tile_length);
  const int64_t tiles = across.numel() / width * tiles_along * tiles_across;
  const auto bytes = static_cast<int64_t>(2 * size_of(plain.dtype));
  parallel_items(tiles, tile_width * tile_length * bytes, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t column = i % tiles_across * tile_width;
      const int64_t row = i / tiles_across % tiles_along * tile_length;
      IndexTile tile = whole;
      int k = 0;
      for (Strand IndexRun::* strand : {&IndexRun::indexed, &IndexRun::indices, &IndexRun::plain}) {
        Strand& along = tile.first_line.*strand;
        Strand& sideways = tile.first_row.*strand;
        along.data = sideways.data = row_start(across, k++, i / tiles_across / tiles_along) +
                                     row * along.step + column * sideways.step;
      }
      tile.first_line.count = std::min(tile_length, length - row);
      tile.first_row.count = std::min(tile_width, width - column);
      visit(tile);
    }
  });
}

}  // namespace pd::plugins::host
