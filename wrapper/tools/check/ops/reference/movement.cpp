// The ops that make, copy or convert whole tensors.
#include <cmath>

#include "ops/catalog.hpp"

namespace check::ops {
namespace {

Results cast(const Call& call) {
  const Input x = call.input("x");
  const PD_DataType dtype = call.dtype("dtype");
  std::vector<Value> out(x.size);
  for (int64_t i = 0; i < x.size; ++i) out[i] = converted(x.at(i), x.dtype, dtype);
  return {exactly(dtype, x.shape, out)};
}

Results assign(const Call& call) { return {call.input("x").copy()}; }
Results strided_copy(const Call& call) { return {call.input("input").copy()}; }

Results reshape(const Call& call) {
  const Input x = call.input("x");
  Shape shape = call.integers("shape");
  int64_t known = 1;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] == 0 && x.size > 0) shape[d] = x.shape[d];
    if (shape[d] != -1) known *= shape[d];
  }
  for (int64_t& dim : shape) {
    if (dim == -1) dim = x.size / known;
  }
  return {x.gathered(shape, broadcast_sources(shape, shape))};
}

Results transpose(const Call& call) {
  const Input x = call.input("x");
  const Shape perm = call.integers("perm");
  Shape shape(perm.size());
  for (size_t d = 0; d < perm.size(); ++d) shape[d] = x.shape[axis_in(x.shape, perm[d])];
  Indices from(x.size);
  for (int64_t i = 0; i < x.size; ++i) {
    const Shape at = coordinates(i, shape);
    Shape source(at.size());
    for (size_t d = 0; d < perm.size(); ++d) source[axis_in(x.shape, perm[d])] = at[d];
    from[i] = index_at(source, x.shape);
  }
  return {x.gathered(shape, from)};
}

Results fill_result(const Call& call, PD_DataType dtype, const Shape& shape) {
  return {exactly(dtype, shape, std::vector<Value>(count(shape), call.scalar("value").as(dtype)))};
}

Results fill(const Call& call) { return fill_result(call, call.key, call.input("x").shape); }
Results full(const Call& call) {
  return fill_result(call, call.dtype("dtype"), call.integers("shape"));
}

Results full_like(const Call& call) {
  const PD_DataType dtype = call.dtype("dtype");
  return fill_result(call, dtype == PD_DTYPE_UNDEFINED ? call.key : dtype, call.input("x").shape);
}

Results arange(const Call& call) {
  const Scalar start = call.scalar("start"), end = call.scalar("end"), step = call.scalar("step");
  const bool is_whole = is_integer(start.dtype) && is_integer(end.dtype) && is_integer(step.dtype);
  const Real steps = (end.value - start.value) / step.value;
  const int64_t size = std::fmax(std::ceil(steps), 0);
  if (is_whole || is_integer(call.key)) {
    std::vector<Value> out(size);
    for (int64_t i = 0; i < size; ++i) {
      const Scalar item{start.value + i * step.value, is_whole ? PD_DTYPE_INT64 : PD_DTYPE_FLOAT64};
      out[i] = item.as(call.key);
    }
    return {exactly(call.key, {size}, out)};
  }
  Approxes out(size);
  for (int64_t i = 0; i < size; ++i) out[i] = start.value + Approx(i) * step.value;
  return {within_error(call.key, {size}, out)};
}

// Cases.

std::string dtype_attr(PD_DataType dtype) {
  return std::string(" dtype=") + PD_DataTypeGetName(dtype);
}

// Returns values at and around the points where a cast from `from` to `to` rounds the other way,
// saturates or wraps.
std::vector<Real> cast_boundaries(PD_DataType from, PD_DataType to) {
  const Real high = highest(to);
  std::vector<Real> points = {0.5, 0.75, 1.5, 2.5, high, high + 1, 2 * high, 256, 0x1p32L};
  if (is_inexact(to)) {
    const Real half = epsilon(to) / 2;
    const Real top = std::ldexp(1.0L, std::ilogb(high));
    const Real large = std::ldexp(1.0L, std::ilogb(std::fmin(high, highest(from))));
    const Real tiny = least_normal(to) * half;
    points = {1 + half, 1 + 3 * half, large * (1 + half), large * (1 + 3 * half), high + top * half,
              tiny,     3 * tiny};
  }
  // A value one step from a tie exposes a cast that rounds twice.
  std::vector<Real> values;
  for (const Real point : points) {
    const Real step = is_inexact(from) ? std::ldexp(epsilon(from), std::ilogb(point)) : 1;
    values.insert(values.end(), {point, point + step, point - step, -point, -point - step});
  }
  return values;
}

void cast_cases(CaseList& list) {
  const PD_DataType usual = list.dtype == PD_DTYPE_FLOAT32 ? PD_DTYPE_FLOAT16 : PD_DTYPE_FLOAT32;
  for (const auto& [label, x] : list.shapes_and_edge_values())
    list.add(label, {x}, dtype_attr(usual));
  Array edges = list.random_bits({33});
  for (const auto& [label, x] : list.edge_values())
    edges.values.insert(edges.values.begin(), x.values.begin(), x.values.end());
  for (const PD_DataType to : all_dtypes()) {
    const std::string target = std::string(", to ") + PD_DataTypeGetName(to);
    list.add((is_inexact(to) ? "ties" : "limits") + target,
             {list.filled(cast_boundaries(list.dtype, to), {67})}, dtype_attr(to));
    list.add("special values" + target, {repeated(edges, {75})}, dtype_attr(to));
  }
}

