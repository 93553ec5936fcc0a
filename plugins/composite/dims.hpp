// The shapes and reshapings that several families of composites share.
#ifndef PDPLUG_PLUGINS_COMPOSITE_DIMS_HPP
#define PDPLUG_PLUGINS_COMPOSITE_DIMS_HPP

#include "composite/value.hpp"

namespace pd::composite {

// Fails if the two shapes do not broadcast.
inline Dims broadcast_dims(Shape first, Shape second) {
  if (first.size() < second.size()) std::swap(first, second);
  Dims dims = first.to_vector();
  for (size_t d = 0; d < second.size(); ++d) {
    int64_t& dim = dims[first.size() - second.size() + d];
    require(dim == second[d] || dim == 1 || second[d] == 1, "the shapes ", first, " and ", second,
            " do not broadcast");
    if (dim == 1) dim = second[d];
  }
  return dims;
}

// Returns `x` with as many leading dims of 1 as give it that rank.
inline Value with_rank(const Value& x, size_t rank) {
  Dims dims(rank - x.rank(), 1);
  dims.insert(dims.end(), x.shape().begin(), x.shape().end());
  return x.reshape(dims);
}

// Returns `x` as a wide matrix, each of whose rows holds the dims from `axis` on.
inline Value wide_rows(const Value& x, int64_t axis) {
  const plugins::AxisSplit split =
      plugins::split_dims(x.shape(), axis_index(axis, x.rank()), x.rank());
  return widened(x).reshape({split.outer, split.length});
}

// The axes of a reduction, of which an empty list means all.
inline Shape reduced_axes(Shape axes, bool reduce_all) { return reduce_all ? Shape() : axes; }

// Returns a reduction's result, or its gradient, with a dim of 1 for each axis that was reduced.
inline Value with_reduced_axes(const Value& result, Shape input_shape, Shape axes) {
  const uint64_t reduced = plugins::axis_mask(axes, input_shape.size());
  Dims kept = input_shape.to_vector();
  for (size_t d = 0; d < kept.size(); ++d) {
    if ((reduced >> d & 1U) != 0) kept[d] = 1;
  }
  return result.reshape(kept);
}

}  // namespace pd::composite

#endif
