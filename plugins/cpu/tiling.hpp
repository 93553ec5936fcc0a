// Cuts a loop into two-dimensional tiles that fit the cache, and numbers them.
#ifndef PDPLUG_PLUGINS_CPU_TILING_HPP
#define PDPLUG_PLUGINS_CPU_TILING_HPP

#include <cstdint>

#include "common/loop.hpp"
#include "cpu/kernels.hpp"
#include "cpu/thread_pool.hpp"

namespace pd::plugins::host {

// The most bytes that one operand has in a buffer. Only a transposed tile is larger, and it passes
// through the buffers in strips of rows.
inline constexpr int64_t max_tile_bytes = 32 * 1024;

// Shorter rows are packed together, so that one kernel call covers many.
inline constexpr int64_t min_cols_per_call = 48;

// A loop that touches no more than this stays in a core's own caches.
inline constexpr int64_t max_near_bytes = 768 * 1024;

// A smaller output is likely to be in the cache still when it is next read.
inline constexpr int64_t min_streamed_bytes = 12 * 1024 * 1024;

// How many threads have enough of the loop each to repay handing it over.
template <int N>
int64_t threads_repaid(const Loop<N>& loop) {
  int64_t bytes = 0;
  for (const Operand& operand : loop.operands) bytes += element_bytes(operand.dtype);
  return loop.numel() * bytes / min_bytes_per_thread;
}

// Whether the output is large and dense enough to be better written past the cache.
template <int N>
bool may_stream(const Loop<N>& loop) {
#ifndef __x86_64__
  // Highway's streaming store is an ordinary one elsewhere.
  return false;
#endif
  const int64_t bytes = loop.numel() * element_bytes(loop.operands[0].dtype);
  if (loop.strides[0][loop.rank - 1] != 1 || bytes < min_streamed_bytes) return false;
  // Work in place has read each line into the cache already.
  for (int k = 1; k < N; ++k) {
    if (loop.operands[k].data == loop.operands[0].data) return false;
  }
  return true;
}

// The same part of each operand.
template <int N>
struct TileSet {
  Tile operands[N];
  int64_t rows;
  int64_t cols;
};

// A tile's columns run along the loop's last dim, and its rows along one other. Tiles are numbered
// in the output's order, unless the input gains more from another. The loop must outlive this.
template <int N>
class Tiling {
 public:
  explicit Tiling(const Loop<N>& loop);

  int64_t tile_count() const { return tile_count_; }
  int64_t element_size(int operand) const { return sizes_[operand]; }
  // A buffer holds this many rows of a transposed tile twice over, and any other tile whole.
  int64_t strip_rows() const { return strip_rows_; }
  // Whether some input is closer to dense down a tile's columns than along its rows.
  bool transposes() const { return transposes_; }
  // Whether the output is better written past the cache.
  bool streams() const { return streams_; }
  // Whether the inputs need asking for ahead of time. True whenever streams() is.
  bool prefetches() const { return prefetches_; }

  // Visits tiles in order, from any one. Past the last it wraps to the first.
  class Cursor {
   public:
    Cursor(const Tiling& tiling, int64_t tile);
    TileSet<N> next();

   private:
    void step(int dim, int64_t by);

    const Tiling& tiling_;
    int64_t offsets_[N] = {};  // from the dims that a tile does not span
    int64_t index_[PD_MAX_RANK];
  };

 private:
  void choose_row_dim();
  int64_t tile_bytes() const;
  void choose_shape();
  void choose_transposed_shape();
  void choose_order();
  int64_t shift_for(int operand, int dim, int64_t extent) const;
  int64_t output_run() const;

  const Loop<N>& loop_;
  int64_t sizes_[N];
  int64_t counts_[PD_MAX_RANK];  // tiles along each dim
  int order_[PD_MAX_RANK];       // the dims, from the one whose index changes least often
  int64_t tile_count_ = 1;
  int64_t bytes_touched_ = 0;
  int64_t tile_rows_ = 1;
  int64_t tile_cols_ = 1;
  int64_t strip_rows_ = 1;
  // The first tile each way is this much smaller, so that the others start on a cache line.
  int64_t row_shift_ = 0;
  int64_t col_shift_ = 0;
  int col_dim_;
  int row_dim_;  // -1 for a loop of rank 1
  bool transposes_ = false;
  bool streams_ = false;
  bool prefetches_ = false;
};

extern template class Tiling<2>;
extern template class Tiling<3>;
extern template class Tiling<4>;

}  // namespace pd::plugins::host

#endif
