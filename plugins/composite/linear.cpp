// linear, quantized_linear, the gradient of matmul, and solve_triangular.
#include "composite/definitions.hpp"
#include "composite/dims.hpp"

namespace pd::composite {
namespace {

// Calls visit(begin, end) for runs of `outputs` whose weights take about 4 MiB as float32.
template <class Visit>
void for_each_weight_block(int64_t outputs, int64_t weights_each, const Visit& visit) {
  const int64_t step =
      std::max<int64_t>((int64_t{1} << 20) / std::max<int64_t>(weights_each, 1), 1);
  for (int64_t begin = 0; begin < outputs; begin += step)
    visit(begin, std::min(begin + step, outputs));
}

void linear(Context context, TensorRef x, TensorRef weight, MaybeIn bias, bool transpose_x,
            bool transpose_weight, Scalar alpha, Scalar beta, DataType, TensorMut out) {
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  const bool scales = alpha.to<double>() != 1;
  Value addend = beta.to<double>() != 0 ? bias : std::nullopt;
  if (!addend && !scales && result.dtype() == x.dtype()) {
    return call_into("matmul", {x, weight},
                     {{"transpose_x", transpose_x}, {"transpose_y", transpose_weight}}, {result});
  }
  addend = widened(addend);
  if (addend && beta.to<double>() != 1) addend = addend * beta;

  const Value wide_x = widened(x);
  const auto write = [&](const Value& to, const Value& weights, const Value& added) {
    Value product = matmul(wide_x, widened(weights), transpose_x, transpose_weight);
    if (scales) product = product * alpha;
    added ? store(to, "add", {product, added}) : store(to, product);
  };
  if (wide_x.dtype() == x.dtype() || weight.rank() == 1) return write(result, weight, addend);
  const int64_t outputs = result.dim(-1);
  for_each_weight_block(outputs, weight.size() / outputs, [&](int64_t begin, int64_t end) {
    write(result.slice(-1, begin, end), Value(weight).slice(transpose_weight ? -2 : -1, begin, end),
          addend && addend.dim(-1) > 1 ? addend.slice(-1, begin, end) : addend);
  });
}

// Returns the integers that rows of quantized weights hold, as `dtype`.
Value weight_levels(const Value& weight, DataType dtype) {
  if (weight.dtype() == PD_DTYPE_INT8) return weight.to(dtype);
  const Value bytes = weight.to(PD_DTYPE_INT32);
  const Value halves = empty(weight.place(), dtype, {weight.dim(0), weight.dim(1), 2});
  store(halves.select(2, 0), bytes & 15);
  store(halves.select(2, 1), bytes / 16);
  return halves + -8;
}

void quantized_linear(Context context, TensorRef x, TensorRef weight, TensorRef scales,
                      MaybeIn offsets, MaybeIn bias, int64_t, TensorMut out) {
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  const Value wide_x = widened(x);
  const int64_t depth = wide_x.dim(-1);
  if (depth == 0) return bias ? store(result, *bias) : store(result, 0);
  const int64_t groups = scales.shape()[1];
  for_each_weight_block(result.dim(-1), depth, [&](int64_t begin, int64_t end) {
    const auto rows = [&](const Value& all) { return all ? all.slice(0, begin, end) : all; };
    Value weights =
        weight_levels(rows(weight), wide_x.dtype()).reshape({end - begin, groups, depth / groups});
    weights = weights * widened(rows(scales)).unsqueeze(-1);
    if (offsets) weights = weights + widened(rows(offsets)).unsqueeze(-1);
    store(result.slice(-1, begin, end), "linear",
          {wide_x, weights.reshape({end - begin, depth}), widened(rows(bias))},
          {{"transpose_weight", true}});
  });
}

// out = left right', summed over the batch dims in which `out` is 1. All three have one rank. Those
// dims join the inner dim of a single product, so the sum is rounded once.
void store_summed_product(const Value& out, const Value& left, const Value& right) {
  const auto row_axis = static_cast<int64_t>(out.rank()) - 2;
  Dims order, summed;
  for (int64_t d = 0; d < row_axis; ++d)
    (out.dim(d) == 1 && left.dim(d) != 1 ? summed : order).push_back(d);
  order.push_back(row_axis);
  const size_t kept = order.size();
  order.insert(order.end(), summed.begin(), summed.end());
  order.push_back(row_axis + 1);

  // Most kernels would need a copy of a transposed view, so that becomes a flag.
  const auto fold = [&](const Value& operand) {
    const Value moved = operand.permute(order);
    Dims dims(moved.shape().begin(), moved.shape().begin() + kept);
    dims.push_back(plugins::split_dims(moved.shape(), kept, moved.rank()).length);
    const Value folded = moved.reshape(dims);
    const bool flips = !folded.tensor().is_contiguous() && folded.strides()[kept - 1] == 1;
    return std::pair(flips ? folded.transpose(-1, -2) : folded, flips);
  };
  const auto [a, a_is_flipped] = fold(left);
  const auto [b, b_is_flipped] = fold(right);
  // Taking out dims of 1 always gives a view.
  Dims dims;
  for (size_t i = 0; i < kept; ++i) dims.push_back(out.dim(order[i]));
  dims.push_back(out.dim(-1));
  call_into("matmul", {a, b}, {{"transpose_x", a_is_flipped}, {"transpose_y", !b_is_flipped}},
            {out.reshape(dims)});
}

void matmul_grad(Context context, TensorRef x, TensorRef y, TensorRef out_grad, bool transpose_x,
                 bool transpose_y, MaybeOut x_grad, MaybeOut y_grad) {
  // A vector is a row on the left and a column on the right, and is never transposed.
  transpose_x &= x.rank() > 1;
  transpose_y &= y.rank() > 1;
  const size_t rank = std::max({x.rank(), y.rank(), size_t{2}});
  const auto as_y = [&](const Value& value) {
    return with_rank(y.rank() == 1 ? value.unsqueeze(-1) : value, rank);
  };
  const auto flipped = [](const Value& value) { return value.transpose(-1, -2); };
  Value grad = y.rank() == 1 ? Value(out_grad).unsqueeze(-1) : out_grad;
  if (x.rank() == 1) grad = grad.unsqueeze(-2);

  if (const Value result = allocated(context, x_grad); result && result.size() > 0) {
    const Value right = transpose_y ? flipped(as_y(y)) : as_y(y);
    store_summed_product(with_rank(result, rank), transpose_x ? right : grad,
                         transpose_x ? grad : right);
  }
  if (const Value result = allocated(context, y_grad); result && result.size() > 0) {
    const Value left = transpose_x ? with_rank(x, rank) : flipped(with_rank(x, rank));
    store_summed_product(as_y(result), transpose_y ? flipped(grad) : left,
                         transpose_y ? left : flipped(grad));
  }
}

// Replaces `rows` with the solution. One half of it depends on no other rows, and its share is then
// taken from the other half, so nearly all of the work is in matrix products.
void substitute(const Value& matrix, const Value& rows, bool upper, bool unit_diagonal) {
  const int64_t count = rows.dim(1);
  if (count == 1) {
    if (!unit_diagonal) store(rows, "divide", {rows, matrix});
    return;
  }
  const auto half = [&](const Value& x, int64_t axis, bool is_first) {
    return is_first == upper ? x.slice(axis, count / 2, count) : x.slice(axis, 0, count / 2);
  };
  const Value first = half(rows, 1, true), second = half(rows, 1, false);
  substitute(half(half(matrix, 1, true), 2, true), first, upper, unit_diagonal);
  store(second, "subtract", {second, matmul(half(half(matrix, 1, false), 2, true), first)});
  substitute(half(half(matrix, 1, false), 2, false), second, upper, unit_diagonal);
}

void solve_triangular(Context context, TensorRef matrix, TensorRef y, bool upper,
                      bool unit_diagonal, TensorMut out) {
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  const Value rows = empty(result.place(), wide(result.dtype()), result.shape());
  store(rows, Value(y));
  substitute(widened(matrix), rows, upper, unit_diagonal);
  store(result, rows);
}

}  // namespace

void define_linear(Plugin& plugin) {
  define<linear>(plugin, "linear", "matmul:key matmul multiply add");
  define<quantized_linear>(plugin, "quantized_linear",
                           "linear multiply add bitwise_and:int32 divide:int32");
  define<solve_triangular>(plugin, "solve_triangular", "matmul subtract divide");
  define<matmul_grad>(plugin, "matmul_grad", "matmul:key");
}

}  // namespace pd::composite
