// The matrix product.
#include "ops/builtin/definition.hpp"

namespace pdplug {
namespace {

// NumPy's rule: a vector is a row on the left and a column on the right, and the result lacks that
// dim.
DimArray product_dims(const OpArguments& op) {
  const Input x = op.input(0).of_rank(1, PD_MAX_RANK);
  const Input y = op.input(1).typed_as(x).of_rank(1, PD_MAX_RANK);
  const auto dim = [](Input matrix, bool last) {
    return matrix.dim(matrix.rank() - (last || matrix.rank() == 1 ? 1 : 2));
  };
  const bool transpose_x = op.attr(0).flag();
  const bool transpose_y = op.attr(1).flag();
  if (!may_agree(dim(x, !transpose_x), dim(y, transpose_y))) {
    fail(PD_ERROR_INVALID_ARGUMENT, "the inner dims of 'x', ", x.dims(),
         transpose_x ? " transposed" : "", ", and of 'y', ", y.dims(),
         transpose_y ? " transposed" : "", ", differ");
  }
  DimArray dims = broadcast_dims(x, x.dims(), y, 2);
  if (x.rank() > 1) dims.push_back(dim(x, transpose_x));
  if (y.rank() > 1) dims.push_back(dim(y, !transpose_y));
  return dims;
}

void describe_matmul(const OpArguments& op) {
  op.describe(0, op.input(0).dtype(), product_dims(op));
}

void describe_matmul_grad(const OpArguments& op) {
  op.input(2).typed_as(op.input(0).of(kFloats)).shaped(product_dims(op));
  op.describe_like(0, op.input(0));
  op.describe_like(1, op.input(1));
}

constexpr Definition kMatmulOps[] = {
    {kTransformers,
     "matmul(Tensor x, Tensor y, bool transpose_x = false, bool transpose_y = false) "
     "-> (Tensor out)",
     "The matrix product, with NumPy's rules for vectors and batches. Transposing a vector does "
     "nothing. float32 is never multiplied in fewer bits.",
     infer<describe_matmul>},
    {kPaddleTraining,
     "matmul_grad(Tensor x, Tensor y, Tensor out_grad, bool transpose_x = false, "
     "bool transpose_y = false) -> (Tensor? x_grad, Tensor? y_grad)",
     "The gradients of `matmul`.", infer<describe_matmul_grad>},
};

}  // namespace

Definitions matmul_ops() { return all_of(kMatmulOps); }

}  // namespace pdplug
