// The ops on the diagonals and triangles of matrices.
#include <cstdlib>

#include "composite/paddle/moving.hpp"

namespace pd::composite::paddle {
namespace {

// A view with the other dims of `x`, and then the diagonal. A positive offset is above the main
// one.
Value diagonal_of(const Value& x, int64_t offset, int64_t row_axis, int64_t column_axis) {
  const size_t row = checked_axis(row_axis, x.rank());
  const size_t column = checked_axis(column_axis, x.rank());
  require(row != column, "a diagonal needs two different axes");
  Dims dims;
  Dims strides;
  for (size_t d = 0; d < x.rank(); ++d) {
    if (d == row || d == column) continue;
    dims.push_back(x.shape()[d]);
    strides.push_back(x.strides()[d]);
  }
  const int64_t down = std::max<int64_t>(-offset, 0);
  const int64_t right = std::max<int64_t>(offset, 0);
  dims.push_back(std::max<int64_t>(std::min(x.shape()[row] - down, x.shape()[column] - right), 0));
  strides.push_back(x.strides()[row] + x.strides()[column]);
  return x.as_strided(dims, strides, down * x.strides()[row] + right * x.strides()[column]);
}

void diagonal(Context context, TensorRef x, int32_t offset, int32_t axis1, int32_t axis2,
              TensorMut out) {
  store_output(context, out, diagonal_of(x, offset, axis1, axis2));
}

void diag_embed(Context context, TensorRef x, int32_t offset, int32_t axis1, int32_t axis2,
                TensorMut out) {
  store(diagonal_of(zeroed(context, out), offset, axis1, axis2), x);
}

void diagonal_grad(Context context, TensorRef, TensorRef out_grad, int32_t offset, int32_t axis1,
                   int32_t axis2, TensorMut x_grad) {
  diag_embed(context, out_grad, offset, axis1, axis2, x_grad);
}

// It takes the diagonal of a matrix, or makes a matrix of a vector.
void diag(Context context, TensorRef x, int32_t offset, float padding_value, TensorMut out) {
  if (x.rank() == 2) return diagonal(context, x, offset, 0, 1, out);
  const Value result = allocated(context, out);
  store(result, padding_value);
  store(diagonal_of(result, offset, 0, 1), x);
}

void diag_grad(Context context, TensorRef x, TensorRef out_grad, int32_t offset, TensorMut x_grad) {
  if (x.rank() == 2) return diag_embed(context, out_grad, offset, 0, 1, x_grad);
  store(allocated(context, x_grad), diagonal_of(out_grad, offset, 0, 1));
}

void trace(Context context, TensorRef x, int32_t offset, int32_t axis1, int32_t axis2,
           TensorMut out) {
  store(allocated(context, out), sum(diagonal_of(x, offset, axis1, axis2), {-1}));
}

void trace_grad(Context context, TensorRef, TensorRef out_grad, int32_t offset, int32_t axis1,
                int32_t axis2, TensorMut x_grad) {
  store(diagonal_of(zeroed(context, x_grad), offset, axis1, axis2), Value(out_grad).unsqueeze(-1));
}

void eye(Context context, Scalar num_rows, Scalar num_columns, DataType, TensorMut out) {
  const auto rows = num_rows.to<int64_t>();
  const auto columns = num_columns.to<int64_t>();
  const Value result = allocated_as(context, out, {rows, columns == -1 ? rows : columns});
  store(result, 0);
  store(diagonal_of(result, 0, 0, 1), 1);
}

// Paddle steps through the memory of `x` by one in every dim at once, and moves each place that it
// finds by `offset` within its row. With `wrap`, a tall matrix gets one diagonal after another.
void store_on_diagonal(const Value& x, Number value, int64_t offset, bool wrap) {
  require(x.rank() >= 2, "the tensor must have at least two dims");
  if (x.size() == 0) return;
  const int64_t columns = x.dim(1);
  int64_t step = 0;
  for (const int64_t dim : x.shape()) step = step * dim + 1;
  const int64_t size = wrap ? x.size() : std::min(x.size(), columns * columns);
  const Value flat = x.reshape({-1});
  const int64_t first = std::max<int64_t>(-offset, 0);
  const int64_t count = columns - std::abs(offset);
  for (int64_t start = first * step; count > 0 && start < size; start += columns * step) {
    const int64_t stop = std::min(start + count * step, size);
    store(flat.slice(0, start + offset, stop + offset, step), value);
  }
}

void fill_diagonal(Context context, TensorRef x, float value, int32_t offset, bool wrap,
                   TensorMut out) {
  store_on_diagonal(updated(context, x, out), value, offset, wrap);
}

void fill_diagonal_grad(Context context, TensorRef out_grad, float, int32_t offset, bool wrap,
                        TensorMut x_grad) {
  fill_diagonal(context, out_grad, 0, offset, wrap, x_grad);
}

void fill_diagonal_tensor(Context context, TensorRef x, TensorRef y, int64_t offset, int32_t axis1,
                          int32_t axis2, TensorMut out) {
  const Value target = diagonal_of(updated(context, x, out), offset, axis1, axis2);
  require(y.size() == target.size(), "the diagonal is ", target.shape(), ", but y is ", y.shape());
  store(target, y);
}

void fill_diagonal_tensor_grad(Context context, TensorRef out_grad, int64_t offset, int32_t axis1,
                               int32_t axis2, TensorMut x_grad) {
  store(diagonal_of(copied(context, x_grad, out_grad), offset, axis1, axis2), 0);
}

template <bool IsLower>
void triangle_grad(Context context, TensorRef out_grad, int32_t offset, TensorMut x_grad) {
  store(allocated(context, x_grad), IsLower ? "tril" : "triu", {out_grad}, {{"diagonal", offset}});
}

// A row of row numbers, and a row of column numbers.
template <bool IsLower>
void triangle_indices(Context context, int32_t rows, int32_t columns, int32_t offset, DataType,
                      TensorMut out) {
  const Value result = allocated(context, out);
  const Value all = full(result.place(), PD_DTYPE_BOOL, {}, true).expand({rows, columns});
  const Value inside = call(IsLower ? "tril" : "triu", {all}, {{"diagonal", offset}});
  store(result, call("nonzero", {inside}).transpose(0, 1));
}

}  // namespace

void define_diagonals(Plugin& plugin) {
  const std::string to_out = "int offset, int axis1, int axis2) -> (Tensor out)";
  const std::string to_grad =
      "(Tensor x, Tensor out_grad, int offset, int axis1, int axis2) -> (Tensor x_grad)";
  define<diagonal, Copyable>(plugin, "diagonal(Tensor x, " + to_out, "");
  define<diagonal_grad, Copyable>(plugin, "diagonal_grad" + to_grad, "fill:key");
  define<diag_embed, Copyable>(plugin, "diag_embed(Tensor x, " + to_out, "fill:key");
  define<trace, Numbers>(plugin, "trace(Tensor x, " + to_out, "sum:key");
  define<trace_grad, Numbers>(plugin, "trace_grad" + to_grad, "fill:key");
  define<diag, Copyable>(plugin, "diag(Tensor x, int offset, float padding_value) -> (Tensor out)",
                         "fill:key");
  define<diag_grad, Copyable>(
      plugin, "diag_grad(Tensor x, Tensor out_grad, int offset) -> (Tensor x_grad)", "fill:key");
  define<eye, Copyable>(plugin,
                        "eye(Scalar num_rows, Scalar num_columns, DataType dtype) -> (Tensor out)",
                        "fill:key");
  define<fill_diagonal, NumbersAndBool>(
      plugin, "fill_diagonal(Tensor x, float value, int offset, bool wrap) -> (Tensor out)",
      "fill:key", PD_OP_UPDATES_IN_PLACE);
  define<fill_diagonal_grad, Numbers>(
      plugin,
      "fill_diagonal_grad(Tensor out_grad, float value, int offset, bool wrap) -> (Tensor x_grad)",
      "fill:key");
  const std::string which = "int64 offset, int axis1, int axis2) -> ";
  define<fill_diagonal_tensor, Copyable>(
      plugin, "fill_diagonal_tensor(Tensor x, Tensor y, " + which + "(Tensor out)", "",
      PD_OP_UPDATES_IN_PLACE);
  define<fill_diagonal_tensor_grad, Copyable>(
      plugin, "fill_diagonal_tensor_grad(Tensor out_grad, " + which + "(Tensor x_grad)",
      "fill:key");
  define<triangle_grad<true>, Numbers>(
      plugin, "tril_grad(Tensor out_grad, int diagonal) -> (Tensor x_grad)", "tril:key");
  define<triangle_grad<false>, Numbers>(
      plugin, "triu_grad(Tensor out_grad, int diagonal) -> (Tensor x_grad)", "triu:key");
  const std::string sizes = "(int rows, int columns, int offset, DataType dtype) -> (Tensor out)";
  const std::string lists = " fill:bool nonzero:bool cast:int64";
  define<triangle_indices<true>, int32_t, int64_t>(plugin, "tril_indices" + sizes,
                                                   "tril:bool" + lists);
  define<triangle_indices<false>, int32_t, int64_t>(plugin, "triu_indices" + sizes,
                                                    "triu:bool" + lists);
}

}  // namespace pd::composite::paddle
