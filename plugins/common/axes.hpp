// Reading axis attributes, which inference has checked. A tensor of rank 0 has the axes 0 and -1.
#ifndef PDPLUG_PLUGINS_COMMON_AXES_HPP
#define PDPLUG_PLUGINS_COMMON_AXES_HPP

#include <pdplug/span.hpp>

#include <algorithm>
#include <cstdint>

namespace pd::plugins {

inline size_t axis_index(int64_t axis, size_t rank) {
  return axis < 0 ? axis + std::max<size_t>(rank, 1) : axis;
}

// A bit for each axis. No axes means all of them.
inline uint64_t axis_mask(Span<int64_t> axes, size_t rank) {
  uint64_t mask = axes.empty() ? ~uint64_t{0} : 0;
  for (const int64_t axis : axes) mask |= uint64_t{1} << axis_index(axis, rank);
  return mask;
}

// A dense tensor seen as [outer, length, inner].
struct AxisSplit {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;

  // If so, the other two may be too large to loop over, or to multiply by an element's size.
  bool empty() const { return outer == 0 || length == 0 || inner == 0; }
};

// The dims from `begin` up to `end` make the length.
inline AxisSplit split_dims(Shape shape, size_t begin, size_t end) {
  // Unsigned, because the other dims of an empty tensor may have a product that overflows.
  uint64_t parts[3] = {1, 1, 1};
  for (size_t d = 0; d < shape.size(); ++d) parts[d < begin ? 0 : d < end ? 1 : 2] *= shape[d];
  return {static_cast<int64_t>(parts[0]), static_cast<int64_t>(parts[1]),
          static_cast<int64_t>(parts[2])};
}

inline AxisSplit split_at(Shape shape, int64_t axis) {
  const size_t index = axis_index(axis, shape.size());
  return split_dims(shape, index, index + 1);
}

}  // namespace pd::plugins

#endif
