// The loop that take_along_axis and put_along_axis share. It pairs each element of `indices` with
// the same element of a "plain" tensor, and with the element of an "indexed" tensor that the index
// names. All three may have any strides.
#ifndef PDPLUG_PLUGINS_CPU_OPS_AXIS_WALK_HPP
#define PDPLUG_PLUGINS_CPU_OPS_AXIS_WALK_HPP

#include <functional>

#include "cpu/ops/launch.hpp"

namespace pd::plugins::host {

// Elements that are evenly spaced. The step counts bytes.
struct Strand {
  char* data;
  int64_t step;

  template <class T = char>
  T* at(int64_t i) const {
    return reinterpret_cast<T*>(data + i * step);
  }
};

// `count` indices, and the elements that go with them.
struct IndexRun {
  Strand indexed;  // as if every index were 0
  Strand indices;
  Strand plain;
  int64_t count;
  bool has_int64;
  int64_t axis_size;  // of the indexed tensor
  int64_t axis_step;

  int64_t raw_index(int64_t i) const {
    return has_int64 ? *indices.at<int64_t>(i) : *indices.at<int32_t>(i);
  }
  // A negative index counts from the end. One that is out of range gives `axis_size` or more.
  uint64_t from_start(int64_t raw) const { return raw < 0 ? raw + axis_size : raw; }
  bool is_in_range(int64_t i) const {
    return from_start(raw_index(i)) < static_cast<uint64_t>(axis_size);
  }
  int64_t index(int64_t i) const { return static_cast<int64_t>(from_start(raw_index(i))); }
  template <class T = char>
  T* named(int64_t i) const {
    return reinterpret_cast<T*>(indexed.at(i) + index(i) * axis_step);
  }
};

// A rectangle of indices. One side lies along the axis, and the other across it.
struct IndexTile {
  IndexRun first_line;  // along the axis
  IndexRun first_row;   // across it

  IndexRun line(int64_t i) const { return moved(first_line, first_row, i); }
  IndexRun row(int64_t i) const { return moved(first_row, first_line, i); }

 private:
  static IndexRun moved(IndexRun run, const IndexRun& direction, int64_t steps) {
    run.indexed.data = direction.indexed.at(steps);
    run.indices.data = direction.indices.at(steps);
    run.plain.data = direction.plain.at(steps);
    return run;
  }
};

class AxisWalk {
 public:
  // Copies the geometry, so that a job can own the walk.
  AxisWalk(TensorRef indexed, TensorRef indices, TensorRef plain, int64_t axis);

  // Fails if an index is out of range. One that a stride of 0 repeats is read once.
  void check(Buffer indices) const;

  enum class Lines { whole, split };
  // Visits tiles that cover the indices, on several threads. With whole lines, no two tiles name
  // the same element of the indexed tensor. `visit` returns false if it meets an index out of
  // range. This then fails, and names the index, though other elements may have been written.
  void for_each_tile(Buffer indexed, Buffer indices, Buffer plain, Lines lines,
                     const std::function<bool(const IndexTile&)>& visit) const;

 private:
  Loop<3> loop_;  // over the indices' shape, with the operands in the constructor's order
  int axis_ = 0;
  int64_t axis_size_ = 1;
};

}  // namespace pd::plugins::host

#endif
