// The ops that select or join parts of tensors.
#include <algorithm>

#include "ops/catalog.hpp"

namespace check::ops {
namespace {

Results slice(const Call& call) {
  const Input input = call.input("input");
  const Shape axes = call.integers("axes"), starts = call.integers("starts");
  const Shape ends = call.integers("ends");
  std::vector<bool> dropped(input.shape.size());
  for (const int64_t axis : call.integers("decrease_axis"))
    dropped[axis_in(input.shape, axis)] = true;

  Shape first(input.shape.size()), extent = input.shape;
  for (size_t k = 0; k < axes.size(); ++k) {
    const size_t d = axis_in(input.shape, axes[k]);
    const int64_t size = input.shape[d];
    const auto clamped = [&](int64_t i) {
      return std::clamp<int64_t>(i < 0 ? i + size : i, 0, size);
    };
    // This is how Paddle writes x[-1].
    const bool is_last = dropped[d] && starts[k] == -1 && ends[k] == 0;
    first[d] = clamped(starts[k]);
    extent[d] = is_last ? 1 : std::max<int64_t>(clamped(ends[k]) - first[d], 0);
  }
  Indices from(count(extent));
  for (size_t i = 0; i < from.size(); ++i) {
    Shape at = coordinates(i, extent);
    for (size_t d = 0; d < at.size(); ++d) at[d] += first[d];
    from[i] = index_at(at, input.shape);
  }
  Shape shape;
  for (size_t d = 0; d < extent.size(); ++d) {
    if (!dropped[d]) shape.push_back(extent[d]);
  }
  return {input.gathered(shape, from)};
}

Results concat(const Call& call) {
  const Argument& parts = call.list("x");
  const size_t axis = axis_in(parts[0].shape, call.integer("axis"));
  Shape shape = with_dim(parts[0].shape, axis, 0);
  for (const Array& part : parts) shape[axis] += part.shape[axis];
  std::vector<Value> out(count(shape));
  int64_t start = 0;
  for (const Array& part : parts) {
    const Input x(part);
    for (int64_t i = 0; i < x.size; ++i) {
      Shape at = coordinates(i, x.shape);
      at[axis] += start;
      out[index_at(at, shape)] = x.at(i);
    }
    start += x.shape[axis];
  }
  return {exactly(call.key, shape, out)};
}

template <bool IsLower>
Results triangle(const Call& call) {
  const Input x = call.input("x");
  const int64_t diagonal = call.integer("diagonal");
  Indices from(x.size);
  for (int64_t i = 0; i < x.size; ++i) {
    const Shape at = coordinates(i, x.shape);
    const int64_t row = at[at.size() - 2], column = at.back();
    from[i] = (IsLower ? column - row <= diagonal : column - row >= diagonal) ? i : -1;
  }
  return {x.gathered(x.shape, from)};
}

Results gather_nd(const Call& call) {
  const Input x = call.input("x"), index = call.input("index");
  const int64_t depth = index.shape.back();
  Shape shape(index.shape.begin(), index.shape.end() - 1);
  const int64_t lookups = count(shape), width = count(x.shape, depth);
  shape.insert(shape.end(), x.shape.begin() + depth, x.shape.end());
  Indices from;
  for (int64_t lookup = 0; lookup < lookups; ++lookup) {
    Shape at(x.shape.size());
    for (int64_t d = 0; d < depth; ++d) {
      at[d] = index.integer(lookup * depth + d);
      if (at[d] < 0) at[d] += x.shape[d];
    }
    for (int64_t j = 0; j < width; ++j) from.push_back(index_at(at, x.shape) + j);
  }
  return {x.gathered(shape, from)};
}

// For each element of an embedding, returns the element of the weight that it copies, or -1 in the
// padding row.
Indices embedding_sources(const Call& call) {
  const Input x = call.input("x");
  const int64_t width = call.input("weight").shape[1], padding = call.integer("padding_idx");
  Indices from;
  for (int64_t i = 0; i < x.size; ++i) {
    for (int64_t j = 0; j < width; ++j)
      from.push_back(x.integer(i) == padding ? -1 : x.integer(i) * width + j);
  }
  return from;
}

Results embedding(const Call& call) {
  const Input weight = call.input("weight");
  Shape shape = call.input("x").shape;
  shape.push_back(weight.shape[1]);
  return {weight.gathered(shape, embedding_sources(call))};
}

Results embedding_grad(const Call& call) {
  const Input weight = call.input("weight"), out_grad = call.input("out_grad");
  return {out_grad.added_into(weight.dtype, weight.shape, embedding_sources(call))};
}

// Cases.

void slice_cases(CaseList& list) {
  const CaseRow rows[] = {
      {"end before start", {4, 3}, "axes=[0] starts=[3] ends=[1]"},
      {"empty", {0, 3}, "axes=[1] starts=[1] ends=[3]"},
      {"to rank 0", {5}, "axes=[0] starts=[2] ends=[3] decrease_axis=[0]"},
      {"last element", {3, 4}, "axes=[0] starts=[-1] ends=[0] decrease_axis=[0]"},
      {"decrease_axis",
       {3, 4, 2},
       "axes=[1] starts=[2] ends=[3] infer_flags=[1] decrease_axis=[1]"},
      {"negative axes and bounds", {4, 5, 6}, "axes=[-1,0] starts=[-4,1] ends=[-1,-1]"},
      {"clamped bounds", {4, 5}, "axes=[0,1] starts=[-9,2] ends=[3,9223372036854775807]"},
      {"tail", {3, 70}, "axes=[1] starts=[2] ends=[69]"},
      {"large", {5, 691}, "axes=[0] starts=[1] ends=[4]"}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
  list.add("random shape", {list.random(list.random_shape(3))},
           "axes=[1,2] starts=[1,0] ends=[5,3]");
  for (const auto& [label, x] : list.edge_values())
    list.add(label, {x}, "axes=[0] starts=[0] ends=[-1]");
}

void concat_cases(CaseList& list) {
  const CaseRow rows[] = {{"empty", {0, 2}, "axis=1", {0, 3}},
                          {"an empty part", {2, 0}, "axis=1", {2, 3}},
                          {"small", {2, 3}, "", {1, 3}},
                          {"middle axis", {2, 1, 5}, "axis=1", {2, 3, 5}},
                          {"negative axis, tail", {3, 67}, "axis=-1", {3, 2}},
                          {"large", {1, 691}, "", {2, 691}}};
  for (const CaseRow& row : rows)
    list.add(row.label, {list.random(row.x), list.random(row.y)}, row.attrs);
  list.add("one tensor", {list.random({5})});
  const Shape shape = list.random_shape(3, 4);
  std::vector<Array> parts(11);
  for (Array& part : parts) part = list.random(with_dim(shape, 1, list.random_integer(0, 3)));
  list.add("many tensors", parts, "axis=-2");
  for (const auto& [label, x] : list.edge_values()) list.add(label, {x, x});
}

void triangle_cases(CaseList& list) {
  const CaseRow rows[] = {{"empty", {0, 3}},
                          {"one element", {1, 1}},
                          {"square", {3, 3}},
                          {"diagonal past the end", {3, 4}, "diagonal=2147483647"},
                          {"diagonal before the start", {3, 4}, "diagonal=-2147483648"},
                          {"negative diagonal, batch", {2, 5, 3}, "diagonal=-1"},
                          {"positive diagonal, tail", {19, 67}, "diagonal=31"}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
  list.add("random shape", {list.random(list.random_shape(4, 5))}, "diagonal=1");
  for (const auto& [label, x] : list.edge_values()) list.add(label, {repeated(x, {7, 7})});
}

void gather_nd_cases(CaseList& list) {
  const CaseRow rows[] = {{"to rank 0", {3, 4}, "", {2}},
                          {"no indices", {3, 4}, "", {0, 1}},
                          {"indices of length 0", {2, 3}, "", {2, 0}},
                          {"elements", {3, 4, 5}, "", {19, 3}},
                          {"index of rank 3", {4, 3, 2}, "", {2, 3, 2}},
                          {"rows, tail", {3, 67}, "", {31, 1}}};
  for (const CaseRow& row : rows)
    list.add(row.label, {list.random(row.x), list.random_integers(0, 2, row.y, PD_DTYPE_INT64)});
  list.add("int32 indices",
           {list.random({5, 6}), list.random_integers(0, 4, {9, 2}, PD_DTYPE_INT32)});
  list.add("negative indices",
           {list.random({4, 6, 2}), list.random_integers(-4, 3, {19, 2}, PD_DTYPE_INT64)});
  for (const auto& [label, x] : list.edge_values())
    list.add(label, {x, list.filled({3, 2, 1, 0}, {4, 1}, PD_DTYPE_INT64)});
}

void gather_nd_faults(CaseList& list) {
  const auto add = [&](const char* label, Real index) {
    list.add(label, {list.random({4, 3}), list.filled({0, 1, 1, index}, {2, 2}, PD_DTYPE_INT64)});
  };
  add("index is just past the end", 3);
  add("index is before the start", -4);
  add("index is 2^32", 0x1p32L);
}

void embedding_cases(CaseList& list) {
  const CaseRow rows[] = {{"rank 0", {}, "", {4, 3}},
                          {"empty", {0}, "", {4, 3}},
                          {"rows of one element", {19}, "", {4, 1}},
                          {"padding_idx of 0", {2, 9}, "padding_idx=0", {3, 5}},
                          {"padding_idx", {2, 9}, "padding_idx=2", {3, 5}},
                          {"tail", {2, 3}, "", {11, 67}},
                          {"many repeats", {1031}, "", {2, 2}}};
  for (const CaseRow& row : rows) {
    const Array weight = list.random(row.y);
    list.add(row.label,
             {list.random_integers(0, weight.shape[0] - 1, row.x, PD_DTYPE_INT64), weight},
             row.attrs);
  }
  list.add("int32 indices", {list.random_integers(0, 299, list.random_shape(2), PD_DTYPE_INT32),
                             list.random({300, 2})});
  for (const auto& [label, x] : list.edge_values())
    list.add(label, {list.filled({1, 0, 1}, {3}, PD_DTYPE_INT64), repeated(x, {2, 5})},
             "padding_idx=0");
}

void embedding_grad_cases(CaseList& list) { list.add_gradients_of("embedding"); }

template <bool IsGradient>
void embedding_faults(CaseList& list) {
  const auto add = [&](const char* label, Real row) {
    std::vector<Array> inputs{list.filled({1, row}, {2}, PD_DTYPE_INT64), list.random({4, 3})};
    if (IsGradient) inputs.push_back(list.random({2, 3}));
    list.add(label, inputs);
  };
  add("x is just past the last row", 4);
  add("x is negative", -2);
  add("x is 2^32", 0x1p32L);
}

}  // namespace

Family indexing_ops() {
  return {{"concat", concat, concat_cases},
          {"embedding", embedding, embedding_cases, embedding_faults<false>},
          {"embedding_grad", embedding_grad, embedding_grad_cases, embedding_faults<true>},
          {"gather_nd", gather_nd, gather_nd_cases, gather_nd_faults},
          {"slice", slice, slice_cases},
          {"tril", triangle<true>, triangle_cases},
          {"triu", triangle<false>, triangle_cases}};
}

}  // namespace check::ops
