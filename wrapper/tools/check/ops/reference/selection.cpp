// The ops that read through indices along one axis, or that check or find indices.
#include "ops/reference/indices.hpp"

namespace check::ops {
namespace {

Results take_along_axis(const Call& call) {
  const Input arr = call.input("arr"), indices = call.input("indices");
  return {arr.gathered(indices.shape, named_along_axis(arr.shape, indices, call.integer("axis")))};
}

Results check_range(const Call& call) {
  Expected result = call.input("x").copy();
  result.array.dtype = PD_DTYPE_INT64;
  return {result};
}

Results index_select(const Call& call) {
  const Input x = call.input("x"), index = call.input("index");
  const int64_t axis = call.integer("axis");
  return {x.gathered(with_dim(x.shape, axis, index.size), named_slices(x.shape, index, axis))};
}

Results nonzero(const Call& call) {
  const Input condition = call.input("condition");
  Shape shape{0, static_cast<int64_t>(condition.shape.size())};
  std::vector<Value> found;
  for (int64_t i = 0; i < condition.size; ++i) {
    if (condition.at(i).real == 0) continue;
    ++shape[0];
    for (const int64_t at : coordinates(i, condition.shape))
      found.push_back({static_cast<Real>(at)});
  }
  return {exactly(PD_DTYPE_INT64, shape, found)};
}

// Cases.

void index_select_cases(CaseList& list) {
  for (const CaseRow& row : kSliceRows) {
    const int64_t axis = integers_in(row.attrs)[0];
    list.add(row.label, {list.random(row.x), random_indices(list, row.y, row.x, axis)}, row.attrs);
  }
  list.add("int32 indices",
           {list.random({5, 2}), random_indices(list, {9}, {5}, 0, PD_DTYPE_INT32)});
  for (const auto& [label, x] : list.edge_values())
    list.add(label, {x, list.filled({3, 2, 1, 0}, {4}, PD_DTYPE_INT64)});
}

void index_select_faults(CaseList& list) {
  for (const auto& [label, bad] : kBadIndices)
    list.add(label, {list.random({3, 2}), list.filled({0, bad}, {2}, PD_DTYPE_INT64)});
}

void nonzero_cases(CaseList& list) {
  list.add("rank 0", {list.filled({1}, {})});
  list.add("empty", {list.random({0, 3})});
  list.add("all zero", {list.filled({0}, {2, 3})});
  list.add("rank 3", {list.random_integers(0, 1, {2, 3, 4})});
  list.add("tail", {list.random_integers(0, 1, {3, 67})});
  for (const auto& [label, x] : list.edge_values()) {
    if (label != "subnormals") list.add(label, {x});
  }
}

void take_along_axis_cases(CaseList& list) {
  for (const AlongAxisRow& row : along_axis_rows()) {
    list.add(row.label,
             {list.random(row.arr), random_indices(list, row.indices, row.arr, row.axis)},
             row.attrs());
  }
  list.add("more int32 indices than elements",
           {list.random({2, 3}), random_indices(list, {2, 19}, {3}, 0, PD_DTYPE_INT32)}, "axis=1");
  for (const auto& [label, x] : list.edge_values())
    list.add(label, {x, list.filled({3, 2, 1, 0}, {4}, PD_DTYPE_INT64)}, "axis=0");
}

void take_along_axis_faults(CaseList& list) {
  for (const auto& [label, bad] : kBadIndices)
    list.add(label, {list.random({2, 3}), list.filled({0, bad}, {2, 1}, PD_DTYPE_INT64)}, "axis=1");
}

void check_range_cases(CaseList& list) {
  const auto bounds = [](Real min, Real max) {
    return "min=" + std::to_string(static_cast<int64_t>(min)) +
           " max=" + std::to_string(static_cast<int64_t>(max));
  };
  for (const auto& [label, x] : list.common_shapes()) list.add(label, {x}, bounds(-100, 100));
  for (const auto& [label, x] : list.edge_values())
    list.add(label, {x}, bounds(lowest(list.dtype), highest(list.dtype)));
  for (const Shape& range : {Shape{0, 0}, {0, 1}, {-3, 2}, {5, 9}, {-9, -5}, {0, 49151}}) {
    list.add("from " + text_of(range), {list.random_integers(range[0], range[1], {67})},
             bounds(range[0], range[1]) + " name=index");
  }
  list.add("empty range", {list.random({0})}, bounds(0, -1));
  list.add("bounds beyond int32", {list.random({19})}, bounds(-0x1p32L, 0x1p32L));
}

void check_range_faults(CaseList& list) {
  for (const auto& [label, bad] : kBadIndices) {
    if (bad <= highest(list.dtype)) list.add(label, {list.filled({0, bad}, {2})}, "min=-3 max=2");
  }
}

}  // namespace

Family selection_ops() {
  return {{"check_range", check_range, check_range_cases, check_range_faults},
          {"index_select", index_select, index_select_cases, index_select_faults},
          {"nonzero", nonzero, nonzero_cases},
          {"take_along_axis", take_along_axis, take_along_axis_cases, take_along_axis_faults}};
}

}  // namespace check::ops
