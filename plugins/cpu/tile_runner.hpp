// Each tile takes up to three steps: strided inputs are gathered into dense buffers, a row kernel
// computes, and the result is scattered or streamed out. A step that is not needed is skipped.
#ifndef PDPLUG_PLUGINS_CPU_TILE_RUNNER_HPP
#define PDPLUG_PLUGINS_CPU_TILE_RUNNER_HPP

#include <algorithm>
#include <cstring>

#include "cpu/engine.hpp"
#include "cpu/kernels.hpp"
#include "cpu/prefetcher.hpp"
#include "cpu/tiling.hpp"

namespace pd::plugins::host {

// Runs tiles on one thread. A null kernel copies bits.
template <int N>
class TileRunner {
 public:
  TileRunner(const Tiling<N>& tiling, const MoveKernels& moves, RowKernel kernel)
      : tiling_(tiling), moves_(moves), kernel_(kernel) {}

  void run(int64_t begin, int64_t end) {
    typename Tiling<N>::Cursor cursor(tiling_, begin);
    if (!tiling_.prefetches()) {
      for (int64_t i = begin; i < end; ++i) run_tile(cursor.next());
      return;
    }
    TileSet<N> tiles = cursor.next();
    for (int64_t i = begin; i < end; ++i) {
      const TileSet<N> following = cursor.next();
      for (int k = 1; k < N; ++k) {
        prefetchers_[k].start(following.operands[k], following.rows, following.cols, size(k));
      }
      run_tile(tiles);
      tiles = following;
    }
    if (tiling_.streams()) moves_.end_streaming();
  }

 private:
  // Writing in short bursts, with prefetches between, keeps reads and writes in flight together.
  static constexpr int64_t burst_bytes = 512;

  struct Gathered {
    const char* source = nullptr;
    int64_t rows = 0;
    int64_t cols = 0;
  };

  int64_t size(int k) const { return tiling_.element_size(k); }

  static bool is_flat(const Tile& tile, int64_t rows, int64_t cols) {
    return tile.col_stride == 1 && (rows == 1 || tile.row_stride == cols);
  }

  static bool suits_kernel(const Tile& tile, int64_t rows, int64_t cols) {
    return cols >= min_cols_per_call ? tile.col_stride == 1 : is_flat(tile, rows, cols);
  }

  // A transpose writes down columns, which would crowd a few cache sets at a round pitch.
  Tile buffer_tile(int k, int64_t cols) {
    const bool pad = tiling_.transposes() && cols >= min_cols_per_call && cols * size(k) % 512 == 0;
    return {buffers_[k], cols + (pad ? cache_line / size(k) : 0), 1};
  }

  // A broadcast input gives the same tile again and again, and is gathered only once.
  Tile gather(int k, const Tile& in, int64_t rows, int64_t cols) {
    const Tile buffer = buffer_tile(k, cols);
    Gathered& last = gathered_[k];
    if (last.source != in.data || last.rows != rows || last.cols != cols) {
      moves_.for_size(size(k))(buffer, in, rows, cols);
      last = {in.data, rows, cols};
    }
    return buffer;
  }

  void run_tile(TileSet<N> tiles) {
    const Tile& out = tiles.operands[0];
    if (kernel_.run == nullptr &&
        !(tiling_.prefetches() && suits_kernel(out, tiles.rows, tiles.cols))) {
      return moves_.for_size(size(0))(out, tiles.operands[1], tiles.rows, tiles.cols);
    }
    // The last strip takes what is left over, which may be too few rows to transpose with vectors.
    const int64_t strip = tiling_.strip_rows();
    int64_t rows_left = tiles.rows;
    for (; rows_left > 2 * strip; rows_left -= strip) {
      run_strip(tiles, strip);
      for (int k = 0; k < N; ++k) {
        tiles.operands[k].data += strip * tiles.operands[k].row_stride * size(k);
      }
    }
    run_strip(tiles, rows_left);
  }

