// The ops that write through indices.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/reference/indices.hpp"

namespace check::ops {
namespace {

Approx combined(const std::vector<Real>& terms, const std::string& reduce, PD_DataType dtype) {
  Approx result = terms[0];
  if (reduce == "amin" || reduce == "amax") {
    for (const Real term : terms) {
      if (std::isnan(term) || (reduce == "amin" ? term < result.value : term > result.value))
        result = term;
    }
    return result;
  }
  if (reduce == "mul" || reduce == "multiply") {
    for (size_t i = 1; i < terms.size(); ++i) {
      result = is_integer(dtype) ? wrapped(bits_of(result.value) * bits_of(terms[i]), dtype)
                                 : result * terms[i];
    }
    return result;
  }
  Sum sum(reduce == "add" ? dtype : PD_DTYPE_FLOAT64);
  for (const Real term : terms) sum += term;
  if (reduce == "add") return sum.total();
  const auto number = static_cast<Real>(terms.size());
  return is_inexact(dtype) ? sum.total() / number : std::trunc(sum.total().value / number);
}

// Returns `x` once values[sources[i]] has gone to element targets[i], for each i. A kernel may
// assign any of the values of a repeated target, so that element is left open if they differ.
Expected scattered(const Input& x, const Indices& targets, const Input& values,
                   const Indices& sources, const std::string& reduce, bool include_self = true) {
  Expected result = x.copy();
  if (reduce == "assign") {
    std::vector<bool> is_assigned(x.size);
    for (size_t i = 0; i < targets.size(); ++i) {
      const Value value = values.at(sources[i]);
      Value& element = result.array.values[targets[i]];
      if (is_assigned[targets[i]] && !value_matches(element, value, x.dtype, nullptr)) {
        result.tolerance.resize(x.size);
        result.tolerance[targets[i]] = kInfinity;
      }
      is_assigned[targets[i]] = true;
      element = value;
    }
    return result;
  }
  std::vector<std::vector<Real>> terms(x.size);
  for (size_t i = 0; i < targets.size(); ++i) {
    if (include_self && terms[targets[i]].empty()) terms[targets[i]] = {x.at(targets[i]).real};
    terms[targets[i]].push_back(values.at(sources[i]).real);
  }
  Approxes elements(x.size);
  for (int64_t i = 0; i < x.size; ++i)
    elements[i] = terms[i].empty() ? x[i] : combined(terms[i], reduce, x.dtype);
  return within_error(x.dtype, x.shape, elements);
}

Results put_along_axis(const Call& call) {
  const Input arr = call.input("arr"), indices = call.input("indices");
  const Input values = call.input("values");
  Indices sources(indices.size);
  for (int64_t i = 0; i < indices.size; ++i)
    sources[i] = index_at(coordinates(i, indices.shape), values.shape);
  return {scattered(arr, named_along_axis(arr.shape, indices, call.integer("axis")), values,
                    sources, call.text("reduce"), call.flag("include_self"))};
}

Results index_add(const Call& call) {
  const Input x = call.input("x"), added = call.input("add_value");
  return {scattered(x, named_slices(x.shape, call.input("index"), call.integer("axis")), added,
                    broadcast_sources(added.shape, added.shape), "add")};
}

Results index_put(const Call& call) {
  const Input x = call.input("x"), value = call.input("value");
  const Argument& indices = call.list("indices");
  Shape shape;
  for (const Array& index : indices) shape = broadcast(shape, index.shape);
  Indices rows(count(shape));
  for (size_t d = 0; d < indices.size(); ++d) {
    const Indices from = broadcast_sources(indices[d].shape, shape);
    for (size_t i = 0; i < rows.size(); ++i)
      rows[i] =
          rows[i] * x.shape[d] + (Input(indices[d]).integer(from[i]) + x.shape[d]) % x.shape[d];
  }
  const int64_t width = count(x.shape, indices.size());
  Indices targets;
  for (const int64_t row : rows) {
    for (int64_t j = 0; j < width; ++j) targets.push_back(row * width + j);
  }
  shape.insert(shape.end(), x.shape.begin() + indices.size(), x.shape.end());
  return {scattered(x, targets, value, broadcast_sources(value.shape, shape),
                    call.flag("accumulate") ? "add" : "assign")};
}

// The cases hold small whole numbers, so a kernel's rounding cannot move one to another bin.
Results histc(const Call& call) {
  const Input x = call.input("x");
  const int64_t bins = call.integer("bins");
  Real low = call.real("min"), high = call.real("max");
  if (low == high && x.size > 0) {
    const Indices all = broadcast_sources(x.shape, x.shape);
    low = x.at(x.greatest(all, -1)).real;
    high = x.at(x.greatest(all)).real;
    if (low == high) low -= 1, high += 1;
  }
  std::vector<Value> counts(bins);
  for (int64_t i = 0; i < x.size; ++i) {
    const Real value = x.at(i).real;
    if (value >= low && value <= high)
      ++counts[std::min(static_cast<int64_t>((value - low) * bins / (high - low)), bins - 1)].real;
  }
  for (Value& each : counts) each = rounded(each, x.dtype);
  return {exactly(x.dtype, {bins}, counts)};
}

// Cases.

bool can_combine(PD_DataType dtype) {
  return !is_complex(dtype) && !(is_inexact(dtype) && PD_DataTypeGetSize(dtype) == 1);
}

// Indices of both signs, of which no two in a line along `axis` name the same element.
Array distinct_indices(CaseList& list, const Shape& shape, int64_t axis, int64_t size,
                       PD_DataType dtype = PD_DTYPE_INT64) {
  Array indices = list.filled({0}, shape, dtype);
  for (const Indices& line : lines_along(shape, axis)) {
    Indices unused(size);
    std::iota(unused.begin(), unused.end(), 0);
    for (const int64_t i : line) {
      const auto last = static_cast<int64_t>(unused.size()) - 1;
      std::swap(unused[list.random_integer(0, last)], unused.back());
      indices.values[i].real = unused.back() - size * list.random_integer(0, 1);
      unused.pop_back();
    }
  }
  return indices;
}

void put_along_axis_cases(CaseList& list) {
  for (const AlongAxisRow& row : along_axis_rows()) {
    const int64_t size = row.arr.empty() ? 1 : row.arr[axis_in(row.arr, row.axis)];
    list.add(row.label,
             {list.random(row.arr), distinct_indices(list, row.indices, row.axis, size),
              list.random(row.indices)},
             row.attrs());
  }
  list.add("more values than int32 indices",
           {list.random({3, 5}), distinct_indices(list, {2, 4}, 1, 5, PD_DTYPE_INT32),
            list.random({4, 6})},
           "axis=1");
  list.add("an index repeats",
           {list.random({5}), list.filled({3, -2}, {67}, PD_DTYPE_INT64), list.filled({1}, {67})},
           "axis=0");
  for (const auto& [label, x] : list.edge_values()) {
    list.add(label, {repeated(x, {13}), distinct_indices(list, x.shape, 0, 13), x}, "axis=0");
  }
  if (!can_combine(list.dtype)) return;

  const auto add = [&](const std::string& label, const Shape& arr, const Shape& indices, int axis,
                       const std::string& attrs) {
    list.add(label,
             {list.random(arr), random_indices(list, indices, arr, axis), list.random(indices)},
             "axis=" + std::to_string(axis) + " " + attrs);
  };
  add("add to rank 0", {}, {}, -1, "reduce=add");
  add("add, tail", {3, 67}, {5, 67}, 0, "reduce=add");
  add("add a few to many", {691}, {19}, 0, "reduce=add");
  add("add many to a few", {2, 3}, {2, 257}, 1, "reduce=add");
  add("add without self", {3, 7}, {2, 6}, 1, "reduce=add include_self=false");
  for (const std::string reduce : {"mul", "mean", "amin", "amax"}) {
    add(reduce, {4, 5}, {3, 5}, 0, "reduce=" + reduce);
    add(reduce + " without self", {3, 5}, {3, 4}, 1, "reduce=" + reduce + " include_self=false");
  }
  if (!is_inexact(list.dtype)) return;
  const Array odd = list.filled({kNaN, 1, kInfinity, -2, -kInfinity, 3, 0.5}, {7});
  for (const std::string reduce : {"add", "amax"}) {
    list.add(reduce + " of NaN and infinity",
             {odd, list.filled({1, 3, 2, 0, 2, 0, 5}, {7}, PD_DTYPE_INT64), odd},
             "axis=0 reduce=" + reduce);
  }
}

void put_along_axis_faults(CaseList& list) {
  for (const auto& [label, bad] : kBadIndices) {
    list.add(
        label,
        {list.random({2, 3}), list.filled({0, bad}, {2, 1}, PD_DTYPE_INT64), list.random({2, 1})},
        "axis=1");
  }
}

void index_add_cases(CaseList& list) {
  for (const CaseRow& row : kSliceRows) {
    const int64_t axis = integers_in(row.attrs)[0];
    list.add(row.label,
             {list.random(row.x), random_indices(list, row.y, row.x, axis),
              list.random(with_dim(row.x, axis, count(row.y)))},
             row.attrs);
  }
  list.add("many int32 indices",
           {list.random({2, 3}), random_indices(list, {257}, {2}, 0, PD_DTYPE_INT32),
            list.random({257, 3})});
}

void index_add_faults(CaseList& list) {
  for (const auto& [label, bad] : kBadIndices) {
    list.add(label, {list.random({3, 2}), list.filled({0, bad}, {2}, PD_DTYPE_INT64),
                     list.random({2, 2})});
  }
}

void add_index_put(CaseList& list, const char* label, const Shape& x, const Argument& indices,
                   const Shape& value, const char* attrs = "") {
  list.add(label, {list.random(x), kOmitted, list.random(value)}, attrs);
  list.last().inputs[1] = indices;
}

void index_put_cases(CaseList& list) {
  const auto distinct = [&](const Shape& shape, int64_t size, PD_DataType dtype = PD_DTYPE_INT64) {
    return repeated(distinct_indices(list, {count(shape)}, 0, size, dtype), shape);
  };
  add_index_put(list, "no indices", {3, 4}, {list.filled({0}, {0}, PD_DTYPE_INT64)}, {4});
  add_index_put(list, "an index of rank 0", {3, 4}, {distinct({}, 3)}, {});
  add_index_put(list, "rows, tail", {5, 67}, {distinct({3}, 5)}, {3, 67});
  add_index_put(list, "elements, int32", {7, 5},
                {distinct({4}, 7, PD_DTYPE_INT32), distinct({4}, 5, PD_DTYPE_INT32)}, {4});
  add_index_put(list, "broadcast", {3, 4, 5}, {distinct({2, 1}, 3), distinct({1, 3}, 4)},
                {2, 1, 5});
  if (!can_combine(list.dtype)) return;
  add_index_put(list, "accumulate", {2, 3, 2},
                {random_indices(list, {19}, {2}, 0), random_indices(list, {19}, {3}, 0)}, {19, 2},
                "accumulate=true");
}

void index_put_faults(CaseList& list) {
  for (const auto& [label, bad] : kBadIndices) {
    const Array good = list.filled({0}, {2}, PD_DTYPE_INT64);
    add_index_put(list, label, {4, 3}, {good, with_value(good, 1, bad)}, {2});
  }
}

void histc_cases(CaseList& list) {
  const CaseRow rows[] = {{"rank 0", {}, "bins=4"},
                          {"empty", {0, 3}, "bins=2"},
                          {"one bin", {19}, "bins=1 min=0 max=4"},
                          {"some outside", {3, 67}, "bins=4 min=-2 max=6"},
                          {"a bin for each value", {257}, "bins=17 min=-8 max=8"}};
  for (const CaseRow& row : rows)
    list.add(row.label, {list.random_integers(-8, 8, row.x)}, row.attrs);
  list.add("one large value", {list.filled({std::fmin(0x1p30L, highest(list.dtype))}, {3})},
           "bins=5");
  list.add("the range of x", {list.filled({-3, 5, 0, 2, 2, 4}, {2, 3})}, "bins=1");
  if (is_inexact(list.dtype)) {
    list.add("NaN and infinity", {list.filled({kNaN, kInfinity, -kInfinity, 0.5, 1}, {5})},
             "bins=2 min=0 max=2");
  }
}

}  // namespace

Family scatter_ops() {
  return {{"histc", histc, histc_cases},
          {"index_add", index_add, index_add_cases, index_add_faults},
          {"index_put", index_put, index_put_cases, index_put_faults},
          {"put_along_axis", put_along_axis, put_along_axis_cases, put_along_axis_faults}};
}

}  // namespace check::ops
