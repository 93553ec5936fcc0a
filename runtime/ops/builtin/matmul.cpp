// The matrix product.
#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

// Returns the shape of the product, by NumPy's rule: a vector counts as a row on the left and as a
// column on the right, and the result lacks that dim. The dtype is not checked against the op's
// row, so a device may have kernels for more dtypes.
DimArray product_dims(const OpArguments& op) {
  const Input x = op.input(0).require_rank(1, PD_MAX_RANK);
  const Input y = op.input(1).require_dtype_of(x).require_rank(1, PD_MAX_RANK);
  const auto dim = [](Input matrix, bool last) {
    return matrix.dim(matrix.rank() - (last || matrix.rank() == 1 ? 1 : 2));
  };
  const bool transpose_x = op.attr(0).flag();
  const bool transpose_y = op.attr(1).flag();
  if (!may_be_equal(dim(x, !transpose_x), dim(y, transpose_y))) {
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
  op.input(2)
      .require_dtype_of(op.input(0).require_dtype(op.dtypes()))
      .require_shape(product_dims(op));
  op.describe_like(0, op.input(0));
  op.describe_like(1, op.input(1));
}

// Each term of the timed product is a multiplication and an addition.
constexpr double kTimedMatmulFlops = 2.0 * 512 * 512 * 512;

constexpr OpRow kMatmulOps[] = {
    {kSince1_0, kTransformers, kCore,
     "matmul(Tensor x, Tensor y, bool transpose_x = false, bool transpose_y = false) "
     "-> (Tensor out)",
     "The matrix product, with NumPy's rules for vectors and batches. Transposing a vector does "
     "nothing. float32 is never multiplied in fewer bits.",
     infer<kFloatsAndIndices, describe_matmul>,
     Samples{"x=[2,3,4] y=[5,4] transpose_y=true; x=[4] y=[4,9]", "x=[512,512] y=[512,512]",
             kTimedMatmulFlops}},
    {kSince1_0, kPaddleTraining, kComposite,
     "matmul_grad(Tensor x, Tensor y, Tensor out_grad, bool transpose_x = false, "
     "bool transpose_y = false) -> (Tensor? x_grad, Tensor? y_grad)",
     "The gradients of `matmul`.", infer<kFloats, describe_matmul_grad>,
     Samples{"x=[2,3,4] y=[4,5] out_grad=[2,3,5]", "x=[512,512] y=[512,512] out_grad=[512,512]",
             2 * kTimedMatmulFlops}},
};

}  // namespace

OpRows matmul_ops() { return rows_of(kMatmulOps); }

}  // namespace pdplug
