// A matrix product and a convolution are both sums of products of two tensors' elements. A walk
// over those products gives the result and both gradients.
#pragma once

#include <cmath>
#include <functional>

#include "ops/call.hpp"

namespace check::ops {

// Returns `a` with the error of being rounded to `dtype`, if that is a 16-bit float. Matrix
// hardware takes its factors in 16 bits, so fused kernels round a factor that they have computed.
inline Approx rounded_factor(Approx a, PD_DataType dtype) {
  if (wide(dtype) == dtype || (a.value == 0 && a.error == 0)) return a;
  const Real step = epsilon(dtype) * (std::fabs(a.value) + least_normal(dtype));
  return {a.value, a.error + step / epsilon(wide(dtype))};
}

struct Products {
  // Element `x` of one input, times element `y` of the other, is added to element `out`.
  struct Term {
    int64_t out, x, y;
  };
  using Visit = std::function<void(const Term&)>;

  Shape shape;
  // The terms are not stored, since a layer of a real model has billions.
  std::function<void(const Visit&)> for_each_term;

  Approxes sums(const Input& x, const Input& y) const {
    std::vector<Sum> out(count(shape), Sum(x.dtype));
    for_each_term(
        [&](const Term& term) { out[term.out].add_matrix_product(x[term.x], y[term.y]); });
    return totals(out);
  }

  Results result(const Input& x, const Input& y) const {
    return {within_error(x.dtype, shape, sums(x, y))};
  }

  Results gradients(const Input& x, const Input& y, const Input& out_grad) const {
    std::vector<Sum> x_grad(x.size), y_grad(y.size);
    for_each_term([&](const Term& term) {
      x_grad[term.x].add_matrix_product(out_grad[term.out], y[term.y]);
      y_grad[term.y].add_matrix_product(out_grad[term.out], x[term.x]);
    });
    return {within_error(x.dtype, x.shape, totals(x_grad)),
            within_error(y.dtype, y.shape, totals(y_grad))};
  }
};

}  // namespace check::ops
