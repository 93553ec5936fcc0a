#include "composite/indices.hpp"

#include <cstdlib>

namespace pd::composite {
namespace {

// Returns the stride with which the first `depth` dims of `x` make one dim, if they do.
std::optional<int64_t> merged_stride(const Value& x, size_t depth) {
  std::optional<int64_t> stride;
  int64_t merged = 1;
  for (size_t d = depth; d-- > 0; merged *= x.shape()[d]) {
    if (x.shape()[d] == 1) continue;
    if (!stride) stride = x.strides()[d];
    if (x.strides()[d] != *stride * merged) return std::nullopt;
  }
  return stride.value_or(1);
}

// Returns the sum of each index times its weight, in `shape`.
Value weighted_sum(const Value& x, Span<Value> indices, Shape weights, Shape shape) {
  Value total;
  for (size_t d = 0; d < indices.size(); ++d) {
    Value term = from_start(indices[d], x.shape()[d]);
    if (weights[d] != 1) term = term * weights[d];
    total = total ? total + term : term;
  }
  return (total ? total : full(x.place(), PD_DTYPE_INT64, {}, 0)).expand(shape);
}

// Sees all the memory that `x` spans as one vector, and gives each selected element's offset.
Selection select_by_offsets(const Value& x, Span<Value> indices, Shape shape) {
  int64_t lowest = 0;
  int64_t span = 1;
  for (size_t d = 0; d < x.rank(); ++d) {
    const int64_t reach = (x.shape()[d] - 1) * x.strides()[d];
    lowest += std::min<int64_t>(reach, 0);
    span += std::abs(reach);
  }
  Value offsets = weighted_sum(x, indices, x.strides(), shape).reshape({-1});
  if (lowest != 0) offsets = offsets + -lowest;
  for (size_t d = indices.size(); d < x.rank(); ++d) {
    const Value steps = arange(x.place(), x.shape()[d]) * x.strides()[d];
    offsets = (offsets.unsqueeze(-1) + steps).reshape({-1});
  }
  return {x.as_strided({span}, {1}, lowest), offsets};
}

}  // namespace

Value in_range(const Value& x, int64_t min, int64_t max, const char* name) {
  return call("check_range", {x}, {{"min", min}, {"max", max}, {"name", name}});
}

Value from_start(const Value& indices, int64_t size) {
  return where(indices < 0, indices + size, indices);
}

Value spread(const Value& x, Shape shape, int64_t axis) {
  Dims dims(shape.size(), 1);
  dims[axis_index(axis, shape.size())] = x.size();
  return x.reshape(dims).expand(shape);
}

Selection select_elements(const Value& x, Span<Value> indices, Shape shape) {
  const size_t depth = indices.size();
  const std::optional<int64_t> stride = merged_stride(x, depth);
  if (!stride) return select_by_offsets(x, indices, shape);

  Dims weights(depth);
  int64_t rows = 1;
  for (size_t d = depth; d-- > 0; rows *= x.shape()[d]) weights[d] = rows;
  const Value chosen =
      depth == 1 ? indices[0].expand(shape) : weighted_sum(x, indices, weights, shape);

  Dims dims{rows};
  Dims strides{*stride};
  dims.insert(dims.end(), x.shape().begin() + depth, x.shape().end());
  strides.insert(strides.end(), x.strides().begin() + depth, x.strides().end());
  const Value view = x.as_strided(dims, strides);
  dims[0] = chosen.size();
  return {view, spread(chosen, dims, 0)};
}

}  // namespace pd::composite
