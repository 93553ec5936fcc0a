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

// `y_name` is the op's name for its second operand.
Products matmul_products(const Call& call, const std::string& y_name = "y") {
  const Shape x_shape = call.input("x").shape, y_shape = call.input(y_name).shape;
  const Matrices x = matrices(x_shape, call.flag("transpose_x"), true);
  const Matrices y = matrices(y_shape, call.flag("transpose_" + y_name), false);
  const Shape batch = broadcast(x.batch, y.batch);
  const Indices in_x = broadcast_sources(x.batch, batch), in_y = broadcast_sources(y.batch, batch);
  Products products{batch, {}};
  if (x_shape.size() > 1) products.shape.push_back(x.rows);
  if (y_shape.size() > 1) products.shape.push_back(y.columns);
  products.for_each_term = [=](const Products::Visit& visit) {
    int64_t out = 0;
    for (int64_t b = 0; b < count(batch); ++b) {
      for (int64_t i = 0; i < x.rows; ++i) {
        for (int64_t j = 0; j < y.columns; ++j, ++out) {
          for (int64_t k = 0; k < x.columns; ++k)
            visit({out, x.index(in_x[b], i, k), y.index(in_y[b], k, j)});
        }
      }
    }
  };
  return products;
}

Results matmul(const Call& call) {
  return matmul_products(call).result(call.input("x"), call.input("y"));
}

Results matmul_grad(const Call& call) {
  return matmul_products(call).gradients(call.input("x"), call.input("y"), call.input("out_grad"));
}

Results linear(const Call& call) {
  const Input x = call.input("x");
  const Products products = matmul_products(call, "weight");
  const Real alpha = call.real("alpha"), beta = call.real("beta");
  const bool adds_bias = call.has("bias") && beta != 0;
  const Indices in_bias =
      adds_bias ? broadcast_sources(call.input("bias").shape, products.shape) : Indices{};
  Approxes out = products.sums(x, call.input("weight"));
  for (size_t i = 0; i < out.size(); ++i) {
    Sum sum(x.dtype);
    sum.add_product(out[i], alpha);
    if (adds_bias) sum.add_product(call.input("bias")[in_bias[i]], beta);
    out[i] = sum.total();
  }
  const PD_DataType dtype = call.dtype("dtype");
  return {within_error(dtype == PD_DTYPE_UNDEFINED ? x.dtype : dtype, products.shape, out)};
}

// Returns the weights as [outputs, depth]. A kernel may subtract the 8 from a 4-bit weight before
// or after it applies the scale.
Approxes dequantized_weights(const Call& call, int64_t depth) {
  const Input weight = call.input("weight"), scales = call.input("scales");
  const int64_t group_size = call.integer("group_size") > 0 ? call.integer("group_size") : depth;
  Approxes weights(weight.shape[0] * depth);
  for (int64_t i = 0; i < static_cast<int64_t>(weights.size()); ++i) {
    const Approx scale = scales[i / group_size];
    Approx scaled;
    if (weight.dtype == PD_DTYPE_INT8) {
      scaled = weight[i] * scale;
    } else {
      const int64_t byte = weight.integer(i / 2);
      scaled = (i % 2 == 0 ? byte % 16 : byte / 16) * scale - 8 * scale;
    }
    if (call.has("offsets"))
      scaled = rounded_factor(scaled, call.key) + call.input("offsets")[i / group_size];
    weights[i] = rounded_factor(scaled, call.key);
  }
  return weights;
}

Results quantized_linear(const Call& call) {
  const Input x = call.input("x");
  const int64_t depth = x.shape.back(), outputs = call.input("weight").shape[0];
  const Approxes weights = dequantized_weights(call, depth);
  const Shape shape = with_dim(x.shape, -1, outputs);
  std::vector<Sum> out(count(shape));
  for (int64_t i = 0; i < count(shape); ++i) {
    const int64_t row = i / outputs, output = i % outputs;
    for (int64_t k = 0; k < depth; ++k)
      out[i].add_matrix_product(x[row * depth + k], weights[output * depth + k]);
    if (call.has("bias")) out[i] += call.input("bias")[output];
  }
  return {within_error(x.dtype, shape, totals(out))};
}