  void run_strip(TileSet<N> tiles, int64_t rows) {
    tiles.rows = rows;
    const int64_t cols = tiles.cols;
    const Tile out = tiles.operands[0];
    for (int k = 1; k < N; ++k) {
      Tile& in = tiles.operands[k];
      if (!suits_kernel(in, rows, cols)) in = gather(k, in, rows, cols);
    }
    if (suits_kernel(out, rows, cols)) return compute(tiles, tiling_.streams());
    tiles.operands[0] = buffer_tile(0, cols);
    compute(tiles, false);
    moves_.for_size(size(0))(out, tiles.operands[0], rows, cols);
  }

  // Every operand's rows are dense by now.
  void compute(const TileSet<N>& tiles, bool stream) {
    bool flat = true;
    for (const Tile& tile : tiles.operands) flat = flat && is_flat(tile, tiles.rows, tiles.cols);
    const int64_t rows = flat ? 1 : tiles.rows;
    const int64_t cols = flat ? tiles.rows * tiles.cols : tiles.cols;
    for (int64_t r = 0; r < rows; ++r) {
      char* row[N];
      for (int k = 0; k < N; ++k) {
        row[k] = tiles.operands[k].data + r * tiles.operands[k].row_stride * size(k);
      }
      if (tiling_.prefetches()) {
        run_in_bursts(row, cols, stream);
      } else {
        run_aligned(row, cols);
      }
    }
  }

  // A store that straddles cache lines costs two, so a long row is cut where a line starts.
  void run_aligned(char* const* row, int64_t count) const {
    const uintptr_t bytes_past = reinterpret_cast<uintptr_t>(row[0]) % cache_line;
    int64_t head = 0;
    if (bytes_past != 0 && count >= 4 * max_block && count * size(0) >= 32 * cache_line) {
      head = 2 * max_block - static_cast<int64_t>(bytes_past >> __builtin_ctzll(size(0)));
      call_kernel(row[0], row, 0, head);
    }
    call_kernel(row[0] + head * size(0), row, head, count - head);
  }

  void run_in_bursts(char* const* row, int64_t count, bool stream) {
    const unsigned shift = __builtin_ctzll(size(0));
    // A row that ends inside a cache line needs that line read. So will the next tile's row.
    const uintptr_t end = reinterpret_cast<uintptr_t>(row[0]) + count * size(0);
    if (stream && end % cache_line != 0) {
      __builtin_prefetch(reinterpret_cast<const void*>(end + count * size(0)), 1);
    }
    for (int64_t done = 0; done < count;) {
      char* out = row[0] + done * size(0);
      const uintptr_t bytes = burst_bytes - reinterpret_cast<uintptr_t>(out) % cache_line;
      const int64_t burst = std::min(count - done, static_cast<int64_t>(bytes >> shift));
      for (int k = 1; k < N; ++k) prefetchers_[k].advance(burst);
      if (!stream) {
        call_kernel(out, row, done, burst);
      } else if (kernel_.run == nullptr) {
        moves_.stream(out, row[1] + done * size(1), burst * size(0));
      } else {
        call_kernel(buffers_[0], row, done, burst);
        moves_.stream(out, buffers_[0], burst * size(0));
      }
      done += burst;
    }
  }

  void call_kernel(char* out, char* const* row, int64_t first, int64_t count) const {
    void* operands[N] = {out};
    for (int k = 1; k < N; ++k) operands[k] = row[k] + first * size(k);
    if (kernel_.run != nullptr) return kernel_.run(kernel_.context, operands, count);
    std::memcpy(out, operands[1], count * size(0));
  }

  const Tiling<N>& tiling_;
  const MoveKernels& moves_;
  const RowKernel kernel_;
  Gathered gathered_[N];
  Prefetcher prefetchers_[N];
  // An eighth more leaves room for padded rows.
  alignas(cache_line) char buffers_[N][max_tile_bytes + max_tile_bytes / 8];
};

}  // namespace pd::plugins::host

#endif
