// The ops that pad, roll or reverse a tensor.
#include <algorithm>
#include <cstdlib>

#include "ops/catalog.hpp"

namespace check::ops {
namespace {

int64_t wrapped_into(int64_t size, int64_t index) { return (index % size + size) % size; }

Results flip(const Call& call) {
  const Input x = call.input("x");
  const Shape axes = x.shape.empty() ? Shape() : call.integers("axis");
  Indices from(x.size);
  for (int64_t i = 0; i < x.size; ++i) {
    Shape at = coordinates(i, x.shape);
    for (const int64_t axis : axes) {
      const size_t d = axis_in(x.shape, axis);
      at[d] = x.shape[d] - 1 - at[d];
    }
    from[i] = index_at(at, x.shape);
  }
  return {x.gathered(x.shape, from)};
}

Results roll(const Call& call) {
  const Input x = call.input("x");
  const Shape shifts = call.integers("shifts"), axes = call.integers("axis");
  const Shape shape = axes.empty() || x.shape.empty() ? Shape{x.size} : x.shape;
  Indices from(x.size);
  for (int64_t i = 0; i < x.size; ++i) {
    Shape at = coordinates(i, shape);
    for (size_t k = 0; k < shifts.size(); ++k) {
      const size_t d = axes.empty() ? 0 : axis_in(shape, axes[k]);
      at[d] = wrapped_into(shape[d], at[d] - shifts[k] % shape[d]);
    }
    from[i] = index_at(at, shape);
  }
  return {x.gathered(x.shape, from)};
}

struct Padded {
  Shape shape;
  Indices from;  // for each element, that of `x` which it copies, or -1 for the constant
};

Padded padded(const Call& call) {
  const Shape x = call.input("x").shape, paddings = call.integers("paddings");
  const std::string mode = call.text("mode");
  Padded result{x, {}};
  for (size_t d = 0; d < x.size(); ++d) result.shape[d] += paddings[2 * d] + paddings[2 * d + 1];
  for (int64_t i = 0; i < count(result.shape); ++i) {
    Shape at = coordinates(i, result.shape);
    bool is_inside = true;
    for (size_t d = 0; d < x.size(); ++d) {
      const int64_t last = x[d] - 1;
      at[d] -= paddings[2 * d];
      if (mode == "reflect") at[d] = last - std::abs(last - std::abs(at[d]));
      if (mode == "replicate") at[d] = std::clamp<int64_t>(at[d], 0, last);
      if (mode == "circular") at[d] = wrapped_into(x[d], at[d]);
      is_inside = is_inside && at[d] >= 0 && at[d] <= last;
    }
    result.from.push_back(is_inside ? index_at(at, x) : -1);
  }
  return result;
}

Results pad_nd(const Call& call) {
  const auto [shape, from] = padded(call);
  Expected result = call.input("x").gathered(shape, from);
  const Value constant = call.scalar("value").as(call.key);
  for (size_t i = 0; i < from.size(); ++i) {
    if (from[i] == -1) result.array.values[i] = constant;
  }
  return {result};
}

Results pad_nd_grad(const Call& call) {
  const Input x = call.input("x"), out_grad = call.input("out_grad");
  return {out_grad.added_into(x.dtype, x.shape, padded(call).from)};
}

// Cases.

void flip_cases(CaseList& list) {
  const CaseRow rows[] = {{"rank 0", {}, "axis=[0]"},
                          {"empty", {0, 3}, "axis=[1]"},
                          {"no axes", {2, 3}, "axis=[]"},
                          {"two axes", {2, 3, 4}, "axis=[-1,0]"},
                          {"tail", {3, 67}, "axis=[1]"}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
  for (const auto& [label, x] : list.edge_values()) list.add(label, {x}, "axis=[0]");
}

void roll_cases(CaseList& list) {
  const CaseRow rows[] = {{"rank 0", {}, "shifts=[1]"},
                          {"empty", {0, 3}, "shifts=[1] axis=[0]"},
                          {"no axes", {3, 4}, "shifts=[5]"},
                          {"two axes", {2, 3, 4}, "shifts=[-1,2] axis=[-1,1]"},
                          {"an axis twice", {5}, "shifts=[4,9223372036854775807] axis=[0,0]"},
                          {"tail", {3, 67}, "shifts=[70] axis=[1]"}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
  for (const auto& [label, x] : list.edge_values()) list.add(label, {x}, "shifts=[1]");
}

void pad_nd_cases(CaseList& list) {
  const CaseRow rows[] = {{"rank 0", {}, "paddings=[]"},
                          {"empty", {0, 3}, "paddings=[1,1,0,2]"},
                          {"to empty", {2, 3}, "paddings=[0,0,-1,-2]"},
                          {"constant", {2, 3}, "paddings=[1,0,2,3]"},
                          {"constant, cropped", {3, 4}, "paddings=[-1,2,1,-5]"},
                          {"reflect", {2, 3, 4}, "paddings=[0,0,2,1,3,3] mode=reflect"},
                          {"reflect, cropped", {5}, "paddings=[-2,4] mode=reflect"},
                          {"replicate", {2, 1, 3}, "paddings=[0,1,2,3,5,0] mode=replicate"},
                          {"replicate, cropped", {2, 4}, "paddings=[1,-1,-3,2] mode=replicate"},
                          {"circular", {3, 4}, "paddings=[3,1,2,4] mode=circular"},
                          {"tail", {2, 67}, "paddings=[1,0,2,2] mode=reflect"}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
  list.add("value", {list.random({2, 3})}, "paddings=[0,1,1,0] value=3");
  for (const auto& [label, x] : list.edge_values())
    list.add(label, {x}, "paddings=[1,2] mode=reflect");
}

void pad_nd_grad_cases(CaseList& list) {
  for (const ForwardCase& f : list.forward_cases("pad_nd")) {
    if (f.attrs.find("value") == std::string::npos)
      list.add(f.label, {f.inputs[0], list.random(f.outputs[0].shape)}, f.attrs);
  }
}

}  // namespace

Family padding_ops() {
  return {{"flip", flip, flip_cases},
          {"pad_nd", pad_nd, pad_nd_cases},
          {"pad_nd_grad", pad_nd_grad, pad_nd_grad_cases},
          {"roll", roll, roll_cases}};
}

}  // namespace check::ops
