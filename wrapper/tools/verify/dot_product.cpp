#include "verify/dot_product.hpp"

namespace verifier {
namespace {

using check::Dims;

// Returns the elements of `tensor` at `position`, to which it broadcasts. If `along` is a dim, they
// are all of those along it, and otherwise there is one.
check::Array elements_at(const pd::Tensor& tensor, const Dims& position,
                         std::optional<size_t> along) {
  const Dims shape = tensor.shape().to_vector();
  const Dims strides = tensor.strides().to_vector();
  int64_t first = 0;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (d != along && shape[d] > 1)
      first += position[position.size() - shape.size() + d] * strides[d];
  }
  const int64_t offset =
      tensor.offset() + first * static_cast<int64_t>(PD_DataTypeGetSize(tensor.dtype()));
  return array_of(along ? tensor.as_strided(Dims{shape[*along]}, Dims{strides[*along]}, offset)
                        : tensor.as_strided(Dims{}, Dims{}, offset));
}

// Returns the row or column at `line` of the matrix at `batch`.
check::Array line_of(const pd::Tensor& matrices, Dims batch, int64_t line, bool is_row) {
  const auto rank = static_cast<size_t>(matrices.rank());
  if (rank == 1) return array_of(matrices);
  batch.insert(batch.end(), {line, line});
  return elements_at(matrices, batch, is_row ? rank - 1 : rank - 2);
}

bool is_transposed(const Launch& launch, const std::string& input) {
  return launch.attr("transpose_" + input) == "true";
}

}  // namespace

bool is_matrix_product(const Launch& launch) {
  return launch.calls("matmul") || launch.calls("linear");
}

check::Case dot_product_case(const Launch& launch, size_t index) {
  const pd::Tensor& left = launch.inputs.at(0).tensor;
  const pd::Tensor& right = launch.inputs.at(1).tensor;
  const Dims position = check::ops::coordinates(static_cast<int64_t>(index),
                                                launch.results.at(0).tensor.shape().to_vector());
  Dims batch = position;
  const auto take_last = [&batch] {
    const int64_t last = batch.back();
    batch.pop_back();
    return last;
  };
  const int64_t column = right.rank() > 1 ? take_last() : 0;
  const int64_t row = left.rank() > 1 ? take_last() : 0;

  check::Case test;
  test.attrs = launch.attrs;
  test.inputs.resize(launch.op.input_count);
  test.inputs[0] = {line_of(left, batch, row, !is_transposed(launch, launch.op.args[0]->name))};
  test.inputs[1] = {line_of(right, batch, column, is_transposed(launch, launch.op.args[1]->name))};
  if (const pd::Tensor* bias = launch.input("bias"))
    test.inputs[2] = {elements_at(*bias, position, std::nullopt)};
  return test;
}

}  // namespace verifier
