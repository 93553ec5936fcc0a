// What the references and the cases of all reductions share.
#pragma once

#include "ops/catalog.hpp"

namespace check::ops {

struct Reduction {
  Shape shape;
  // For each element of the result, the elements of the input that make it.
  std::vector<Indices> groups;
};

// No axes means all of them.
inline Reduction reduction(const Shape& shape, const Shape& axes, bool keep) {
  Shape kept = shape, result;
  for (size_t d = 0; d < shape.size(); ++d) {
    bool is_reduced = axes.empty();
    for (const int64_t axis : axes) is_reduced |= axis_in(shape, axis) == d;
    if (is_reduced) kept[d] = 1;
    if (keep || !is_reduced) result.push_back(kept[d]);
  }
  return {result, broadcast_targets(kept, shape)};
}

inline Reduction reduction(const Call& call) {
  return reduction(call.input("x").shape, call.integers("axis"), call.flag("keepdim"));
}

// Adds cases of more than the four dims that many libraries stop at, so that a kernel must merge or
// drop some. They suit an op with one input and the attribute `axis`.
inline void add_high_ranks(CaseList& list, const std::string& attrs = "") {
  list.add("rank 6, first axis", {list.random({3, 2, 1, 2, 2, 2})}, "axis=0 " + attrs);
  list.add("rank 5, ending in ones", {list.random({2, 3, 4, 1, 1})}, "axis=-3 " + attrs);
}

// Adds ordinary values in many shapes, for an op with the attributes `axis` and `keepdim`.
inline void add_reduction_shapes(CaseList& list) {
  const CaseRow rows[] = {{"rank 0", {}},
                          {"rank 0 with an axis", {}, "axis=[-1] keepdim=true"},
                          {"empty result", {0, 3}, "axis=[1]"},
                          {"one element", {1}},
                          {"axis of size 1", {3, 1, 2}, "axis=[1]"},
                          {"all axes, keepdim", {2, 3}, "keepdim=true"},
                          {"middle axis, keepdim", {2, 5, 3}, "axis=[1] keepdim=true"},
                          {"negative axes apart", {3, 2, 4, 5}, "axis=[-1,1]"},
                          {"tail", {67}},
                          {"tail of rows", {3, 67}, "axis=[-1]"},
                          {"tail of columns", {3, 67}, "axis=[0]"}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
  const Shape axes{list.random_integer(0, 1), list.random_integer(2, 3)};
  list.add("random shape", {list.random(list.random_shape(4, 5))}, "axis=" + text_of(axes));
  list.add("rank 6, every other axis", {list.random({2, 3, 2, 2, 2, 2})}, "axis=[0,2,4]");
  add_high_ranks(list);
}

}  // namespace check::ops
