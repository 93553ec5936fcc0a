// The inner loops of take_along_axis and put_along_axis, which move elements between the indexed
// tensor and the plain one a tile at a time.
#ifndef PDPLUG_PLUGINS_CPU_OPS_INDEX_MOVER_HPP
#define PDPLUG_PLUGINS_CPU_OPS_INDEX_MOVER_HPP

#include "cpu/kernels.hpp"
#include "cpu/ops/axis_walk.hpp"

namespace pd::plugins::host {

class IndexMover {
 public:
  // `take` copies elements out of the indexed tensor. `put` and `add` write into it.
  enum class Move { take, put, add };

  // Whether Move::add is right for the dtype. A 16-bit float would be rounded after each term.
  static bool can_add(PD_DataType dtype);

  // `total` is the number of elements in all the tiles together.
  IndexMover(Move move, PD_DataType dtype, int64_t total);

  // Moves the elements of each line in order. Stops and returns false at an index out of range.
  bool operator()(const IndexTile& tile) const;
  // The same for one line, without prefetching.
  bool move_line(const IndexRun& line) const { return move_run_(line, {}); }

  // What a run prefetches.
  struct Lookahead {
    // At each of its first `count` indices, the element that the index `distance` bytes on names.
    int64_t count = 0;
    int64_t distance = 0;
    // Unless `pace` is 0, a dense run asks for a later line of the indexed tensor, which starts
    // `later_line` bytes from its own, at `pace` bytes for each index.
    int64_t later_line = 0;
    int64_t pace = 0;
  };
  using RunFunction = bool (*)(const IndexRun& run, const Lookahead& lookahead);

 private:
  bool move_slices(const IndexTile& tile) const;
  bool move_rows(const IndexTile& tile) const;
  bool move_lines(const IndexTile& tile) const;

  Move move_;
  int64_t size_;  // of an element, in bytes
  int64_t total_bytes_;
  RunFunction move_run_;
  BinaryRow add_row_;
};

}  // namespace pd::plugins::host

#endif
