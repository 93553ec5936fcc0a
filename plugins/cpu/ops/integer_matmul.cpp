// The product of 8-bit integers. It uses the float32 product, which is the fastest that there is
// here, on runs of the depth that are short enough to be exact.
#include <vector>

#include "cpu/mixed_gemm.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/ops/stacks.hpp"

namespace pd::plugins::host {
namespace {

// No term exceeds 255 * 255, so any sum of this many is below 2^24.
constexpr int64_t max_exact_terms = 256;

// The matrix of `stack` that broadcasting pairs with matrix `index` of `out`.
TypedMatrix matrix_for(const Stack& stack, const Stack& out, int64_t index) {
  int64_t offset = 0;
  for (int back = 3; back <= out.rank; index /= out.dim(back++))
    offset += index % out.dim(back) * stack.stride(back);
  Matrix matrix = stack.matrix();
  matrix.data =
      static_cast<char*>(matrix.data) + offset * static_cast<int64_t>(size_of(stack.dtype()));
  return {matrix, stack.dtype()};
}

// A matrix of integers, and the zero point of each row of `x` or of each column of `y`.
struct Factor {
  TypedMatrix levels;
  std::vector<float> zero_points;
};

// `y` is the larger as a rule, so it is only converted, a block at a time. Its zero points are
// applied afterwards, to the sum of each row of `x`.
void multiply_integers(TypedMatrix out, const Factor& x, const Factor& y, int64_t depth,
                       int threads) {
  const auto rows = static_cast<int64_t>(x.zero_points.size());
  const auto cols = static_cast<int64_t>(y.zero_points.size());
  std::vector<float> left(rows * std::min(depth, max_exact_terms)), sums(rows * cols);
  std::vector<uint32_t> totals(rows * cols);  // with no sign, so that they wrap
  for (int64_t begin = 0; begin < depth; begin += max_exact_terms) {
    const int64_t terms = std::min(max_exact_terms, depth - begin);
    convert_matrix(typed_rows(left.data(), terms), x.levels.from(0, begin), rows, terms);
    std::vector<float> row_sums(rows);
    for (int64_t i = 0; i < rows; ++i) {
      const float zero_point = x.zero_points[i];
      int32_t sum = 0;
      for (int64_t k = i * terms; k < (i + 1) * terms; ++k)
        sum += static_cast<int32_t>(left[k] -= zero_point);
      row_sums[i] = static_cast<float>(sum);
    }
    const auto write_y = [&](Matrix to, Interval y_rows, Interval y_cols) {
      convert_matrix({to, PD_DTYPE_FLOAT32}, y.levels.from(begin + y_rows.begin, y_cols.begin),
                     y_rows.size(), y_cols.size());
    };
    const Matrix product{sums.data(), cols, 1}, factor{left.data(), terms, 1};
    gemm({PD_DTYPE_FLOAT32, rows, cols, terms, product, factor, {}, false}, write_y, threads);
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < cols; ++j) {
        const float exact = sums[i * cols + j] - row_sums[i] * y.zero_points[j];
        totals[i * cols + j] += static_cast<uint32_t>(static_cast<int32_t>(exact));
      }
    }
  }
  convert_matrix(out, {{totals.data(), cols, 1}, PD_DTYPE_INT32}, rows, cols);
}

void integer_matmul(Context context, TensorRef x, TensorRef y, MaybeIn x_zero_point,
                    MaybeIn y_zero_point, TensorMut out) {
  const Argument result = output(context, out, PD_DTYPE_INT32);
  if (out.size() == 0) return;
  const auto stack_of = [](const MaybeIn& tensor) {
    return tensor ? std::optional(Stack(*tensor)) : std::nullopt;
  };
  const auto job = [to = Stack(out), a = Stack(x), b = Stack(y), a_zeros = stack_of(x_zero_point),
                    b_zeros = stack_of(y_zero_point)](Buffer out_data, Buffer a_data, Buffer b_data,
                                                      Buffer a_zero_data, Buffer b_zero_data) {
    const int64_t rows = to.dim(2), cols = to.dim(1), depth = a.dim(1);
    const double cost = Product{PD_DTYPE_FLOAT32, rows, cols, depth, {}, {}, {}, false}.cost();
    for_each_task(to.numel() / (rows * cols), cost, [&](int64_t index, int threads) {
      const auto matrix = [&](const Stack& stack, Buffer data) {
        return matrix_for(stack.at(data), to, index);
      };
      Factor left{{}, std::vector<float>(rows)}, right{{}, std::vector<float>(cols)};
      if (depth > 0) left.levels = matrix(a, a_data), right.levels = matrix(b, b_data);
      if (a_zeros)
        convert_matrix(typed_rows(left.zero_points.data(), 1), matrix(*a_zeros, a_zero_data), rows,
                       1);
      if (b_zeros)
        convert_matrix(typed_rows(right.zero_points.data(), cols), matrix(*b_zeros, b_zero_data), 1,
                       cols);
      multiply_integers(matrix(to, out_data), left, right, depth, threads);
    });
  };
  launch(context, {result, input(x), input(y), input(x_zero_point), input(y_zero_point)}, job);
}

}  // namespace

void register_integer_matmul(Plugin& plugin) {
  plugin.kernel<integer_matmul, int8_t, uint8_t>("integer_matmul", KernelOptions().strided());
}

}  // namespace pd::plugins::host
