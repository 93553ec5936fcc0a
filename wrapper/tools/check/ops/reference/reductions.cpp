// Sums and extremes along axes, and the gradients that undo a broadcast or a mean.
#include <algorithm>

#include "ops/reference/reduction.hpp"

namespace check::ops {
namespace {

// Returns the sum of each group, after casting each element to `dtype`.
Approxes sums(const Input& x, const std::vector<Indices>& groups, PD_DataType dtype) {
  Approxes out;
  for (const Indices& group : groups) {
    Sum sum(dtype);
    for (const int64_t i : group) sum += converted(x.at(i), x.dtype, dtype).real;
    out.push_back(sum.total());
  }
  return out;
}

Results sum(const Call& call) {
  const Input x = call.input("x");
  PD_DataType dtype = call.dtype("dtype");
  if (dtype == PD_DTYPE_UNDEFINED)
    dtype = x.dtype == PD_DTYPE_BOOL || x.dtype == PD_DTYPE_INT32 ? PD_DTYPE_INT64 : x.dtype;
  const Reduction r = reduction(call);
  return {within_error(dtype, r.shape, sums(x, r.groups, dtype))};
}

Results means(const Call& call, const Reduction& r) {
  Approxes out = sums(call.input("x"), r.groups, call.key);
  for (size_t i = 0; i < out.size(); ++i) out[i] = out[i] / r.groups[i].size();
  return {within_error(call.key, r.shape, out)};
}

Results mean(const Call& call) { return means(call, reduction(call)); }
Results mean_all(const Call& call) {
  return means(call, reduction(call.input("x").shape, {}, false));
}

// `Sign` is 1 for max and -1 for min.
template <int Sign>
Results extreme(const Call& call) {
  const Input x = call.input("x");
  const Reduction r = reduction(call);
  Approxes out;
  for (const Indices& group : r.groups) out.push_back(x[group[x.greatest(group, Sign)]]);
  return {within_error(x.dtype, r.shape, out)};
}

template <int Sign>
Results position_of_extreme(const Call& call) {
  const Input x = call.input("x");
  const Shape axes = call.flag("flatten") ? Shape{} : Shape{call.integer("axis")};
  const Reduction r = reduction(x.shape, axes, call.flag("keepdims"));
  Approxes out;
  for (const Indices& group : r.groups) out.emplace_back(x.greatest(group, Sign));
  return {within_error(call.dtype("dtype"), r.shape, out)};
}

Results cumsum(const Call& call) {
  const Input x = call.input("x");
  const bool flatten = call.flag("flatten");
  const bool exclusive = call.flag("exclusive"), reverse = call.flag("reverse");
  const Shape shape = flatten ? Shape{x.size} : x.shape;
  Approxes out(x.size);
  for (Indices& line : lines_along(shape, flatten ? 0 : call.integer("axis"))) {
    if (reverse) std::reverse(line.begin(), line.end());
    Sum sum(x.dtype);
    for (const int64_t i : line) {
      const Approx before = sum.total();
      sum += x[i];
      out[i] = exclusive ? before : sum.total();
    }
  }
  return {within_error(x.dtype, shape, out)};
}

// Spreads each element of out_grad evenly over the elements that were averaged.
Results mean_gradient(const Call& call, const Shape& axes) {
  const Input x = call.input("x"), out_grad = call.input("out_grad");
  const Reduction r = reduction(x.shape, axes, true);
  Approxes x_grad(x.size);
  for (size_t k = 0; k < r.groups.size(); ++k) {
    for (const int64_t i : r.groups[k]) x_grad[i] = out_grad[k] / r.groups[k].size();
  }
  return {within_error(x.dtype, x.shape, x_grad)};
}

Results mean_grad(const Call& call) {
  return mean_gradient(call, call.flag("reduce_all") ? Shape{} : call.integers("axis"));
}
Results mean_all_grad(const Call& call) { return mean_gradient(call, {}); }

Results add_grad(const Call& call) {
  const Input out_grad = call.input("out_grad");
  const int64_t axis = call.integer("axis");
  Results grads;
  for (const char* name : {"x", "y"}) {
    const Input input = call.input(name);
    Shape aligned = input.shape;
    if (axis != -1 && aligned.size() < out_grad.shape.size())
      aligned.resize(out_grad.shape.size() - axis, 1);
    const Approxes grad = sums(out_grad, broadcast_targets(aligned, out_grad.shape), input.dtype);
    grads.push_back(within_error(input.dtype, input.shape, grad));
  }
  return grads;
}

// Cases.

// Returns floats of one sign, whose sum grows until a 16-bit accumulator would stop changing.
Array positive_terms(CaseList& list, const Shape& shape) {
  return is_inexact(list.dtype) ? list.random_between(0.5, 1.5, shape) : list.random(shape);
}

void add_long_and_special_lines(CaseList& list) {
  list.add("long rows", {positive_terms(list, {2, 2063})}, "axis=1");
  list.add("long columns", {positive_terms(list, {1031, 3})}, "axis=0");
  if (is_inexact(list.dtype)) {
    list.add("NaN and infinity in rows", {list.non_finite_lines(1)}, "axis=1");
    list.add("NaN and infinity in columns", {list.non_finite_lines(0)}, "axis=0");
  } else {
    for (const auto& [label, x] : list.edge_values())
      list.add(label, {repeated(x, {3, 67})}, "axis=1");
    list.add("whole range", {list.random_bits({19, 3})}, "axis=1");
  }
}

void add_reductions(CaseList& list) {
  add_reduction_shapes(list);
  add_long_and_special_lines(list);
}

void mean_cases(CaseList& list) {
  add_reductions(list);
  list.add("nothing to add", {list.random({3, 0})}, "axis=[1]");
  list.add("sum past float16's range", {list.random_between(1000, 2000, {257})});
}

void sum_cases(CaseList& list) {
  mean_cases(list);
  for (const std::string dtype : {"bool", "int8", "int32", "bfloat16", "float32", "float64"}) {
    const Array x =
        list.filled({0, 0, 0, 0, 0, 1.7, -1.7, 0, 0, 0, 0.3, 100.4, 99.9, 3, 77}, {3, 5});
    list.add("to " + dtype, {x}, "axis=[1] dtype=" + dtype);
  }
}

// Adds cases that expose a wrong starting value, or a comparison in another type.
void add_extreme_edge_cases(CaseList& list) {
  list.add("all lowest", {list.filled({lowest(list.dtype)}, {2, 19})}, "axis=1");
  list.add("all highest", {list.filled({highest(list.dtype)}, {2, 19})}, "axis=1");
  if (!is_inexact(list.dtype)) return;
  list.add("all negative", {list.random_between(-9, -1, {2, 19})}, "axis=1");
  list.add("neighbouring values", {list.filled({1, 1 + epsilon(list.dtype), 1}, {2, 19})},
           "axis=1");
  list.add("signed zeros", {list.filled({-0.0L, 0}, {2, 19})}, "axis=1");
}

void extreme_cases(CaseList& list) {
  add_reductions(list);
  add_extreme_edge_cases(list);
  const Array ones = list.filled({1}, {2, 67});
  list.add("extreme in the tail", {with_value(with_value(ones, 66, 2), 133, 0)}, "axis=1");
}

void position_cases(CaseList& list) {
  const CaseRow rows[] = {{"rank 0", {}},
                          {"empty result", {0, 3}},
                          {"one element", {1}},
                          {"flatten", {3, 5}, "flatten=true"},
                          {"flatten, keepdims", {2, 3, 2}, "flatten=true keepdims=true"},
                          {"middle axis, keepdims", {2, 5, 3}, "axis=-2 keepdims=true"},
                          {"int32 result, tail", {3, 67}, "dtype=int32"}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
  const int64_t axis = list.random_integer(-3, 2);
  list.add("random shape", {list.random(list.random_shape(3))}, "axis=" + std::to_string(axis));
  add_high_ranks(list);
  list.add("duplicates in rows", {list.random_integers(0, 9, {5, 131})});
  list.add("duplicates in columns", {list.random_integers(0, 3, {19, 35})}, "axis=0");
  list.add("greatest in the tail", {with_value(list.filled({0}, {2054}), 2053, 1)});
  list.add("least in the tail", {with_value(list.filled({1}, {2054}), 2053, 0)});
  add_long_and_special_lines(list);
  add_extreme_edge_cases(list);
}

void cumsum_cases(CaseList& list) {
  const CaseRow rows[] = {{"rank 0", {}},
                          {"rank 0, flatten", {}, "flatten=true"},
                          {"empty", {3, 0}},
                          {"one element, exclusive", {1}, "exclusive=true"},
                          {"flatten", {3, 5}, "axis=1 flatten=true"},
                          {"middle axis, reverse", {2, 5, 3}, "axis=-2 reverse=true"},
                          {"tail", {67}},
                          {"exclusive", {2, 67}, "exclusive=true"},
                          {"exclusive and reverse", {2, 67}, "exclusive=true reverse=true"}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
  const int64_t axis = list.random_integer(-3, 2);
  list.add("random shape", {list.random(list.random_shape(3))}, "axis=" + std::to_string(axis));
  add_high_ranks(list);
  add_long_and_special_lines(list);
  if (is_inexact(list.dtype))
    list.add("exclusive, infinity", {list.filled({1, 2, kInfinity, 3}, {4})}, "exclusive=true");
}

void mean_grad_cases(CaseList& list) {
  list.add_gradients_of("mean");
  list.add("reduce_all", {list.random({3, 5}), list.random({})}, "axis=[0] reduce_all=true");
}

void mean_all_cases(CaseList& list) {
  for (const auto& [label, x] : list.common_shapes()) list.add(label, {x});
  list.add("long sum", {positive_terms(list, {2063})});
  list.add("sum past float16's range", {list.random_between(1000, 2000, {257})});
  list.add("NaN and infinity", {list.non_finite_lines(1)});
}

void mean_all_grad_cases(CaseList& list) {
  for (const auto& [label, x] : list.common_shapes()) list.add(label, {x, list.random({})});
  list.add("count past float16's integers", {list.random({2063}), list.random({})});
}

void add_grad_cases(CaseList& list) {
  const auto add = [&](const std::string& label, const Shape& x, const Shape& y,
                       const Array& out_grad, const char* attrs = "") {
    list.add(label, {list.random(x), list.random(y), out_grad}, attrs);
  };
  for (const ForwardCase& f : list.forward_cases("add")) {
    if (f.inputs[0].shape != f.inputs[1].shape)
      add(f.label, f.inputs[0].shape, f.inputs[1].shape, list.random(f.outputs[0].shape));
  }
  for (const auto& [label, grad] : list.common_shapes()) add(label, grad.shape, grad.shape, grad);
  add("axis, shorter y", {2, 3, 3}, {3}, list.random({2, 3, 3}), "axis=1");
  add("axis, shorter x", {2, 1}, {2, 3, 4}, list.random({2, 3, 4}), "axis=0");
  add("long sum", {1031, 1}, {3}, positive_terms(list, {1031, 3}));
  if (is_integer(list.dtype)) add("whole range", {19, 1}, {3}, list.random_bits({19, 3}));
}

}  // namespace

Family reduction_ops() {
  return {{"add_grad", add_grad, add_grad_cases},
          {"argmax", position_of_extreme<1>, position_cases},
          {"argmin", position_of_extreme<-1>, position_cases},
          {"cumsum", cumsum, cumsum_cases},
          {"max", extreme<1>, extreme_cases},
          {"mean", mean, mean_cases},
          {"mean_all", mean_all, mean_all_cases},
          {"mean_all_grad", mean_all_grad, mean_all_grad_cases},
          {"mean_grad", mean_grad, mean_grad_cases},
          {"min", extreme<-1>, extreme_cases},
          {"sum", sum, sum_cases}};
}

}  // namespace check::ops
