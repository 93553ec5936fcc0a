#include "ops/reference/elementwise.hpp"

#include <cmath>

namespace check::ops {

Results map_elements(const Call& call, const std::function<Approx(Real)>& f) {
  const Input x = call.input("x");
  Approxes out(x.size);
  for (int64_t i = 0; i < x.size; ++i) out[i] = f(x[i].value);
  return {within_error(x.dtype, x.shape, out)};
}

Results without_tolerance(Results results) {
  results[0].tolerance.clear();
  return results;
}

Results map_pairs(const Call& call, const char* first, const char* second,
                  const std::function<Approx(Real, Real)>& f) {
  const Input x = call.input(first), y = call.input(second);
  const Shape shape = broadcast(x.shape, y.shape);
  const Indices in_x = broadcast_sources(x.shape, shape), in_y = broadcast_sources(y.shape, shape);
  Approxes out(count(shape));
  for (size_t i = 0; i < out.size(); ++i) out[i] = f(x[in_x[i]].value, y[in_y[i]].value);
  return {within_error(x.dtype, shape, out)};
}

Results map_triples(const Call& call, const char* third,
                    const std::function<Approx(Real, Real, Real)>& f) {
  const Input x = call.input("x"), y = call.input("y"), z = call.input(third);
  const Shape shape = broadcast(x.shape, broadcast(y.shape, z.shape));
  const Indices in_x = broadcast_sources(x.shape, shape), in_y = broadcast_sources(y.shape, shape);
  const Indices in_z = broadcast_sources(z.shape, shape);
  Approxes out(count(shape));
  for (size_t i = 0; i < out.size(); ++i)
    out[i] = f(x[in_x[i]].value, y[in_y[i]].value, z[in_z[i]].value);
  return {within_error(x.dtype, shape, out)};
}

Approx log1p(Approx a) {
  const Approx logarithm = add_ulps({std::log1p(a.value), a.error / (1 + a.value)}, kDerivedUlps);
  return if_approximate(logarithm, 0, kApproximateError);
}

Approx expm1(Approx a) {
  const Real power = std::exp(a.value);
  return if_approximate(add_ulps({std::expm1(a.value), a.error * power}, kDerivedUlps),
                        2 * std::fmax(a.value, 0), kApproximateError * (1 + power));
}

Approx with_approximate_power(Approx power, Real x, Real y) {
  return if_approximate(power, std::fabs(y) * (4 + 6 * std::fabs(std::log(std::fabs(x)))));
}

Real integer_power(Real x, Real y, PD_DataType dtype) {
  if (y < 0) return std::fabs(x) == 1 ? std::pow(x, y) : 0;
  uint64_t power = 1;
  uint64_t square = bits_of(x);
  for (uint64_t rest = bits_of(y); rest != 0; rest >>= 1U, square *= square) {
    if ((rest & 1U) != 0) power *= square;
  }
  return wrapped(power, dtype);
}

std::vector<Pair> pairs(CaseList& list) {
  std::vector<Pair> all;
  for (const auto& [label, x] : list.common_shapes())
    all.push_back({label, x, list.random(x.shape)});
  const CaseRow broadcasts[] = {
      {"broadcast of an empty tensor", {0, 1}, "", {1, 3}},
      {"broadcast of both", {3, 1, 5}, "", {4, 1}},
      {"broadcast of a row", {3, 67}, "", {67}},
      {"broadcast of a column", {5, 1}, "", {5, 19}},
      {"broadcast of one x", {}, "", {67}},
      {"broadcast of one y", {67}, "", {1}},
      {"broadcast in rank 6", {2, 1, 3, 1, 2, 1}, "", {1, 2, 1, 2, 1, 3}}};
  for (const CaseRow& row : broadcasts)
    all.push_back({row.label, list.random(row.x), list.random(row.y)});
  for (const auto& [label, values] : list.edge_values()) {
    const int64_t n = values.shape[0];
    const Array y = repeated(values, {n, n});
    Array x = y;
    for (int64_t i = 0; i < n * n; ++i) x.values[i] = values.values[i / n];
    all.push_back({label, repeated(x, {103}), repeated(y, {103})});
  }
  all.push_back({"whole range", list.random_bits({257}), list.random_bits({257})});
  return all;
}

void pair_cases(CaseList& list) {
  for (const auto& [label, x, y] : pairs(list)) list.add(label, {x, y});
}

void unary_cases(CaseList& list) {
  for (const auto& [label, x] : list.shapes_and_edge_values()) list.add(label, {x});
}

void math_cases(CaseList& list) {
  unary_cases(list);
  list.add("near 0", {list.random_between(-0.01, 0.01, {67})});
  list.add("near 1", {list.random_between(0.97, 1.03, {67})});
  list.add("large values", {list.random_between(-110, 110, {257})});
}

}  // namespace check::ops
