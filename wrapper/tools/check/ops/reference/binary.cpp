// The ops whose every element comes from those in the same place of tensors that broadcast.
#include <cmath>
#include <functional>

#include "ops/catalog.hpp"

namespace check::ops {
namespace {

// The shape to which x and y broadcast, and `f` of each pair of their elements.
template <class Function>
auto map_pairs(const Call& call, Function f) {
  const Input x = call.input("x"), y = call.input("y");
  const Shape shape = broadcast(x.shape, y.shape);
  const Indices in_x = sources(x.shape, shape), in_y = sources(y.shape, shape);
  std::vector<decltype(f(Value(), Value()))> out(count(shape));
  for (size_t i = 0; i < out.size(); ++i) out[i] = f(x.at(in_x[i]), y.at(in_y[i]));
  return std::pair(shape, std::move(out));
}

// Exact results: `f` is given two elements and their dtype.
Expected each_pair(const Call& call, PD_DataType dtype, Value (*f)(Value, Value, PD_DataType)) {
  const PD_DataType given = call.input("x").dtype;
  const auto [shape, out] = map_pairs(call, [&](Value a, Value b) { return f(a, b, given); });
  return exactly(dtype, shape, out);
}

// The same for results that may be a little off.
Expected roughly_each_pair(const Call& call, Approx (*f)(Value, Value)) {
  const auto [shape, out] = map_pairs(call, f);
  return roughly(call.input("x").dtype, shape, out);
}

// IEEE arithmetic. A double is over twice as wide as the narrower floats, so rounding its result
// again is as good as rounding once; a long double would not do the same for float64.
Value plus(Value a, Value b, PD_DataType dtype) {
  if (is_integer(dtype)) return {wrapped(bits_of(a.real) + bits_of(b.real), dtype)};
  return rounded({double(a.real) + double(b.real), double(a.imag) + double(b.imag)}, dtype);
}

Value minus(Value a, Value b, PD_DataType dtype) { return plus(a, {-b.real}, dtype); }

Value times(Value a, Value b, PD_DataType dtype) {
  if (is_integer(dtype)) return {wrapped(bits_of(a.real) * bits_of(b.real), dtype)};
  return rounded({double(a.real) * double(b.real)}, dtype);
}

Value quotient(Value a, Value b, PD_DataType dtype) {
  const uint64_t magnitude = bits_of(std::fabs(a.real)) / bits_of(std::fabs(b.real));
  return {wrapped((a.real < 0) == (b.real < 0) ? magnitude : 0 - magnitude, dtype)};
}

Results add(const Call& call) { return {each_pair(call, call.key, plus)}; }
Results subtract(const Call& call) { return {each_pair(call, call.key, minus)}; }

Results multiply(const Call& call) {
  if (!is_complex(call.key)) return {each_pair(call, call.key, times)};
  Expected out = roughly_each_pair(
      call, [](Value a, Value b) { return Approx(a.real) * b.real - Approx(a.imag) * b.imag; });
  const Expected imag = roughly_each_pair(
      call, [](Value a, Value b) { return Approx(a.real) * b.imag + Approx(a.imag) * b.real; });
  for (size_t i = 0; i < out.tolerance.size(); ++i) {
    out.array.values[i].imag = imag.array.values[i].real;
    out.tolerance[i] = std::fmax(out.tolerance[i], imag.tolerance[i]);
  }
  return {out};
}

Results divide(const Call& call) {
  if (is_integer(call.key)) return {each_pair(call, call.key, quotient)};
  return {roughly_each_pair(call, [](Value a, Value b) { return Approx(a.real) / b.real; })};
}

Results maximum(const Call& call) {
  return {roughly_each_pair(call, [](Value a, Value b) -> Approx {
    return std::isnan(a.real) || a.real > b.real ? a.real : b.real;
  })};
}

Results minimum(const Call& call) {
  return {roughly_each_pair(call, [](Value a, Value b) -> Approx {
    return std::isnan(a.real) || a.real < b.real ? a.real : b.real;
  })};
}

template <class Relation>
Results compare(const Call& call) {
  return {each_pair(call, PD_DTYPE_BOOL, [](Value a, Value b, PD_DataType) {
    return Value{Relation()(a.real, b.real) ? 1.0L : 0};
  })};
}

template <class Operation>
Results bitwise(const Call& call) {
  return {each_pair(call, call.key, [](Value a, Value b, PD_DataType dtype) {
    return Value{wrapped(Operation()(bits_of(a.real), bits_of(b.real)), dtype)};
  })};
}

Results where(const Call& call) {
  const Input condition = call.input("condition"), x = call.input("x"), y = call.input("y");
  const Shape shape = broadcast(condition.shape, broadcast(x.shape, y.shape));
  const Indices in_condition = sources(condition.shape, shape);
  const Indices in_x = sources(x.shape, shape), in_y = sources(y.shape, shape);
  std::vector<Value> out(count(shape));
  for (size_t i = 0; i < out.size(); ++i)
    out[i] = condition.integer(in_condition[i]) ? x.at(in_x[i]) : y.at(in_y[i]);
  return {exactly(x.dtype, shape, out)};
}

// Cases.

struct Pair {
  std::string label;
  Array x, y;
};

std::vector<Pair> pairs(CaseList& list) {
  std::vector<Pair> all;
  for (const auto& [label, x] : list.shapes()) all.push_back({label, x, list.any(x.shape)});
  const Shapes broadcasts[] = {{"broadcast of an empty tensor", {0, 1}, "", {1, 3}},
                               {"broadcast of both", {3, 1, 5}, "", {4, 1}},
                               {"broadcast of a row", {3, 67}, "", {67}},
                               {"broadcast of a column", {5, 1}, "", {5, 19}},
                               {"broadcast of one x", {}, "", {67}},
                               {"broadcast of one y", {67}, "", {1}},
                               {"broadcast in rank 6", {2, 1, 3, 1, 2, 1}, "", {1, 2, 1, 2, 1, 3}}};
  for (const Shapes& row : broadcasts) all.push_back({row.label, list.any(row.x), list.any(row.y)});
  for (const auto& [label, values] : list.edges()) {
    const int64_t n = values.shape[0];
    const Array y = repeated(values, {n, n});
    Array x = y;
    for (int64_t i = 0; i < n * n; ++i) x.values[i] = values.values[i / n];
    all.push_back({label, repeated(x, {103}), repeated(y, {103})});
  }
  all.push_back({"whole range", list.any_bits({257}), list.any_bits({257})});
  return all;
}

void add_pairs(CaseList& list) {
  for (const auto& [label, x, y] : pairs(list)) list.add(label, {x, y});
}

void arithmetic_cases(CaseList& list) {
  add_pairs(list);
  if (!is_inexact(list.dtype)) return;
  const Real half = epsilon(list.dtype) / 2;
  list.add("ties", {list.between(1, 1.3, {67}), list.of({half, 1.5, -half}, {67})});
}

// A complex product with infinite parts, or parts that overflow, has no one right value.
void multiply_cases(CaseList& list) {
  if (!is_complex(list.dtype)) return arithmetic_cases(list);
  for (const auto& [label, x, y] : pairs(list)) {
    if (label != "NaN and infinity" && label != "extremes" && label != "whole range")
      list.add(label, {x, y});
  }
}

void divide_cases(CaseList& list) {
  for (auto& [label, x, y] : pairs(list)) {
    for (Value& divisor : y.values) {
      if (is_integer(list.dtype) && divisor.real == 0) divisor.real = 3;
    }
    list.add(label, {x, y});
  }
}

void divide_faults(CaseList& list) {
  if (is_integer(list.dtype))
    list.add("y has a zero", {list.any({67}), with_value(list.of({3}, {67}), 65, 0)});
}

void comparison_cases(CaseList& list) {
  add_pairs(list);
  list.add("equal values", {list.whole(0, 2, {67}), list.whole(0, 2, {67})});
  if (!is_inexact(list.dtype)) return;
  const Real next = 1 + epsilon(list.dtype);
  list.add("neighbouring values", {list.of({1, next}, {19}), list.of({1, next, next}, {19})});
}

void where_cases(CaseList& list) {
  for (const auto& [label, x, y] : pairs(list))
    list.add(label, {list.any(broadcast(x.shape, y.shape), PD_DTYPE_BOOL), x, y});
  const Array bytes{PD_DTYPE_BOOL, {4}, {{2}, {0}, {128}, {0}}};
  list.add("true bytes other than 1 in condition",
           {repeated(bytes, {67}), list.any({67}), list.any({67})});
  list.add("broadcast of condition",
           {list.any({3, 1, 5}, PD_DTYPE_BOOL), list.any({4, 1}), list.any({5})});
}

}  // namespace

Family binary_ops() {
  return {{"add", kAll, add, arithmetic_cases},
          {"bitwise_and", kIntegers | kBool, bitwise<std::bit_and<>>, add_pairs},
          {"bitwise_or", kIntegers | kBool, bitwise<std::bit_or<>>, add_pairs},
          {"divide", kReals, divide, divide_cases, divide_faults},
          {"equal", kReals | kBool, compare<std::equal_to<>>, comparison_cases},
          {"greater_equal", kReals | kBool, compare<std::greater_equal<>>, comparison_cases},
          {"greater_than", kReals | kBool, compare<std::greater<>>, comparison_cases},
          {"less_equal", kReals | kBool, compare<std::less_equal<>>, comparison_cases},
          {"less_than", kReals | kBool, compare<std::less<>>, comparison_cases},
          {"maximum", kReals | kBool, maximum, comparison_cases},
          {"minimum", kReals | kBool, minimum, comparison_cases},
          {"multiply", kAll, multiply, multiply_cases},
          {"not_equal", kReals | kBool, compare<std::not_equal_to<>>, comparison_cases},
          {"subtract", kReals, subtract, arithmetic_cases},
          {"where", kAll, where, where_cases}};
}

}  // namespace check::ops