Results solve_triangular(const Call& call) {
  const Input matrix = call.input("matrix"), y = call.input("y");
  const int64_t rows = y.shape[1], columns = y.shape[2];
  Approxes out(y.size);
  for (int64_t batch = 0; batch < y.shape[0]; ++batch) {
    // The rows in the order in which they are solved, counted through the whole batch.
    const auto row = [&](int64_t i) {
      return batch * rows + (call.flag("upper") ? rows - 1 - i : i);
    };
    for (int64_t i = 0; i < rows; ++i) {
      const auto factor = [&](int64_t j) { return matrix[row(i) * rows + row(j) % rows]; };
      for (int64_t k = 0; k < columns; ++k) {
        Sum rest;
        rest += y[row(i) * columns + k];
        for (int64_t j = 0; j < i; ++j)
          rest.add_matrix_product(-Approx(factor(j)), out[row(j) * columns + k]);
        out[row(i) * columns + k] =
            call.flag("unit_diagonal") ? rest.total() : rest.total() / factor(i);
      }
    }
  }
  return {within_error(y.dtype, y.shape, out)};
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
      {"square, both transposed", {3, 3, 3}, "transpose_x=true transpose_y=true", {3, 3, 3}},
      {"broadcast in rank 5", {2, 1, 2, 2, 3}, "", {3, 1, 3, 2}},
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

void linear_cases(CaseList& list) {
  const auto add = [&](const char* label, const Shape& x, const Shape& weight, const Shape& bias,
                       const std::string& attrs = "") {
    list.add(label, {list.random(x), list.random(weight), list.random(bias)}, attrs);
  };
  const std::string by_rows = "transpose_weight=true";
  add("no rows", {0, 3}, {3, 2}, {2});
  add("nothing to add", {2, 0}, {0, 3}, {3}, "beta=2");
  add("two vectors", {5}, {5}, {});
  add("matrix and vector", {3, 5}, {5}, {3}, "alpha=2");
  add("one row", {1, 83}, {19, 83}, {19}, by_rows);
  add("one row, weights by columns", {19}, {19, 83}, {83});
  add("a few rows", {1, 5, 37}, {11, 37}, {11}, by_rows);
  add("many rows", {19, 21}, {35, 21}, {35}, by_rows);
  add("a bias for each row", {7, 3}, {7, 5}, {3, 1}, "transpose_x=true alpha=-3 beta=2");
  add("a bias for each element", {2, 3, 4}, {2, 4, 5}, {2, 3, 5}, "beta=-1");
  // When the dims are equal, a kernel cannot tell the axes apart by their sizes.
  add("square, a bias for each row", {4, 4}, {4, 4}, {4, 1});
  add("square, a bias for each column", {4, 4}, {4, 4}, {4}, by_rows);
  list.add("no bias", {list.random({3, 4}), list.random({4, 5})}, "alpha=3");
  list.add("no bias or scale", {list.random({3, 4}), list.random({5, 4})}, by_rows);
  if (is_integer(list.dtype)) return;
  add("fractions", {3, 4}, {4, 5}, {5}, "alpha=0.1 beta=-0.7");
  add("wide result", {3, 4}, {4, 5}, {5},
      std::string("dtype=") + PD_DataTypeGetName(wide(list.dtype)));
  list.add("wide bias",
           {list.random({3, 4}), list.random({4, 5}), list.random({5}, wide(list.dtype))});
  list.add("a bias that cancels",
           {list.filled({2048, 1}, {1, 2}), list.filled({1}, {2, 1}), list.filled({-2048}, {1})});
  list.add("a scale that prevents overflow", {list.filled({40}, {1, 64}), list.filled({40}, {64})},
           "alpha=0.125");
  list.add("an unread bias", {list.random({2, 3}), list.random({3, 2}), list.filled({kNaN}, {2})},
           "beta=0");
}

void quantized_linear_cases(CaseList& list) {
  struct Row {
    std::string label;
    Shape x;
    int64_t outputs, group_size;
    bool has_offsets_and_bias;
  };
  std::vector<Row> rows{{"no rows", {0, 4}, 3, 0, false},
                        {"nothing to add", {2, 0}, 3, 0, true},
                        {"a vector", {6}, 3, 2, true},
                        {"one row", {1, 70}, 19, 0, false},
                        {"one row, in groups", {1, 96}, 11, 32, true},
                        {"a few rows, in groups", {1, 5, 64}, 5, 32, false},
                        {"many rows, in groups", {19, 30}, 7, 10, true}};
  // Backends have a kernel for each group size, for one row and for many. An odd number of groups
  // leaves part of a tile over.
  for (int64_t size = 16; size <= 512; size *= 2) {
    const std::string groups = ", three groups of " + std::to_string(size);
    rows.push_back({"one row" + groups, {1, 3 * size}, 2, size, size == 128});
    if (size <= 32) rows.push_back({"many rows" + groups, {33, 3 * size}, 2, size, size == 32});
  }
  for (const Row& row : rows) {
    const int64_t depth = row.x.back();
    const Shape groups{row.outputs, row.group_size > 0 ? depth / row.group_size : 1};
    for (const bool is_packed : {false, true}) {
      const PD_DataType type = is_packed ? list.dtype : wide(list.dtype);
      std::vector<Array> inputs{
          list.random(row.x),
          is_packed ? list.random_integers(0, 255, {row.outputs, depth / 2}, PD_DTYPE_UINT8)
                    : list.random_integers(-128, 127, {row.outputs, depth}, PD_DTYPE_INT8),
          list.random_between(-0.1, 0.1, groups, type)};
      if (row.has_offsets_and_bias) {
        inputs.push_back(list.random_between(-1, 1, groups, type));
        inputs.push_back(list.random({row.outputs}, type));
      }
      list.add(row.label + (is_packed ? ", 4 bits" : ", 8 bits"), inputs,
               "group_size=" + std::to_string(row.group_size));
    }
  }
}

void solve_triangular_cases(CaseList& list) {
  const CaseRow rows[] = {{"no batch", {0, 2, 3}},   {"no rows", {2, 0, 3}},
                          {"no columns", {2, 3, 0}}, {"one row", {2, 1, 3}},
                          {"a vector", {1, 4, 1}},   {"odd sizes", {3, 7, 5}}};
  for (const CaseRow& row : rows) {
    const Shape shape = row.x;
    for (const bool upper : {false, true}) {
      for (const bool is_unit : {false, true}) {
        // What must not be read is NaN.
        const int64_t size = shape[1];
        Array matrix = list.random_between(0.5, 1, {shape[0], size, size});
        for (int64_t at = 0; at < shape[0] * size * size; ++at) {
          const int64_t i = at / size % size, j = at % size;
          if (i == j ? is_unit : (j < i) == upper) matrix = with_value(matrix, at, kNaN);
        }
        const std::string attrs = std::string("upper=") + (upper ? "true" : "false") +
                                  " unit_diagonal=" + (is_unit ? "true" : "false");
        list.add(row.label + (", " + attrs), {matrix, list.random(shape)}, attrs);
      }
    }
  }
}

}  // namespace

Family matmul_ops() {
  return {{"solve_triangular", solve_triangular, solve_triangular_cases},
          {"matmul", matmul, matmul_cases},
          {"matmul_grad", matmul_grad, matmul_grad_cases},
          {"linear", linear, linear_cases},
          {"quantized_linear", quantized_linear, quantized_linear_cases}};
}

}  // namespace check::ops
