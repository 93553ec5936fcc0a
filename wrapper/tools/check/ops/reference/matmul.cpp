#include "ops/catalog.hpp"
#include "ops/reference/products.hpp"

namespace check::ops {
namespace {

// An operand as a stack of matrices, after any transposition.
struct Matrices {
  Shape batch;
  int64_t rows, columns;
  bool is_transposed;

  int64_t index(int64_t matrix, int64_t row, int64_t column) const {
    return matrix * rows * columns + (is_transposed ? column * rows + row : row * columns + column);
  }
};

// A vector is a row on the left and a column on the right.
Matrices matrices(const Shape& shape, bool transpose, bool is_left) {
  if (shape.size() == 1) return {{}, is_left ? 1 : shape[0], is_left ? shape[0] : 1, false};
  const int64_t rows = shape[shape.size() - 2], columns = shape.back();
  return {{shape.begin(), shape.end() - 2},
          transpose ? columns : rows,
          transpose ? rows : columns,
          transpose};
}

Products matmul_products(const Call& call) {
  const Shape x_shape = call.input("x").shape, y_shape = call.input("y").shape;
  const Matrices x = matrices(x_shape, call.flag("transpose_x"), true);
  const Matrices y = matrices(y_shape, call.flag("transpose_y"), false);
  const Shape batch = broadcast(x.batch, y.batch);
  const Indices in_x = broadcast_sources(x.batch, batch), in_y = broadcast_sources(y.batch, batch);
  Products products{batch, {}};
  if (x_shape.size() > 1) products.shape.push_back(x.rows);
  if (y_shape.size() > 1) products.shape.push_back(y.columns);
  int64_t out = 0;
  for (int64_t b = 0; b < count(batch); ++b) {
    for (int64_t i = 0; i < x.rows; ++i) {
      for (int64_t j = 0; j < y.columns; ++j, ++out) {
        for (int64_t k = 0; k < x.columns; ++k)
          products.terms.push_back({out, x.index(in_x[b], i, k), y.index(in_y[b], k, j)});
      }
    }
  }
  return products;
}

Results matmul(const Call& call) {
  return matmul_products(call).result(call.input("x"), call.input("y"));
}

Results matmul_grad(const Call& call) {
  return matmul_products(call).gradients(call.input("x"), call.input("y"), call.input("out_grad"));
}

// Cases.

void matmul_cases(CaseList& list) {
  const CaseRow rows[] = {
      {"one element", {1, 1}, "", {1, 1}},
      {"no rows", {0, 3}, "", {3, 2}},
      {"nothing to add", {2, 0}, "", {0, 3}},
      {"empty batch", {0, 2, 3}, "", {3, 2}},
      {"small", {2, 3}, "", {3, 4}},
      {"two vectors", {67}, "", {67}},
      {"transposed vectors", {5}, "transpose_x=true transpose_y=true", {5}},
      {"vector and matrices", {5}, "transpose_y=true", {2, 3, 5}},
      {"matrices and vector", {2, 5, 3}, "transpose_x=true", {5}},
      {"transpose_x", {7, 3}, "transpose_x=true", {7, 5}},
      {"transpose_y", {3, 7}, "transpose_y=true", {5, 7}},
      {"both transposed, batch", {2, 7, 3}, "transpose_x=true transpose_y=true", {2, 5, 7}},
      {"broadcast of both", {2, 1, 3, 4}, "", {3, 4, 2}},
      {"broadcast of x", {3, 4}, "", {5, 4, 2}},
      {"broadcast of y", {5, 3, 4}, "", {4, 2}},
      {"whole tiles", {16, 32}, "", {32, 16}},
      {"tail of a tile", {35, 19}, "", {19, 67}},
      {"tall", {1031, 2}, "", {2, 2}}};
  for (const CaseRow& row : rows)
    list.add(row.label, {list.random(row.x), list.random(row.y)}, row.attrs);
  const Shape n = list.random_shape(3, 20);
  list.add("random shape", {list.random({n[0], n[1]}), list.random({n[1], n[2]})});
  if (is_integer(list.dtype))
    return list.add("whole range", {list.random_bits({3, 19}), list.random_bits({19, 5})});
  list.add("long sum",
           {list.random_between(0.5, 1.5, {2, 1031}), list.random_between(0.5, 1.5, {1031, 3})});
  list.add("NaN and infinity", {list.non_finite_lines(1), list.filled({1, 0, -2}, {67, 3})});
}

void matmul_grad_cases(CaseList& list) { list.add_gradients_of("matmul"); }

}  // namespace

Family matmul_ops() {
  return {{"matmul", matmul, matmul_cases}, {"matmul_grad", matmul_grad, matmul_grad_cases}};
}

}  // namespace check::ops
