// The loop that take_along_axis and put_along_axis share. It pairs each element of `indices` with
// the same element of a "plain" tensor, and with the element of an "indexed" tensor that the index
// names. All three may have any strides.
#ifndef PDPLUG_PLUGINS_COMMON_HOST_OPS_AXIS_WALK_HPP
#define PDPLUG_PLUGINS_COMMON_HOST_OPS_AXIS_WALK_HPP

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
  int64_t index(int64_t i) const {
    const int64_t index = raw_index(i);
    return index < 0 ? index + axis_size : index;
  }
  template <class T = char>
  T* named(int64_t i) const {
    return reinterpret_cast<T*>(indexed.at(i) + index(i) * axis_step);
  }
};

// A rectangle of indices. One side lies along the axis, and the other across it.
struct IndexTile {
  static constexpr int64_t max_width = 512;

  IndexRun first_line;  // along the axis
  IndexRun first_row;   // across it

  IndexRun line(int64_t i) const { return moved(first_line, first_row, i); }
  IndexRun row(int64_t i) const { return moved(first_row, first_line, i); }

  // Visits every index, in lines or in rows, whichever suits the memory. Those of one line are
  // always visited in order.
  void for_each_run(void (*visit)(const IndexRun&)) const;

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
  // the same element of the indexed tensor.
  void for_each_tile(Buffer indexed, Buffer indices, Buffer plain, Lines lines,
                     const std::function<void(const IndexTile&)>& visit) const;

 private:
  Loop<3> loop_;  // over the indices' shape, with the operands in the constructor's order
  int axis_ = 0;
  int64_t axis_size_ = 1;
};

// Return the functions that copy elements of `dtype` out of the indexed tensor, and into it.
using IndexRunFunction = void (*)(const IndexRun&);
IndexRunFunction take_function(PD_DataType dtype);
IndexRunFunction put_function(PD_DataType dtype);

}  // namespace pd::plugins::host

#endif
