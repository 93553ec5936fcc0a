// What the references that read through indices share with those that write through them.
#pragma once

#include "ops/catalog.hpp"

namespace check::ops {

// For each element of `indices`, returns the element of a tensor of `shape` that it names.
inline Indices named_along_axis(const Shape& shape, const Input& indices, int64_t axis) {
  Indices named(indices.size);
  if (shape.empty()) return named;
  const size_t d = axis_in(shape, axis);
  for (int64_t i = 0; i < indices.size; ++i) {
    Shape at = coordinates(i, indices.shape);
    at[d] = (indices.integer(i) + shape[d]) % shape[d];
    named[i] = index_at(at, shape);
  }
  return named;
}

// Returns the elements, in order, of the slices along `axis` that the vector `index` names.
inline Indices named_slices(const Shape& shape, const Input& index, int64_t axis) {
  const Shape selected = with_dim(shape, axis, index.size);
  const size_t d = axis_in(shape, axis);
  Indices named(count(selected));
  for (size_t i = 0; i < named.size(); ++i) {
    Shape at = coordinates(i, selected);
    at[d] = (index.integer(at[d]) + shape[d]) % shape[d];
    named[i] = index_at(at, shape);
  }
  return named;
}

// Random indices, of both signs, into that dim of a tensor of shape `into`.
inline Array random_indices(CaseList& list, const Shape& shape, const Shape& into, int64_t axis,
                            PD_DataType dtype = PD_DTYPE_INT64) {
  const int64_t size = into.empty() ? 1 : std::max<int64_t>(into[axis_in(into, axis)], 1);
  return list.random_integers(-size, size - 1, shape, dtype);
}

// The values that are not indices into a dim of 3, for value faults.
struct BadIndex {
  const char* label;
  Real value;
};
inline constexpr BadIndex kBadIndices[] = {{"an index is just past the end", 3},
                                           {"an index is before the start", -4},
                                           {"an index is 2^32", 0x1p32L}};

// For the ops that take a vector of indices into one axis. `y` is the shape of that vector.
inline const CaseRow kSliceRows[] = {
    {"no indices", {3, 4}, "axis=0", {0}}, {"empty slices", {0, 4}, "axis=1", {2}},
    {"vector", {67}, "axis=0", {19}},      {"middle axis", {2, 5, 3}, "axis=1", {7}},
    {"last axis", {5, 4}, "axis=-1", {3}}, {"rows, tail", {3, 67}, "axis=0", {9}}};

// The shapes of a tensor and of the indices into one of its axes.
struct AlongAxisRow {
  const char* label;
  Shape arr;
  Shape indices;
  int axis;
  std::string attrs() const { return "axis=" + std::to_string(axis); }
};

inline std::vector<AlongAxisRow> along_axis_rows() {
  return {{"rank 0", {}, {}, 0},
          {"no indices", {3, 4}, {3, 0}, 1},
          {"empty", {0, 4}, {0, 2}, 1},
          {"vector", {67}, {19}, 0},
          {"first axis, tail", {5, 67}, {3, 67}, 0},
          {"middle axis", {3, 5, 4}, {3, 2, 4}, 1},
          {"fewer indices in other dims", {4, 5, 6}, {2, 3, 4}, -1},
          {"large", {3, 691}, {2, 691}, 0}};
}

}  // namespace check::ops
