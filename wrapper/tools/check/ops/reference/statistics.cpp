// Products, variances, norms and distances, and the running results other than sums.
#include <algorithm>
#include <cmath>

#include "ops/reference/elementwise.hpp"
#include "ops/reference/reduction.hpp"

namespace check::ops {
namespace {

// An integer's product wraps on overflow.
Approx running_product(Approx a, Approx b, PD_DataType dtype) {
  if (dtype == PD_DTYPE_BOOL) return a.value != 0 && b.value != 0 ? 1 : 0;
  return is_integer(dtype) ? wrapped(bits_of(a.value) * bits_of(b.value), dtype) : a * b;
}

Results prod(const Call& call) {
  const Input x = call.input("x");
  const Reduction r =
      call.flag("reduce_all") ? reduction(x.shape, {}, call.flag("keepdim")) : reduction(call);
  Approxes out(r.groups.size(), 1);
  for (size_t k = 0; k < out.size(); ++k) {
    for (const int64_t i : r.groups[k]) out[k] = running_product(out[k], x[i], x.dtype);
  }
  return {within_error(x.dtype, r.shape, out)};
}

Results var_mean(const Call& call) {
  const Input x = call.input("x");
  const Reduction r = reduction(call);
  Approxes out, means;
  for (const Indices& group : r.groups) {
    Sum sum, squares;
    for (const int64_t i : group) sum += x[i];
    const Approx mean = sum.total() / group.size();
    for (const int64_t i : group) squares += (x[i] - mean) * (x[i] - mean);
    const Approx variance = squares.total() / std::fmax(group.size() - call.real("correction"), 0);
    out.push_back(call.flag("root") ? sqrt(variance) : variance);
    means.push_back(mean);
  }
  return {within_error(x.dtype, r.shape, out), within_error(x.dtype, r.shape, means)};
}

// OpenCL allows a power 16 ulp. A kernel may also round the exponent.
Approx real_power(Approx base, Real exponent) {
  const Real value = std::pow(base.value, exponent);
  if (base.value == 0) return value;
  const Approx power = add_ulps({value, std::fabs(exponent) * value * base.error / base.value},
                                16 + std::fabs(exponent * std::log(base.value)));
  return with_approximate_power(power, base.value, exponent);
}

Approx magnitude_of(Approx a) { return {std::fabs(a.value), a.error}; }

Approx norm_of(const Approxes& vector, Real order, bool root = true) {
  if (root && std::isinf(order)) {
    Approx extreme = magnitude_of(vector.at(0));
    for (const Approx& element : vector) {
      const Real size = std::fabs(element.value);
      if (std::isnan(size) || (order > 0 ? size > extreme.value : size < extreme.value))
        extreme = magnitude_of(element);
    }
    return extreme;
  }
  const bool counts = root && order == 0;
  Sum sum;
  for (const Approx& element : vector)
    sum += counts ? Approx(element.value != 0 ? 1 : 0) : real_power(magnitude_of(element), order);
  return root && !counts ? real_power(sum.total(), 1 / order) : sum.total();
}

Results vector_norm(const Call& call) {
  const Input x = call.input("x");
  const Reduction r = reduction(call);
  Approxes out;
  for (const Indices& group : r.groups) {
    Approxes vector;
    for (const int64_t i : group) vector.push_back(x[i]);
    out.push_back(norm_of(vector, call.real("order"), call.flag("root")));
  }
  return {within_error(x.dtype, r.shape, out)};
}

// For each element of cdist's result, the difference between its two rows.
std::vector<Approxes> row_differences(const Input& x, const Input& y) {
  const int64_t rows = x.shape[1], others = y.shape[1], width = x.shape[2];
  std::vector<Approxes> all(x.shape[0] * rows * others);
  for (int64_t k = 0; k < static_cast<int64_t>(all.size()); ++k) {
    const int64_t row = k / others, other = row / rows * others + k % others;
    for (int64_t m = 0; m < width; ++m) all[k].push_back(x[row * width + m] - y[other * width + m]);
  }
  return all;
}

Results cdist(const Call& call) {
  const Input x = call.input("x"), y = call.input("y");
  Approxes out;
  for (const Approxes& difference : row_differences(x, y))
    out.push_back(difference.empty() ? 0 : norm_of(difference, call.real("order")));
  return {within_error(x.dtype, with_dim(x.shape, 2, y.shape[1]), out)};
}

Results cdist_grad(const Call& call) {
  const Input x = call.input("x"), y = call.input("y"), out_grad = call.input("out_grad");
  const Real order = call.real("order");
  const int64_t width = x.shape[2];
  const std::vector<Approxes> differences = row_differences(x, y);
  std::vector<Sum> x_grad(x.size);
  for (int64_t k = 0; k < out_grad.size && width > 0 && order != 0; ++k) {
    const Approx length = norm_of(differences[k], order);
    for (int64_t m = 0; m < width; ++m) {
      const Approx size = magnitude_of(differences[k][m]);
      if (size.value == 0 || (std::isinf(order) && size.value != length.value)) continue;
      const Approx slope = std::isinf(order) ? 1 : real_power(size / length, order - 1);
      x_grad[k / y.shape[1] * width + m] +=
          out_grad[k] * (differences[k][m].value < 0 ? -slope : slope);
    }
  }
  return {within_error(x.dtype, x.shape, totals(x_grad))};
}

// `sign` is 1 for max and -1 for min.
Results running_extreme(const Input& x, const std::vector<Indices>& lines, int sign) {
  Approxes out(x.size), indices(x.size);
  for (const Indices& line : lines) {
    size_t best = 0;
    for (size_t k = 0; k < line.size(); ++k) {
      const Real value = x[line[k]].value;
      if (std::isnan(value) || sign * value >= sign * x[line[best]].value) best = k;
      out[line[k]] = x[line[best]];
      indices[line[k]] = best;
    }
  }
  return {within_error(x.dtype, x.shape, out), within_error(PD_DTYPE_INT64, x.shape, indices)};
}

// Each step adds a few ulps of the result, and of the logarithm of a number from 1 to 2.
void fill_running_logsumexp(const Input& x, const Indices& line, Approxes& out) {
  Real total = -kInfinity, largest = 0, steps = 0;
  for (const int64_t i : line) {
    const Real high = x[i].value < total ? total : x[i].value;
    const Real distance = x[i].value == total ? 0 : std::fabs(x[i].value - total);
    total = high + std::log1p(std::exp(-distance));
    if (std::isfinite(total)) largest = std::fmax(largest, std::fabs(total));
    out[i] = {total, 2 * std::sqrt(++steps) * (largest + 4)};
  }
}

Results scan(const Call& call) {
  const Input x = call.input("x");
  const std::string combine = call.text("combine");
  const std::vector<Indices> lines = lines_along(x.shape, call.integer("axis"));
  if (combine == "max" || combine == "min")
    return running_extreme(x, lines, combine == "max" ? 1 : -1);
  Approxes out(x.size);
  for (const Indices& line : lines) {
    if (combine == "logsumexp") {
      fill_running_logsumexp(x, line, out);
    } else {
      Approx product = 1;
      for (const int64_t i : line) out[i] = product = running_product(product, x[i], x.dtype);
    }
  }
  return {within_error(x.dtype, x.shape, out), {}};
}

// Cases.

// Returns factors whose product neither overflows a float nor wraps to 0.
Array factors(CaseList& list, const Shape& shape) {
  if (is_inexact(list.dtype)) return list.random_between(-1.125, -0.875, shape);
  return list.filled({3, -1, 5, 1, 7}, shape);
}

void prod_cases(CaseList& list) {
  const CaseRow rows[] = {{"rank 0", {}},
                          {"empty result", {0, 3}, "axis=[1]"},
                          {"nothing to multiply", {3, 0}, "axis=[1]"},
                          {"reduce_all", {2, 3}, "axis=[0] keepdim=true reduce_all=true"},
                          {"negative axes apart", {3, 2, 2, 3}, "axis=[-1,1]"},
                          {"middle axis, keepdim", {2, 5, 3}, "axis=[1] keepdim=true"}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
  list.add("tail of rows", {factors(list, {3, 67})}, "axis=[1]");
  list.add("tail of columns", {factors(list, {67, 3})}, "axis=[0]");
  if (!is_inexact(list.dtype)) return;
  list.add("NaN and infinity",
           {list.filled({kNaN, 1, 0, kInfinity, 2, -1, 0, 3, kInfinity}, {3, 3})}, "axis=[1]");
}

void var_mean_cases(CaseList& list) {
  add_reduction_shapes(list);
  list.add("root, no correction", {list.random({3, 67})}, "axis=[1] root=true correction=0");
  list.add("correction is a fraction", {list.random({3, 5})}, "axis=[0] correction=-0.5");
  list.add("correction exceeds the count", {list.random({3, 2})}, "axis=[1] correction=3");
  list.add("large mean", {list.random_between(995, 1005, {2, 67})}, "axis=[1]");
  list.add("squares past float16's range", {list.random_between(-900, 900, {67})}, "root=true");
  list.add("NaN", {with_value(list.random({3, 19}), 20, kNaN)}, "axis=[1]");
}

void vector_norm_cases(CaseList& list) {
  add_reduction_shapes(list);
  list.add("nothing to add", {list.random({3, 0})}, "axis=[1]");
  list.add("squares past float16's range", {list.random_between(-900, 900, {67})});
  for (const std::string order : {"0", "1", "2", "3", "0.5", "-2", "inf", "-inf"}) {
    const std::string attrs = "axis=[1] order=" + order;
    const Array x = with_value(list.random({3, 19}), 0, 0);
    list.add("order " + order, {x}, attrs);
    list.add("NaN and infinity, order " + order,
             {with_value(with_value(x, 20, kNaN), 40, -kInfinity)}, attrs);
    if (order.size() == 1) list.add("no root, order " + order, {x}, attrs + " root=false");
  }
}

void cdist_cases(CaseList& list) {
  const CaseRow rows[] = {{"no rows", {2, 0, 3}, "", {2, 4, 3}},
                          {"no other rows", {2, 4, 3}, "", {2, 0, 3}},
                          {"empty rows", {1, 2, 0}, "order=inf", {1, 3, 0}},
                          {"one element", {1, 1, 1}, "", {1, 1, 1}},
                          {"tail", {1, 2, 67}, "", {1, 3, 67}}};
  for (const CaseRow& row : rows)
    list.add(row.label, {list.random(row.x), list.random(row.y)}, row.attrs);
  for (const std::string order : {"0", "0.5", "1", "2", "3", "inf"}) {
    // The first rows are equal.
    const Array x = list.random({2, 3, 4});
    Array y = list.random({2, 2, 4});
    std::copy_n(x.values.begin(), 4, y.values.begin());
    list.add("order " + order, {x, y}, "order=" + order);
  }
}

void cdist_grad_cases(CaseList& list) { list.add_gradients_of("cdist"); }

void scan_cases(CaseList& list) {
  for (const std::string combine : {"prod", "max", "min", "logsumexp"}) {
    if (combine == "logsumexp" && !is_inexact(list.dtype)) continue;
    const auto add = [&](const std::string& label, const Array& x, const char* axis = "-1") {
      list.add((combine + ", ").append(label), {x},
               ("combine=" + combine).append(" axis=").append(axis));
    };
    add("rank 0", list.random({}));
    add("empty", list.random({3, 0}));
    add("middle axis", list.random({2, 6, 3}), "-2");
    add("rank 5, first axis", list.random({3, 2, 1, 2, 2}), "0");
    add("tail", combine == "prod" ? factors(list, {2, 19}) : list.random_integers(0, 9, {2, 19}));
    if (!is_inexact(list.dtype)) continue;
    add("NaN and infinity",
        list.filled({-kInfinity, -kInfinity, 1, kInfinity, kInfinity, kNaN, 2, kNaN}, {8}));
    if (combine == "logsumexp") add("values far apart", list.random_between(-200, 200, {7}));
  }
}

}  // namespace

Family statistics_ops() {
  return {{"cdist", cdist, cdist_cases},
          {"cdist_grad", cdist_grad, cdist_grad_cases},
          {"prod", prod, prod_cases},
          {"scan", scan, scan_cases},
          {"var_mean", var_mean, var_mean_cases},
          {"vector_norm", vector_norm, vector_norm_cases}};
}

}  // namespace check::ops
