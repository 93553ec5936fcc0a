// Attention as FlashAttention computes it: the keys pass by in blocks, and each row keeps a running
// softmax, so the scores never leave the L1 cache. All is transposed, with a column for each row of
// attention. The queries and the exponentials are then panels of the matrix product as they stand.
#include <cmath>
#include <utility>
#include <vector>

#include "cpu/gemm_loops.hpp"
#include "cpu/kernels.hpp"
#include "cpu/ops/attention.hpp"
#include "cpu/ops/transformer_loops.hpp"

namespace pd::plugins::host {
namespace {

constexpr int64_t keys_per_block = 16 * gemm_tile_rows;
// A task converts each block of keys and values once for all of its rows.
constexpr int64_t max_task_rows = 512;

class TiledAttention {
 public:
  TiledAttention(const AttentionSpec& spec, const AttentionInputs& in, int64_t unit, Interval rows)
      : spec_(spec),
        in_(in),
        gemm_(std::get<GemmKernels<float>>(gemm_kernels(default_target()))),
        width_(gemm_.tile_cols),
        all_rows_(spec, unit, rows) {
    const int64_t tiles = pieces_of(rows.size(), width_);
    const int64_t sizes = spec.size + spec.value_size;
    memory_.resize(width_ * (tiles * (sizes + 2) + 2 * keys_per_block + 1) +
                   keys_per_block * sizes + cache_line);
    float* next = memory_.data() + -reinterpret_cast<uintptr_t>(memory_.data()) % cache_line / 4;
    const auto take = [&](int64_t count) { return std::exchange(next, next + count); };
    for (int64_t first = rows.begin; first < rows.end; first += width_) {
      const RowBlock block(spec, unit, {first, std::min(first + width_, rows.end)});
      const Tile& tile = tiles_.emplace_back(Tile{block, take(spec.size * width_), take(width_),
                                                  take(width_), take(spec.value_size * width_)});
      block.read(columns(tile.queries), in.query, {0, spec.size});
      std::fill_n(tile.peaks, width_, -INFINITY);
    }
    scores_ = take(keys_per_block * width_);
    mask_ = take(keys_per_block * width_);
    last_keys_ = take(width_);
    values_ = take(keys_per_block * spec.value_size);
    keys_ = take(keys_per_block * spec.size);
  }

  void run(const Heads& out, const Heads& logsumexp) const {
    const int64_t end = all_rows_.keys_seen().end;
    for (int64_t first = 0; first < end; first += keys_per_block) {
      const int64_t count = std::min(keys_per_block, end - first);
      const DenseRows<const float> keys = read_keys(first, count);
      convert_matrix(typed_rows(values_, keys_per_block).transposed(),
                     all_rows_.key_head_of(in_.value).from(first, 0), count, spec_.value_size);
      for (const Tile& tile : tiles_)
        add_keys(tile, keys, {first, std::min(first + count, tile.rows.keys_seen().end)});
    }
    for (const Tile& tile : tiles_) finish(tile, out, logsumexp);
  }

 private:
  // As many rows as a panel has columns. ScoreBlock explains the last three.
  struct Tile {
    RowBlock rows;
    float *queries, *peaks, *sums, *totals;
  };

  // An array of a tile, as a matrix with a row for each row of attention.
  TypedMatrix columns(float* data) const { return typed_rows(data, width_).transposed(); }

  DenseRows<const float> read_keys(int64_t first, int64_t count) const {
    const TypedMatrix keys = all_rows_.key_head_of(in_.key).from(first, 0);
    if (keys.dtype == PD_DTYPE_FLOAT32 && keys.matrix.col_stride == 1)
      return {static_cast<const float*>(keys.matrix.data), keys.matrix.row_stride};
    convert_matrix(typed_rows(keys_, spec_.size), keys, count, spec_.size);
    return {keys_, spec_.size};
  }

  void add_keys(const Tile& tile, DenseRows<const float> keys, Interval seen) const {
    if (seen.size() == 0) return;
    const int64_t queries = pieces_of(tile.rows.size(), gemm_.lanes) * gemm_.lanes;
    gemm_.multiply({scores_, width_}, keys, {tile.queries, 0}, seen.size(), queries, spec_.size,
                   false, nullptr);
    if (in_.mask) tile.rows.read(columns(mask_), in_.mask, seen);
    const bool meets_diagonal = tile.rows.keys_seen().begin < seen.end;
    for (int64_t row = 0; meets_diagonal && row < tile.rows.size(); ++row)
      last_keys_[row] = static_cast<float>(tile.rows.query(row) + spec_.diagonal - seen.begin);
    transformer_loops().exponentiate({queries, width_, seen.size(), static_cast<float>(spec_.scale),
                                      scores_, in_.mask ? mask_ : nullptr,
                                      in_.mask.dtype == PD_DTYPE_BOOL,
                                      meets_diagonal ? last_keys_ : nullptr, tile.peaks, tile.sums,
                                      tile.totals, spec_.value_size});
    gemm_.multiply({tile.totals, width_}, {values_, keys_per_block}, {scores_, 0}, spec_.value_size,
                   queries, seen.size(), true, nullptr);
  }

  void finish(const Tile& tile, const Heads& out, const Heads& logsumexp) const {
    if (logsumexp) {
      for (int64_t row = 0; row < tile.rows.size(); ++row)
        tile.peaks[row] += std::log(tile.sums[row]);
      tile.rows.write(logsumexp, columns(tile.peaks), 1);
    }
    float* const shares = tile.sums;
    for (int64_t row = 0; row < width_; ++row) shares[row] = shares[row] == 0 ? 0 : 1 / shares[row];
    for (float* line = tile.totals; line < tile.totals + spec_.value_size * width_;
         line += width_) {
      for (int64_t row = 0; row < width_; ++row) line[row] *= shares[row];
    }
    tile.rows.write(out, columns(tile.totals), spec_.value_size);
  }

  const AttentionSpec& spec_;
  const AttentionInputs& in_;
  const GemmKernels<float>& gemm_;
  int64_t width_;
  RowBlock all_rows_;
  std::vector<float> memory_;
  std::vector<Tile> tiles_;
  // These hold one block of keys. The values are transposed.
  float *scores_, *mask_, *last_keys_, *values_, *keys_;
};

}  // namespace

void attend_in_tiles(const AttentionSpec& spec, const AttentionInputs& in, const Heads& out,
                     const Heads& logsumexp) {
  const int64_t units = spec.batch * spec.key_heads;
  const int64_t rows = spec.group() * spec.queries;
  // Tasks differ in length under the causal rule, so each thread should have several.
  const int64_t wanted = thread_count() == 1 ? 1 : pieces_of(int64_t{4} * thread_count(), units);
  const int64_t task_rows = std::min(pieces_of(pieces_of(rows, wanted), 64) * 64, max_task_rows);
  const int64_t parts = pieces_of(rows, task_rows);
  for_each_serial_task(units * parts, cost_of_rows(spec, task_rows), [&](int64_t task) {
    const int64_t first = task % parts * task_rows;
    TiledAttention(spec, in, task / parts, {first, std::min(first + task_rows, rows)})
        .run(out, logsumexp);
  });
}

}  // namespace pd::plugins::host
