#include "ops/catalog.hpp"

namespace check::ops {
namespace {

// Returns the elements of each slice of x along the axis.
std::vector<Indices> slices_of(const Call& call) {
  const Shape shape = call.input("x").shape;
  const size_t axis = axis_in(shape, call.integer("axis"));
  return broadcast_targets(with_dim(Shape(shape.size(), 1), axis, shape[axis]), shape);
}

Results weight_norm(const Call& call) {
  const Input x = call.input("x"), scale = call.input("scale");
  const std::vector<Indices> slices = slices_of(call);
  Approxes out(x.size), norms(scale.size);
  for (int64_t k = 0; k < scale.size; ++k) {
    Sum squares;
    for (const int64_t i : slices[k]) squares.add_product(x[i], x[i]);
    norms[k] = sqrt(squares.total());
    for (const int64_t i : slices[k]) out[i] = x[i] * (scale[k] / norms[k]);
  }
  return {within_error(x.dtype, x.shape, out), within_error(wide(x.dtype), scale.shape, norms)};
}

Results weight_norm_grad(const Call& call) {
  const Input x = call.input("x"), scale = call.input("scale"), out_grad = call.input("out_grad");
  const std::vector<Indices> slices = slices_of(call);
  Approxes x_grad(x.size), scale_grad(scale.size);
  for (int64_t k = 0; k < scale.size; ++k) {
    const Approx norm = add_ulps(call.input("norm")[k], 4);
    Sum along;
    for (const int64_t i : slices[k]) along.add_product(out_grad[i], x[i]);
    scale_grad[k] = along.total() / norm;
    for (const int64_t i : slices[k])
      x_grad[i] = (out_grad[i] - x[i] * (scale_grad[k] / norm)) * (scale[k] / norm);
  }
  return {within_error(x.dtype, x.shape, x_grad), within_error(x.dtype, scale.shape, scale_grad)};
}

// Cases.

void weight_norm_cases(CaseList& list) {
  const CaseRow rows[] = {{"empty", {0, 3}, "", {0}},
                          {"rows", {3, 5}, "", {3}},
                          {"columns", {5, 3}, "axis=1", {3}},
                          {"shaped scale", {3, 2, 4}, "", {3, 1, 1}},
                          {"middle axis", {2, 3, 4}, "axis=1", {1, 3, 1}},
                          {"negative axis", {2, 3, 4}, "axis=-1", {4}},
                          {"tail", {2, 67}, "", {2}}};
  for (const CaseRow& row : rows)
    list.add(row.label, {list.random(row.x), list.random(row.y)}, row.attrs);
  list.add("squares past float16's range",
           {list.random_between(-900, 900, {2, 19}), list.random({2})});
}

void weight_norm_grad_cases(CaseList& list) {
  for (const auto& [label, in, out, attrs] : list.forward_cases("weight_norm"))
    list.add(label, {in[0], in[1], out[1], list.random(out[0].shape)}, attrs);
}

}  // namespace

Family weight_norm_ops() {
  return {{"weight_norm", weight_norm, weight_norm_cases},
          {"weight_norm_grad", weight_norm_grad, weight_norm_grad_cases}};
}

}  // namespace check::ops
