// A matrix product and a convolution are both sums of products of two tensors' elements. The list
// of those products gives the result and both gradients.
#pragma once

#include "ops/call.hpp"

namespace check::ops {

struct Products {
  // Element `x` of one input, times element `y` of the other, is added to element `out`.
  struct Term {
    int64_t out, x, y;
  };
  Shape shape;
  std::vector<Term> terms;

  Results result(const Input& x, const Input& y) const {
    std::vector<Sum> out(count(shape), Sum(x.dtype));
    for (const Term& term : terms) out[term.out].add_product(x[term.x], y[term.y]);
    return {within_error(x.dtype, shape, totals(out))};
  }

  Results gradients(const Input& x, const Input& y, const Input& out_grad) const {
    std::vector<Sum> x_grad(x.size), y_grad(y.size);
    for (const Term& term : terms) {
      x_grad[term.x].add_product(out_grad[term.out], y[term.y]);
      y_grad[term.y].add_product(out_grad[term.out], x[term.x]);
    }
    return {within_error(x.dtype, x.shape, totals(x_grad)),
            within_error(y.dtype, y.shape, totals(y_grad))};
  }
};

}  // namespace check::ops
