// The elementwise ops that take two or three tensors, and broadcast them.
#include <cmath>
#include <functional>

#include "ops/reference/elementwise.hpp"

namespace check::ops {
namespace {

// Returns the shape to which x and y broadcast, and `f` of each pair of their elements.
template <class Function>
auto map_value_pairs(const Call& call, Function f) {
  const Input x = call.input("x"), y = call.input("y");
  const Shape shape = broadcast(x.shape, y.shape);
  const Indices in_x = broadcast_sources(x.shape, shape), in_y = broadcast_sources(y.shape, shape);
  std::vector<decltype(f(Value(), Value()))> out(count(shape));
  for (size_t i = 0; i < out.size(); ++i) out[i] = f(x.at(in_x[i]), y.at(in_y[i]));
  return std::pair(shape, std::move(out));
}

// Makes an exact result of that dtype. `f` is given two elements and the inputs' dtype.
Expected exact_pairs(const Call& call, PD_DataType dtype, Value (*f)(Value, Value, PD_DataType)) {
  const PD_DataType given = call.input("x").dtype;
  const auto [shape, out] = map_value_pairs(call, [&](Value a, Value b) { return f(a, b, given); });
  return exactly(dtype, shape, out);
}

// Makes a result that has a tolerance, in the inputs' dtype.
Expected inexact_pairs(const Call& call, Approx (*f)(Value, Value)) {
  const auto [shape, out] = map_value_pairs(call, f);
  return within_error(call.input("x").dtype, shape, out);
}

// These give IEEE results by computing in double. A double has over twice the bits of the narrower
// floats, so rounding its result again equals rounding once. A long double is not wide enough to do
// that for float64.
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

Results add(const Call& call) { return {exact_pairs(call, call.key, plus)}; }
Results subtract(const Call& call) { return {exact_pairs(call, call.key, minus)}; }

Results multiply(const Call& call) {
  if (!is_complex(call.key)) return {exact_pairs(call, call.key, times)};
  Expected out = inexact_pairs(
      call, [](Value a, Value b) { return Approx(a.real) * b.real - Approx(a.imag) * b.imag; });
  const Expected imag = inexact_pairs(
      call, [](Value a, Value b) { return Approx(a.real) * b.imag + Approx(a.imag) * b.real; });
  for (size_t i = 0; i < out.tolerance.size(); ++i) {
    out.array.values[i].imag = imag.array.values[i].real;
    out.tolerance[i] = std::fmax(out.tolerance[i], imag.tolerance[i]);
  }
  return {out};
}

Results divide(const Call& call) {
  if (is_integer(call.key)) return {exact_pairs(call, call.key, quotient)};
  return {inexact_pairs(call, [](Value a, Value b) { return Approx(a.real) / b.real; })};
}

Results maximum(const Call& call) {
  return {inexact_pairs(call, [](Value a, Value b) -> Approx {
    return std::isnan(a.real) || a.real > b.real ? a.real : b.real;
  })};
}

Results minimum(const Call& call) {
  return {inexact_pairs(call, [](Value a, Value b) -> Approx {
    return std::isnan(a.real) || a.real < b.real ? a.real : b.real;
  })};
}

template <class Relation>
Results compare(const Call& call) {
  return {exact_pairs(call, PD_DTYPE_BOOL, [](Value a, Value b, PD_DataType) {
    return Value{Relation()(a.real, b.real) ? 1.0L : 0};
  })};
}

template <class Operation>
Results bitwise(const Call& call) {
  return {exact_pairs(call, call.key, [](Value a, Value b, PD_DataType dtype) {
    return Value{wrapped(Operation()(bits_of(a.real), bits_of(b.real)), dtype)};
  })};
}

Results where(const Call& call) {
  const Input condition = call.input("condition"), x = call.input("x"), y = call.input("y");
  const Shape shape = broadcast(condition.shape, broadcast(x.shape, y.shape));
  const Indices in_condition = broadcast_sources(condition.shape, shape);
  const Indices in_x = broadcast_sources(x.shape, shape), in_y = broadcast_sources(y.shape, shape);
  std::vector<Value> out(count(shape));
  for (size_t i = 0; i < out.size(); ++i)
    out[i] = condition.integer(in_condition[i]) ? x.at(in_x[i]) : y.at(in_y[i]);
  return {exactly(x.dtype, shape, out)};
}

// A long double holds every remainder exactly.
Results fmod_op(const Call& call) {
  return without_tolerance(
      map_pairs(call, "x", "y", [](Real x, Real y) { return std::fmod(x, y); }));
}

// Whether the quotient of a division that left `rest` has been rounded up.
bool was_rounded_up(Real rest, Real y) { return rest != 0 && (rest < 0) != (y < 0); }

Results remainder_op(const Call& call) {
  return map_pairs(call, "x", "y", [](Real x, Real y) -> Approx {
    const Real rest = std::fmod(x, y);
    return was_rounded_up(rest, y) ? add_ulps(rest + y) : rest;
  });
}

Results floor_divide(const Call& call) {
  return map_pairs(call, "x", "y", [&](Real x, Real y) -> Approx {
    if (y == 0) return x / y;
    const Real rest = std::fmod(x, y);
    const Real whole = std::round((x - rest) / y) - (was_rounded_up(rest, y) ? 1 : 0);
    if (is_integer(call.key)) return wrapped(bits_of(whole), call.key);
    // A small quotient is exact, because its error is too small to reach the next whole number.
    return add_ulps(whole, std::fabs(whole) * epsilon(wide(call.key)) < 0.1 ? 0 : 6);
  });
}

template <bool Left>
Results shift(const Call& call) {
  return map_pairs(call, "x", "y", [&](Real x, Real y) {
    const int places = y < 0 || y > 64 ? 64 : static_cast<int>(y);
    if (!Left) return std::floor(std::ldexp(x, -places));
    return places == 64 ? 0 : wrapped(bits_of(x) << static_cast<unsigned>(places), call.key);
  });
}

Results copysign_op(const Call& call) {
  return without_tolerance(
      map_pairs(call, "x", "y", [](Real x, Real y) { return std::copysign(x, y); }));
}

Results lerp_op(const Call& call) {
  return map_triples(call, "weight", [](Real x, Real y, Real weight) -> Approx {
    if (weight == 0 || weight == 1) return weight == 0 ? x : y;
    const Approx span = Approx(y) - x;
    return std::fabs(weight) < 0.5 ? x + span * weight : y - span * (Approx(1) - weight);
  });
}

template <class Combine>
Results add_scaled(const Call& call) {
  const Approx value = add_ulps(call.real("value"));
  return map_triples(call, "z",
                     [&](Real x, Real y, Real z) { return x + Combine()(value * y, z); });
}

// Cases.

void arithmetic_cases(CaseList& list) {
  pair_cases(list);
  if (!is_inexact(list.dtype)) return;
  const Real half = epsilon(list.dtype) / 2;
  list.add("ties", {list.random_between(1, 1.3, {67}), list.filled({half, 1.5, -half}, {67})});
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
    list.add("y has a zero", {list.random({67}), with_value(list.filled({3}, {67}), 65, 0)});
}

void comparison_cases(CaseList& list) {
  pair_cases(list);
  list.add("equal values", {list.random_integers(0, 2, {67}), list.random_integers(0, 2, {67})});
  if (!is_inexact(list.dtype)) return;
  const Real next = 1 + epsilon(list.dtype);
  list.add("neighbouring values",
           {list.filled({1, next}, {19}), list.filled({1, next, next}, {19})});
}

void where_cases(CaseList& list) {
  for (const auto& [label, x, y] : pairs(list))
    list.add(label, {list.random(broadcast(x.shape, y.shape), PD_DTYPE_BOOL), x, y});
  const Array bytes{PD_DTYPE_BOOL, {4}, {{2}, {0}, {128}, {0}}};
  list.add("true bytes other than 1 in condition",
           {repeated(bytes, {67}), list.random({67}), list.random({67})});
  list.add("broadcast of condition",
           {list.random({3, 1, 5}, PD_DTYPE_BOOL), list.random({4, 1}), list.random({5})});
}

void shift_cases(CaseList& list) {
  pair_cases(list);
  list.add("every distance", {list.random_bits({257}), list.random_integers(0, 65, {257})});
}

void triple_cases(CaseList& list, const std::string& attrs) {
  for (const auto& [label, x] : list.common_shapes())
    list.add(label, {x, list.random(x.shape), list.random_between(0.1, 1.5, x.shape)}, attrs);
  list.add("broadcast", {list.random({3, 1, 5}), list.random({4, 1}), list.random({5})});
  list.add("z of 0 and 1",
           {list.random({67}), list.random_between(50, 90, {67}), list.filled({0, 1}, {67})},
           attrs);
  list.add("NaN",
           {list.filled({kNaN, 1, 2}, {19}), list.filled({3, kNaN, 4, 5}, {19}),
            list.filled({0.25, 0.75, kNaN, 2, -1}, {19})},
           attrs);
}

void lerp_cases(CaseList& list) { triple_cases(list, ""); }
void add_scaled_cases(CaseList& list) { triple_cases(list, "value=-0.3"); }

}  // namespace

Family binary_ops() {
  return {{"add", add, arithmetic_cases},
          {"addcdiv", add_scaled<std::divides<>>, add_scaled_cases},
          {"addcmul", add_scaled<std::multiplies<>>, add_scaled_cases},
          {"bitwise_and", bitwise<std::bit_and<>>, pair_cases},
          {"bitwise_or", bitwise<std::bit_or<>>, pair_cases},
          {"bitwise_xor", bitwise<std::bit_xor<>>, pair_cases},
          {"copysign", copysign_op, pair_cases},
          {"divide", divide, divide_cases, divide_faults},
          {"equal", compare<std::equal_to<>>, comparison_cases},
          {"floor_divide", floor_divide, divide_cases, divide_faults},
          {"fmod", fmod_op, divide_cases, divide_faults},
          {"greater_equal", compare<std::greater_equal<>>, comparison_cases},
          {"greater_than", compare<std::greater<>>, comparison_cases},
          {"left_shift", shift<true>, shift_cases},
          {"lerp", lerp_op, lerp_cases},
          {"less_equal", compare<std::less_equal<>>, comparison_cases},
          {"less_than", compare<std::less<>>, comparison_cases},
          {"maximum", maximum, comparison_cases},
          {"minimum", minimum, comparison_cases},
          {"multiply", multiply, multiply_cases},
          {"not_equal", compare<std::not_equal_to<>>, comparison_cases},
          {"remainder", remainder_op, divide_cases, divide_faults},
          {"right_shift", shift<false>, shift_cases},
          {"subtract", subtract, arithmetic_cases},
          {"where", where, where_cases}};
}

}  // namespace check::ops
