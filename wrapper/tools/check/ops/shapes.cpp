#include "ops/shapes.hpp"

#include <algorithm>

namespace check::ops {

int64_t count(const Shape& shape, size_t first) {
  int64_t product = 1;
  for (size_t d = first; d < shape.size(); ++d) product *= shape[d];
  return product;
}

size_t axis_in(const Shape& shape, int64_t axis) {
  return axis < 0 ? axis + std::max<size_t>(shape.size(), 1) : axis;
}

Shape with_dim(Shape shape, int64_t axis, int64_t size) {
  if (!shape.empty()) shape[axis_in(shape, axis)] = size;
  return shape;
}

Shape coordinates(int64_t index, const Shape& shape) {
  Shape at(shape.size());
  for (size_t d = shape.size(); d-- > 0; index /= shape[d]) at[d] = index % shape[d];
  return at;
}

int64_t index_at(const Shape& coordinates, const Shape& shape) {
  int64_t index = 0;
  for (size_t d = 0; d < shape.size(); ++d) index = index * shape[d] + coordinates[d];
  return index;
}

Shape broadcast(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape shape = a.size() < b.size() ? b : a;
  const size_t missing = shape.size() - shorter.size();
  for (size_t d = 0; d < shorter.size(); ++d) {
    if (shorter[d] != 1) shape[missing + d] = shorter[d];
  }
  return shape;
}

Indices broadcast_sources(const Shape& from, const Shape& to) {
  const size_t missing = to.size() - from.size();
  Indices indices(count(to));
  for (size_t i = 0; i < indices.size(); ++i) {
    const Shape at = coordinates(i, to);
    for (size_t d = 0; d < from.size(); ++d)
      indices[i] = indices[i] * from[d] + (from[d] == 1 ? 0 : at[missing + d]);
  }
  return indices;
}

std::vector<Indices> broadcast_targets(const Shape& from, const Shape& to) {
  std::vector<Indices> members(count(from));
  int64_t i = 0;
  for (const int64_t source : broadcast_sources(from, to)) members[source].push_back(i++);
  return members;
}

std::vector<Indices> lines_along(const Shape& shape, int64_t axis) {
  return broadcast_targets(with_dim(shape, axis, 1), shape);
}

std::string text_of(const Shape& list) {
  std::string text = "[";
  for (const int64_t item : list) text += (text.size() > 1 ? "," : "") + std::to_string(item);
  return text + "]";
}

}  // namespace check::ops