void assign_cases(CaseList& list) {
  for (const auto& [label, x] : list.shapes_and_edge_values()) list.add(label, {x});
}

void strided_copy_cases(CaseList& list) {
  const auto add = [&](const char* label, const Array& x, const Shape& strides, int64_t first) {
    list.add(label, {x},
             "dims=" + text_of(x.shape) + " out_stride=" + text_of(strides) +
                 " offset=" + std::to_string(first * PD_DataTypeGetSize(x.dtype)));
  };
  add("rank 0", list.random({}), {}, 2);
  add("empty", list.random({0, 3}), {3, 1}, 0);
  add("tail", list.random({67}), {1}, 0);
  add("offset", list.random({2, 3}), {3, 1}, 5);
  add("gaps", list.random({3, 5}), {13, 2}, 1);
  add("negative stride", list.random({3, 19}), {19, -1}, 18);
  add("transposed", list.random_bits({35, 37}), {1, 35}, 0);
  for (const auto& [label, x] : list.edge_values()) add(label.c_str(), x, {2}, 0);
}

void reshape_cases(CaseList& list) {
  list.add("to rank 0", {list.random({1, 1})}, "shape=[]");
  list.add("from rank 0", {list.random({})}, "shape=[1,1]");
  list.add("empty", {list.random({0, 3})}, "shape=[3,0]");
  list.add("0 keeps a dim", {list.random({2, 3, 4})}, "shape=[0,2,-1]");
  list.add("large", {list.random_bits({3, 691})}, "shape=[691,3]");
  list.add("random shape", {list.random(list.random_shape(3))}, "shape=[-1]");
  for (const auto& [label, x] : list.edge_values()) list.add(label, {x}, "shape=[1,-1]");
}

void transpose_cases(CaseList& list) {
  list.add("rank 0", {list.random({})}, "perm=[]");
  list.add("empty", {list.random({0, 3})}, "perm=[1,0]");
  list.add("small", {list.random({2, 3})}, "perm=[1,0]");
  list.add("same order", {list.random({3, 23})}, "perm=[0,1]");
  list.add("negative axes", {list.random({2, 3, 5})}, "perm=[-1,0,-2]");
  list.add("last axis stays", {list.random({2, 3, 4, 9})}, "perm=[0,2,1,3]");
  list.add("rank 6", {list.random({2, 3, 1, 2, 3, 2})}, "perm=[4,2,5,0,3,1]");
  list.add("tail of a tile", {list.random_bits({35, 67})}, "perm=[1,0]");
  list.add("random shape", {list.random(list.random_shape(4, 5))}, "perm=[0,2,3,1]");
  for (const auto& [label, x] : list.edge_values())
    list.add(label, {repeated(x, {3, 5})}, "perm=[1,0]");
}

// Calls `add` for each case, with its label, a tensor of the output's shape and the attribute
// `value`.
template <class Add>
void for_each_fill_case(CaseList& list, Add add) {
  for (const auto& [label, x] : list.common_shapes()) add(label, x, "value=3");
  const char* const values[][2] = {{"fraction", "-1.7"},
                                   {"negative zero", "-0.0"},
                                   {"NaN", "nan"},
                                   {"infinity", "-inf"},
                                   {"bool", "true"},
                                   {"integer past 2^53", "-9007199254740993"},
                                   {"integer past 2^63", "18446744073709551613"}};
  for (const auto& [label, value] : values)
    add(label, list.random({5}), std::string("value=") + value);
}

void fill_cases(CaseList& list) {
  for_each_fill_case(list, [&](const std::string& label, const Array& x, const std::string& value) {
    list.add(label, {x}, value);
  });
  list.add("default value", {list.random({5})});
}

void full_cases(CaseList& list) {
  for_each_fill_case(list, [&](const std::string& label, const Array& x, const std::string& value) {
    list.add(label, {}, value + " shape=" + text_of(x.shape) + dtype_attr(x.dtype));
  });
}

void full_like_cases(CaseList& list) {
  for_each_fill_case(list, [&](const std::string& label, const Array& x, const std::string& value) {
    list.add(label, {x}, value);
  });
  list.add("to a narrow dtype", {list.random({19})}, "value=-2.5 dtype=int8");
  list.add("to a wide dtype", {list.random({19})}, "value=0.1 dtype=float64");
}

void arange_cases(CaseList& list) {
  list.add("empty", {}, "start=3 end=3");
  list.add("end before start", {}, "start=5 end=2");
  list.add("one element", {}, "start=7 end=8");
  list.add("tail", {}, "start=0 end=67");
  list.add("uneven step", {}, "start=-4 end=100 step=7");
  list.add("negative step", {}, "start=20 end=-3 step=-3");
  list.add("fractions", {}, "start=-1.5 end=9.1 step=0.25");
  list.add("integers past 2^53", {}, "start=9007199254740993 end=9007199254740998");
  list.add("large", {}, "start=0 end=" + std::to_string(list.random_integer(2049, 2500)));
  if (is_inexact(list.dtype)) list.add("no drift", {}, "start=0.3 end=100.05 step=0.1");
}

}  // namespace

Family movement_ops() {
  return {{"arange", arange, arange_cases},
          {"assign", assign, assign_cases},
          {"cast", cast, cast_cases},
          {"contiguous", assign, assign_cases},
          {"fill", fill, fill_cases},
          {"full", full, full_cases},
          {"full_like", full_like, full_like_cases},
          {"reshape", reshape, reshape_cases},
          {"strided_copy", strided_copy, strided_copy_cases},
          {"transpose", transpose, transpose_cases}};
}

}  // namespace check::ops
