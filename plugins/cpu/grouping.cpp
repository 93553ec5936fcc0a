#include "cpu/grouping.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "cpu/tiling.hpp"

namespace pd::plugins::host {
namespace {

constexpr int64_t grouped_tile_bytes = max_tile_bytes / 2;

// Repeats the first `size` offsets `times` times, each `step` further on.
void repeat_offsets(int64_t* offsets, int64_t size, int64_t times, int64_t step) {
  if (size < 8) {
    for (int64_t j = 0; j < size; ++j) {
      const int64_t first = offsets[j];
      for (int64_t i = 1; i < times; ++i) offsets[i * size + j] = first + i * step;
    }
    return;
  }
  for (int64_t i = 1; i < times; ++i) {
    PD_INDEPENDENT_ITERATIONS
    for (int64_t j = 0; j < size; ++j) offsets[i * size + j] = offsets[j] + i * step;
  }
}

}  // namespace

bool is_better_grouped(const Loop<2>& loop) {
  const int last = loop.rank - 1;
  if (last == 0 || loop.strides[0][last] != 1) return false;
  const int64_t size = element_bytes(loop.operands[1].dtype);
  const int64_t* strides = loop.strides[1];
  const int64_t cols = loop.dims[last];
  const int64_t step = std::abs(strides[last]);
  int densest = last;
  for (int d = 0; d < last; ++d) {
    if (strides[d] != 0 && std::abs(strides[d]) < std::abs(strides[densest])) densest = d;
  }
  // Two dims do well if both are long, or if a vector move fits them.
  if (densest == last) {
    // Short runs are best read with their neighbours, which may be in any dim.
    const auto is_nearer = [&](int64_t stride) { return stride > 0 && stride < strides[last - 1]; };
    const bool scattered =
        cols * step * size < 2 * cache_line && std::any_of(strides, strides + last - 1, is_nearer);
    const int64_t area = cols * loop.dims[last - 1];
    // Tiles of two dims can do that too, and copy a dense run whole.
    const bool has_many_runs = step == 1 && cols >= 4 && area * size >= 16 * cache_line;
    if (scattered && !has_many_runs && loop.numel() * size > max_near_bytes) return true;
    if (step > 1) return cols < 32 || (last > 1 && area < 128);
    return last > 1 && cols < 16 && area < 128;
  }
  const int64_t rows = loop.dims[densest];
  if (strides[densest] != 1) return last > 1 || strides[densest] * size <= 8;
  const bool splits = rows <= 4 && strides[last] == rows && cols >= 32;
  const bool merges = cols <= 4 && loop.strides[0][densest] == cols && rows >= 32;
  if (splits || merges) return last > 1 && rows * cols < 128;
  if (last == 1) return rows * size < 16;
  return rows * size < 16 || cols < 16 || rows * cols < 512;
}

GroupedCopy::GroupedCopy(const Loop<2>& loop, ConvertRow convert, const MoveKernels& moves)
    : loop_(loop),
      convert_(convert),
      moves_(moves),
      out_size_(element_bytes(loop.operands[0].dtype)),
      in_size_(element_bytes(loop.operands[1].dtype)) {
  std::fill_n(extents_, loop.rank, 1);
  std::copy_n(loop.dims, loop.rank, counts_);
  choose_groups(grouped_tile_bytes / std::max(out_size_, in_size_));
  int64_t reach = 1;
  for (int d = 0; d < loop.rank; ++d) {
    tile_count_ *= counts_[d];
    reach += std::max<int64_t>(loop.strides[1][d], 0) * (loop.dims[d] - 1);
  }
  // In place, the gaps may be what another thread is writing.
  if (loop.operands[0].data == loop.operands[1].data) reach = 0;
  input_end_ = static_cast<const char*>(loop.operands[1].data) + reach * in_size_;
  list_offsets();
  const int64_t run = cols_.size * (rows_adjoin_ ? rows_.size : 1);
  // A plain copy would need a second pass to stream, which costs what it saves.
  streams_ = convert != nullptr && may_stream(loop) && run * out_size_ >= 8 * cache_line;
}

// Gives the group as much of `dim` as `limit` allows, in pieces of about one size.
void GroupedCopy::join(Group& group, int dim, int64_t limit) {
  if (group.last_dim != dim) group = {group.size, dim, group.size};
  const int64_t length = loop_.dims[dim];
  int64_t extent = length;
  counts_[dim] = 1;
  if (length * group.per_step > limit) {
    const int64_t most = std::max<int64_t>(limit / group.per_step, 1);
    counts_[dim] = (length + most - 1) / most;
    extent = (length + counts_[dim] - 1) / counts_[dim];
    if (extent > 16) extent = std::min(most, (extent + 15) / 16 * 16);
    counts_[dim] = (length + extent - 1) / extent;
  }
  extents_[dim] = extent;
  group.size = group.per_step * extent;
}

void GroupedCopy::choose_groups(int64_t room) {
  const int64_t* strides = loop_.strides[1];
  const int64_t wanted_cols = in_size_ >= 8 ? 64 : 128;
  int d = loop_.rank - 1;
  join(cols_, d, wanted_cols);
  while (d > 0 && counts_[d] == 1 && 2 * cols_.size <= wanted_cols &&
         loop_.strides[0][d - 1] == cols_.size) {
    // A dim in which the input is dense can be transposed with vectors, but only as rows.
    const int64_t pitch = strides[d - 1] * in_size_;
    if (pitch > 0 && pitch <= 8 && std::abs(strides[loop_.rank - 1]) > strides[d - 1]) {
      const int64_t rows = std::min(loop_.dims[d - 1], strides[d - 1] == 1 ? max_rows : 16 / pitch);
      if (cols_.size * in_size_ >= 16 && cols_.size >= 8 && cols_.size * rows >= 64) break;
    }
    join(cols_, --d, wanted_cols);
  }

  for (int i = 0; i < d; ++i) {
    int at = i;
    for (; at > 0 && std::abs(strides[row_dims_[at - 1]]) >= std::abs(strides[i]); --at) {
      row_dims_[at] = row_dims_[at - 1];
    }
    row_dims_[at] = i;
  }
  const int64_t wanted_rows = std::min(max_rows, room / cols_.size);
  // The input is better read further along the columns than in more places at once.
  const int64_t far = counts_[d] == 1 ? INT64_MAX : std::abs(strides[d]) * extents_[d];
  while (row_dim_count_ < d && 2 * rows_.size <= wanted_rows) {
    const int dim = row_dims_[row_dim_count_];
    if (std::abs(strides[dim]) > far && loop_.dims[d] * cols_.per_step >= 256) break;
    ++row_dim_count_;
    join(rows_, dim, wanted_rows);
    if (counts_[dim] > 1) break;
  }
  // An offset costs as much to list as an element does to move, so each must be used often.
  const int64_t limit = std::min({max_listed_cols, room / rows_.size, loop_.numel() / 8});
  if (counts_[d] > 1 && limit > cols_.size) join(cols_, d, limit);
}

void GroupedCopy::list_offsets() {
  out_rows_[0] = in_rows_[0] = in_cols_[0] = 0;
  int64_t size = 1;
  for (int d = loop_.rank - 1; d >= cols_.last_dim; size *= extents_[d--]) {
    repeat_offsets(in_cols_, size, extents_[d], loop_.strides[1][d] * in_size_);
  }
  size = 1;
  for (int i = 0; i < row_dim_count_; size *= extents_[row_dims_[i++]]) {
    const int d = row_dims_[i];
    repeat_offsets(out_rows_, size, extents_[d], loop_.strides[0][d] * out_size_);
    repeat_offsets(in_rows_, size, extents_[d], loop_.strides[1][d] * in_size_);
    rows_adjoin_ = rows_adjoin_ && loop_.strides[0][d] == size * cols_.size;
  }
}

int64_t GroupedCopy::size_at(const Group& group, const int64_t* index) const {
  const int d = group.last_dim;
  if (d < 0) return 1;
  return group.per_step * std::min(extents_[d], loop_.dims[d] - index[d] * extents_[d]);
}

int64_t GroupedCopy::furthest_col(int64_t cols) const {
  int64_t furthest = 0;
  for (int d = cols_.last_dim; d < loop_.rank; ++d) {
    const int64_t extent =
        d == cols_.last_dim && cols != cols_.size ? cols / cols_.per_step : extents_[d];
    furthest += std::max<int64_t>(loop_.strides[1][d], 0) * (extent - 1);
  }
  return furthest * in_size_;
}

void GroupedCopy::run(int64_t begin, int64_t end) const {
  int64_t index[PD_MAX_RANK];
  int64_t offsets[2] = {};
  const auto step = [&](int d, int64_t by) {
    index[d] += by;
    for (int k = 0; k < 2; ++k) offsets[k] += by * extents_[d] * loop_.strides[k][d];
  };
  int64_t rest = begin;
  for (int d = loop_.rank - 1; d >= 0; --d) {
    index[d] = 0;
    if (rest == 0) continue;
    step(d, rest % counts_[d]);
    rest /= counts_[d];
  }
  for (int64_t tile = begin; tile < end; ++tile) {
    run_tile(static_cast<char*>(loop_.operands[0].data) + offsets[0] * out_size_,
             static_cast<const char*>(loop_.operands[1].data) + offsets[1] * in_size_,
             size_at(rows_, index), size_at(cols_, index));
    int d = cols_.last_dim;
    for (; d >= 0 && index[d] + 1 == counts_[d]; --d) step(d, -index[d]);
    if (d >= 0) step(d, 1);
  }
  if (streams_) moves_.end_streaming();
}

void GroupedCopy::run_tile(char* out, const char* in, int64_t rows, int64_t cols) const {
  const GatherTile gather = moves_.gather_for_size(in_size_);
  const ListedTile source{in, in_rows_, in_cols_, input_end_ - in - furthest_col(cols) - 15};
  if (convert_ == nullptr) return gather(out, out_rows_, source, rows, cols);

  alignas(cache_line) char gathered[grouped_tile_bytes];
  int64_t gathered_rows[max_rows];
  for (int64_t r = 0; r < rows; ++r) gathered_rows[r] = r * cols * in_size_;
  gather(gathered, gathered_rows, source, rows, cols);
  if (rows_adjoin_ && cols == cols_.size) cols *= std::exchange(rows, 1);
  const int64_t bytes = cols * out_size_;
  if (!streams_ && (rows == 1 || (cols >= max_block && bytes >= 3 * cache_line))) {
    for (int64_t r = 0; r < rows; ++r) {
      convert_(out + out_rows_[r], gathered + gathered_rows[r], cols);
    }
    return;
  }
  alignas(cache_line) char converted[grouped_tile_bytes];
  convert_(converted, gathered, rows * cols);
  for (int64_t r = 0; r < rows; ++r) {
    if (streams_) {
      moves_.stream(out + out_rows_[r], converted + r * bytes, bytes);
    } else {
      std::memcpy(out + out_rows_[r], converted + r * bytes, bytes);
    }
  }
}

}  // namespace pd::plugins::host
