// Checks that the ops which read through indices share with those that write through them.
#pragma once

#include "ops/builtin/arguments.hpp"

namespace pdplug {

// No index into an empty dim is valid, so no kernel need be asked.
inline void require_dim_to_index(Input x, size_t axis, Input indices) {
  if (x.rank() == 0 || x.dim(axis) != 0 || element_count(indices.dims()) <= 0) return;
  fail(PD_ERROR_OUT_OF_RANGE, "input ", indices.name(), " is not empty, but dim ", axis, " of ",
       x.name(), " has the size 0");
}

// Fails unless `indices` is no larger than `other` in each dim but `skipped`.
inline void require_indices_within(Input indices, Input other, size_t skipped = PD_MAX_RANK) {
  bool fits = indices.rank() == other.rank();
  for (size_t d = 0; fits && d < other.rank(); ++d)
    fits = d == skipped || other.dim(d) < 0 || indices.dim(d) <= other.dim(d);
  if (!fits) {
    indices.refuse_shape(", but ", other.name(), " has the shape ", other.dims(),
                         "; it must have that rank, and be no larger",
                         skipped == PD_MAX_RANK ? "" : " except along the axis");
  }
}

// Checks the first two inputs and the first attribute of take_along_axis or put_along_axis.
inline void check_along_axis(const OpArguments& op) {
  const Input arr = op.input(0);
  const Input indices = op.input(1).require_dtype(kIndices);
  const size_t axis = op.attr(0).axis_of(arr, arr.axis_count());
  require_indices_within(indices, arr, axis);
  require_dim_to_index(arr, axis, indices);
}

// Checks the same arguments of index_select or index_add, and returns the shape of what they name.
inline DimArray selected_dims(const OpArguments& op) {
  const Input x = op.input(0).require_rank(1, PD_MAX_RANK);
  const Input index = op.input(1).require_dtype(kIndices).require_rank(1);
  const size_t axis = op.attr(0).axis_of(x);
  require_dim_to_index(x, axis, index);
  DimArray dims = concat_dims(x.dims());
  dims[axis] = index.dim(0);
  return dims;
}

}  // namespace pdplug
