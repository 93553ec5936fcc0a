#include "cpu/tiling.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "cpu/thread_pool.hpp"

namespace pd::plugins::host {
namespace {

// A tile of fewer elements costs more to set up than to run.
constexpr int64_t min_tile_elements = 64;

// A loop that touches more than this is assumed to wait on memory.
constexpr int64_t max_cached_bytes = 8 * 1024 * 1024;

// The hardware does not start to prefetch a run that is no longer than this.
constexpr int64_t max_unforeseen_run_bytes = 16 * cache_line;

// How much of a transposed input to read in one place, and of its output to write in one place. A
// run at an odd pitch shares a line with each neighbour, so short runs move many lines twice.
constexpr int64_t input_run_bytes = 8 * cache_line;
constexpr int64_t output_run_bytes = 16 * cache_line;

// Limits on those runs in elements, because each element is in a different line of the other side.
constexpr int64_t max_run_rows = 128;
constexpr int64_t max_run_cols = 256;

constexpr int64_t round_pitch = 16 * cache_line;
constexpr int64_t strip_bytes = max_tile_bytes / 2;

// A small loop, which has one tile, is spared the division.
int64_t tiles_covering(int64_t extent, int64_t tile) {
  return extent <= tile ? 1 : pieces_of(extent, tile);
}

// As much of `extent` as `room` allows, in whole vectors where it must be cut.
int64_t fit(int64_t extent, int64_t room) {
  if (extent <= room) return extent;
  return room >= 64 ? room / 64 * 64 : room >= 16 ? room / 16 * 16 : room;
}

}  // namespace

template <int N>
Tiling<N>::Tiling(const Loop<N>& loop)
    : loop_(loop), col_dim_(loop.rank - 1), row_dim_(loop.rank - 2) {
  const int64_t numel = loop.numel();
  for (int k = 0; k < N; ++k) {
    sizes_[k] = element_bytes(loop.operands[k].dtype);
    bytes_touched_ += numel * sizes_[k];
  }
  choose_row_dim();
  transposes_ ? choose_transposed_shape() : choose_shape();
  choose_order();
  streams_ = may_stream(loop) && output_run() * sizes_[0] >= 4 * cache_line;
  const int64_t run = loop.dims[col_dim_] * std::abs(loop.strides[1][col_dim_]);
  const bool jumps = row_dim_ >= 0 && run * sizes_[1] <= max_unforeseen_run_bytes &&
                     run * sizes_[1] >= 2 * cache_line &&
                     std::abs(loop.strides[1][row_dim_]) >= 2 * run;
  // The hardware alone falls behind a loop that mostly reads, as a narrowing cast does.
  const bool narrows = sizes_[1] > sizes_[0];
  prefetches_ = streams_ || (transposes_ && bytes_touched_ > max_cached_bytes) ||
                ((jumps || narrows) && bytes_touched_ > 2 * max_cached_bytes);
  if (prefetches_) {
    col_shift_ = shift_for(0, col_dim_, tile_cols_);
    for (int k = 1; k < N && transposes_; ++k) {
      row_shift_ = std::max(row_shift_, shift_for(k, row_dim_, tile_rows_));
    }
  }
  for (int d = 0; d < loop.rank; ++d) {
    counts_[d] = d == col_dim_   ? tiles_covering(loop.dims[d] + col_shift_, tile_cols_)
                 : d == row_dim_ ? tiles_covering(loop.dims[d] + row_shift_, tile_rows_)
                                 : loop.dims[d];
    tile_count_ *= counts_[d];
  }
}

template <int N>
void Tiling<N>::choose_row_dim() {
  if (row_dim_ < 0) return;
  for (int k = 1; k < N && !transposes_; ++k) {
    int64_t densest = std::abs(loop_.strides[k][col_dim_]);
    for (int d = 0; d < col_dim_; ++d) {
      const int64_t stride = std::abs(loop_.strides[k][d]);
      if (stride == 0 || stride >= densest) continue;
      densest = stride;
      row_dim_ = d;
      transposes_ = true;
    }
  }
  for (int d = col_dim_ - 1; d >= 0; --d) {
    if (loop_.dims[row_dim_] * loop_.dims[col_dim_] >= min_tile_elements) break;
    if (loop_.dims[d] > loop_.dims[row_dim_]) row_dim_ = d;
  }
}

template <int N>
int64_t Tiling<N>::tile_bytes() const {
  // From memory, a tile is also how far ahead the input is prefetched.
  const bool from_memory = bytes_touched_ > max_cached_bytes;
  bool buffered = loop_.dims[col_dim_] < min_cols_per_call;
  for (int k = 0; k < N; ++k) buffered = buffered || loop_.strides[k][col_dim_] != 1;
  const bool only_moves = N == 2 && loop_.operands[0].dtype == loop_.operands[1].dtype;
  if (from_memory) return buffered && only_moves ? max_tile_bytes / 8 : max_tile_bytes / 2;
  // Buffers must stay in the first-level cache while the operands pass through it.
  return buffered && !only_moves ? max_tile_bytes / 4 : max_tile_bytes;
}

template <int N>
void Tiling<N>::choose_shape() {
  const int64_t rows = row_dim_ < 0 ? 1 : loop_.dims[row_dim_];
  const int64_t room = tile_bytes() / *std::max_element(sizes_, sizes_ + N);
  tile_cols_ = fit(loop_.dims[col_dim_], room);
  strip_rows_ = tile_rows_ = fit(rows, room / tile_cols_);
}

template <int N>
void Tiling<N>::choose_transposed_shape() {
  const int64_t rows = loop_.dims[row_dim_];
  const int64_t widest = *std::max_element(sizes_, sizes_ + N);
  const int64_t room = strip_bytes / widest;
  // Runs at a round pitch crowd into a few cache sets, which hold only a smaller tile.
  const bool crowded = loop_.strides[0][row_dim_] * sizes_[0] % round_pitch == 0 ||
                       loop_.strides[1][col_dim_] * sizes_[1] % round_pitch == 0;
  // With few columns, the lines that two tiles share stay in the cache, so short runs cost little.
  const bool narrow = loop_.dims[col_dim_] <= max_run_cols / 2;
  const int64_t output_run = std::min(output_run_bytes / widest, max_run_cols / (crowded ? 2 : 1));
  const int64_t input_run =
      std::min(input_run_bytes / (crowded || narrow ? 2 : 1) / sizes_[1], max_run_rows);
  tile_cols_ = fit(loop_.dims[col_dim_], std::max(output_run, room / rows));
  strip_rows_ = fit(rows, room / tile_cols_);
  tile_rows_ = fit(rows, std::max(input_run, 2 * strip_rows_));
}

// A tile that reads short runs leaves the rest of their lines and pages to the tiles beside it in
// the input. Those come next, if the output is written in long runs whatever the order.
template <int N>
void Tiling<N>::choose_order() {
  std::iota(order_, order_ + loop_.rank, 0);
  if (loop_.rank < 3 || bytes_touched_ <= max_near_bytes) return;
  const auto stride = [&](int d) { return std::abs(loop_.strides[1][d]); };
  const int64_t run = transposes_ ? loop_.dims[row_dim_] * stride(row_dim_)
                                  : loop_.dims[col_dim_] * stride(col_dim_);
  if (run * sizes_[1] > max_unforeseen_run_bytes || output_run() * sizes_[0] < output_run_bytes)
    return;
  int nearest = -1;
  for (int d = 0; d < col_dim_; ++d) {
    if (d != row_dim_ && stride(d) != 0 && (nearest < 0 || stride(d) < stride(nearest)))
      nearest = d;
  }
  if (nearest < 0 || stride(nearest) >= std::max(stride(row_dim_), stride(col_dim_))) return;
  std::rotate(order_ + nearest, order_ + nearest + 1, order_ + loop_.rank);
}

// How many elements of the output a tile writes in one place.
template <int N>
int64_t Tiling<N>::output_run() const {
  const bool rows_adjoin = row_dim_ >= 0 && loop_.strides[0][row_dim_] == tile_cols_;
  return tile_cols_ * (rows_adjoin ? tile_rows_ : 1);
}

template <int N>
int64_t Tiling<N>::shift_for(int operand, int dim, int64_t extent) const {
  if (loop_.strides[operand][dim] != 1 || loop_.dims[dim] < 4 * extent) return 0;
  const auto address = reinterpret_cast<uintptr_t>(loop_.operands[operand].data);
  return static_cast<int64_t>(address % cache_line) / sizes_[operand] % extent;
}

template <int N>
Tiling<N>::Cursor::Cursor(const Tiling& tiling, int64_t tile) : tiling_(tiling) {
  for (int i = tiling.col_dim_; i >= 0; --i) {
    const int d = tiling.order_[i];
    index_[d] = 0;
    if (tile == 0) continue;
    step(d, tile % tiling.counts_[d]);
    tile /= tiling.counts_[d];
  }
}

template <int N>
void Tiling<N>::Cursor::step(int dim, int64_t by) {
  index_[dim] += by;
  if (dim == tiling_.row_dim_ || dim == tiling_.col_dim_) return;
  for (int k = 0; k < N; ++k) offsets_[k] += by * tiling_.loop_.strides[k][dim];
}

template <int N>
TileSet<N> Tiling<N>::Cursor::next() {
  const Loop<N>& loop = tiling_.loop_;
  const int row_dim = tiling_.row_dim_;
  const int col_dim = tiling_.col_dim_;
  const int64_t col_end = (index_[col_dim] + 1) * tiling_.tile_cols_ - tiling_.col_shift_;
  const int64_t col = std::max<int64_t>(col_end - tiling_.tile_cols_, 0);
  const int64_t row_end =
      row_dim < 0 ? 1 : (index_[row_dim] + 1) * tiling_.tile_rows_ - tiling_.row_shift_;
  const int64_t row = std::max<int64_t>(row_end - tiling_.tile_rows_, 0);

  TileSet<N> tiles;
  tiles.rows = row_dim < 0 ? 1 : std::min(row_end, loop.dims[row_dim]) - row;
  tiles.cols = std::min(col_end, loop.dims[col_dim]) - col;
  for (int k = 0; k < N; ++k) {
    Tile& tile = tiles.operands[k];
    tile.row_stride = row_dim < 0 ? 0 : loop.strides[k][row_dim];
    tile.col_stride = loop.strides[k][col_dim];
    const int64_t offset = offsets_[k] + row * tile.row_stride + col * tile.col_stride;
    tile.data = static_cast<char*>(loop.operands[k].data) + offset * tiling_.sizes_[k];
  }

  for (int i = col_dim; i >= 0; --i) {
    const int d = tiling_.order_[i];
    const bool wraps = index_[d] + 1 == tiling_.counts_[d];
    step(d, wraps ? -index_[d] : 1);
    if (!wraps) break;
  }
  return tiles;
}

template class Tiling<2>;
template class Tiling<3>;
template class Tiling<4>;

}  // namespace pd::plugins::host
