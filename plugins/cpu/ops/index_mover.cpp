#include "cpu/ops/index_mover.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "cpu/tiling.hpp"

namespace pd::plugins::host {
namespace {

// How far ahead to prefetch, to cover the wait for memory: in scattered elements, and in dense
// bytes.
constexpr int64_t elements_ahead = 128;
constexpr int64_t bytes_ahead = 4096;
// Elements that are scattered over less than this are in the cache too often to repay prefetching.
constexpr int64_t min_far_bytes = 4 << 20;

template <int64_t Size>
struct TakeElement {
  static constexpr int64_t size = Size;
  static void move(const char* named, char* plain) { std::memcpy(plain, named, Size); }
};

template <int64_t Size>
struct PutElement {
  static constexpr int64_t size = Size;
  static void move(char* named, const char* plain) { std::memcpy(named, plain, Size); }
};

template <class T>
struct AddElement {
  static constexpr int64_t size = sizeof(T);
  static void move(char* named, const char* plain) {
    *reinterpret_cast<T*>(named) += *reinterpret_cast<const T*>(plain);
  }
};

// How many bytes along the axis an index leads. It wraps for an index that is far out of range.
int64_t offset_of(const IndexRun& run, int64_t raw_index) {
  return static_cast<int64_t>(run.from_start(raw_index) * run.axis_step);
}

// Prefetches bytes that may start anywhere in a cache line.
void prefetch_bytes(const char* base, int64_t offset, int64_t bytes) {
  prefetch_run(base, offset, bytes + cache_line - 1);
}

// Moves the start of a run whose indices and plain elements are dense, in blocks. It stops early at
// an index that is negative or too large, and returns how many elements it has moved. The steps of
// the indexed tensor are arguments, so that they are constants once this is inlined.
template <class Element, class Index>
[[gnu::always_inline]] inline int64_t move_dense(const IndexRun& run, int64_t step,
                                                 int64_t axis_step,
                                                 const IndexMover::Lookahead& lookahead) {
  constexpr int64_t block = 8;
  const Index* indices = run.indices.at<Index>(0);
  const int64_t pace = lookahead.pace;
  const int64_t later_line = lookahead.later_line;
  int64_t first = 0;
  for (; first + block <= run.count; first += block) {
    if (pace != 0) {
      prefetch_run(run.indexed.data, later_line + first * pace, 1);
      prefetch_run(indices + first, bytes_ahead, 1);
      prefetch_run(run.plain.data, first * Element::size + bytes_ahead, 1);
    }
#pragma GCC unroll 8
    for (int64_t i = first; i < first + block; ++i) {
      const int64_t index = indices[i];
      if (static_cast<uint64_t>(index) >= static_cast<uint64_t>(run.axis_size)) return i;
      Element::move(run.indexed.data + i * step + index * axis_step,
                    run.plain.data + i * Element::size);
    }
  }
  return first;
}

template <class Element, class Index>
bool move_run_of(const IndexRun& given, const IndexMover::Lookahead& lookahead) {
  const IndexRun run = given;  // a local, which the compiler knows that no write can change
  const auto move_one = [&](int64_t i) {
    const uint64_t index = run.from_start(*run.indices.at<Index>(i));
    if (index >= static_cast<uint64_t>(run.axis_size)) return false;
    Element::move(run.indexed.at(i) + static_cast<int64_t>(index) * run.axis_step, run.plain.at(i));
    return true;
  };
  int64_t i = 0;
  if (lookahead.count > 0) {
    const Strand later{run.indices.data + lookahead.distance, run.indices.step};
    for (const int64_t end = lookahead.count; i < end; ++i) {
      prefetch_run(run.indexed.at(i), offset_of(run, *later.at<Index>(i)), 1);
      if (!move_one(i)) return false;
    }
  } else if (run.indices.step == sizeof(Index) && run.plain.step == Element::size) {
    i = run.indexed.step == 0 && run.axis_step == Element::size
            ? move_dense<Element, Index>(run, 0, Element::size, lookahead)
            : move_dense<Element, Index>(run, run.indexed.step, run.axis_step, {});
  }
  for (; i < run.count; ++i) {
    if (!move_one(i)) return false;
  }
  return true;
}

template <class Element>
bool move_run(const IndexRun& run, const IndexMover::Lookahead& lookahead) {
  return run.has_int64 ? move_run_of<Element, int64_t>(run, lookahead)
                       : move_run_of<Element, int32_t>(run, lookahead);
}

template <template <int64_t> class Element>
IndexMover::RunFunction copying_run(int64_t size) {
  constexpr IndexMover::RunFunction by_log_size[] = {move_run<Element<1>>, move_run<Element<2>>,
                                                     move_run<Element<4>>, move_run<Element<8>>,
                                                     move_run<Element<16>>};
  return by_log_size[__builtin_ctzll(size)];
}

IndexMover::RunFunction adding_run(PD_DataType dtype) {
  switch (without_sign(dtype)) {
    case PD_DTYPE_FLOAT32:
      return move_run<AddElement<float>>;
    case PD_DTYPE_FLOAT64:
      return move_run<AddElement<double>>;
    case PD_DTYPE_UINT32:
      return move_run<AddElement<uint32_t>>;
    case PD_DTYPE_UINT64:
      return move_run<AddElement<uint64_t>>;
    default:
      return nullptr;
  }
}

}  // namespace

bool IndexMover::can_add(PD_DataType dtype) { return adding_run(dtype) != nullptr; }

IndexMover::IndexMover(Move move, PD_DataType dtype, int64_t total)
    : move_(move),
      size_(element_bytes(dtype)),
      total_bytes_(std::min(total, INT64_MAX / size_) * size_),
      move_run_(move == Move::take  ? copying_run<TakeElement>(size_)
                : move == Move::put ? copying_run<PutElement>(size_)
                                    : adding_run(dtype)),
      add_row_(binary_kernels(default_target())
                   .rows[static_cast<int>(BinaryOp::add)][dtype_slot(dtype)]) {}

bool IndexMover::operator()(const IndexTile& tile) const {
  const IndexRun& row = tile.first_row;
  const int64_t length = tile.first_line.count;
  // A run should follow the indexed tensor's memory, unless that would make it very short.
  const bool rows_are_denser = std::abs(row.indexed.step) < std::abs(row.axis_step);
  const bool in_rows =
      length == 1 || (rows_are_denser ? row.count >= 4 : length < 16 && row.count > length);
  if (!in_rows) return move_lines(tile);
  const bool has_slices =
      row.indices.step == 0 && row.indexed.step == size_ && row.plain.step == size_;
  return has_slices ? move_slices(tile) : move_rows(tile);
}

// Each row of the tile has one index, and is dense in both tensors.
bool IndexMover::move_slices(const IndexTile& tile) const {
  const IndexRun line = tile.first_line;
  const int64_t bytes = tile.first_row.count * size_;
  const MoveKernels& moves = move_kernels(default_target());
  const bool streams =
      total_bytes_ >= min_streamed_bytes && move_ != Move::add && bytes >= 8 * cache_line;
  // A slice that is streamed over is not read first.
  const bool prefetches =
      line.axis_size > max_near_bytes / bytes && !(streams && move_ == Move::put);
  const int64_t ahead = std::min(pieces_of(bytes_ahead, bytes), elements_ahead);
  int64_t i = 0;
  for (; i < line.count && line.is_in_range(i); ++i) {
    if (prefetches && i + ahead < line.count) {
      prefetch_bytes(line.indexed.data, offset_of(line, line.raw_index(i + ahead)),
                     std::min(bytes, bytes_ahead));
    }
    char* to = line.named(i);
    char* from = line.plain.at(i);
    if (move_ == Move::take) std::swap(to, from);
    if (move_ == Move::add) {
      add_row_(to, to, from, tile.first_row.count);
    } else if (streams) {
      moves.stream(to, from, bytes);
    } else {
      std::memcpy(to, from, bytes);
    }
  }
  if (streams) moves.end_streaming();
  return i == line.count;
}

bool IndexMover::move_rows(const IndexTile& tile) const {
  const IndexRun& line = tile.first_line;
  const IndexRun& row = tile.first_row;
  const bool is_far = line.axis_size > min_far_bytes / (row.count * size_);
  const int64_t ahead = pieces_of(elements_ahead, row.count);
  // The hardware does not foresee the pieces of rows that a narrow tile reads.
  const auto prefetch_row = [&](const Strand& along, const Strand& across, int64_t i) {
    if (across.step > 0 && across.step <= cache_line)
      prefetch_bytes(along.data, i * along.step, row.count * across.step);
  };
  for (int64_t i = 0; i < line.count; ++i) {
    Lookahead lookahead;
    if (is_far && i + ahead < line.count) {
      lookahead = {row.count, ahead * line.indices.step};
      prefetch_row(line.indices, row.indices, i + 4 * ahead);
      prefetch_row(line.plain, row.plain, i + 4 * ahead);
    }
    if (!move_run_(tile.row(i), lookahead)) return false;
  }
  return true;
}

bool IndexMover::move_lines(const IndexTile& tile) const {
  const IndexRun& line = tile.first_line;
  const int64_t span = line.axis_size * std::abs(line.axis_step);
  Lookahead lookahead;
  if (span > min_far_bytes) {
    lookahead = {line.count - elements_ahead, elements_ahead * line.indices.step};
  } else if (total_bytes_ > max_near_bytes && span <= 2 * line.count * size_) {
    // The hardware does not foresee the next lines, because each is visited in no order.
    lookahead.later_line = pieces_of(bytes_ahead, line.count * size_) * tile.first_row.indexed.step;
    lookahead.pace = pieces_of(span, line.count);
  }
  for (int64_t i = 0; i < tile.first_row.count; ++i) {
    if (!move_run_(tile.line(i), lookahead)) return false;
  }
  return true;
}

}  // namespace pd::plugins::host
