// Matrix products: plain, with a bias, and with quantized weights. And the triangular solve.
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
         transpose_x ? " transposed" : "", ", and of ", y.name(), ", ", y.dims(),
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

void describe_linear(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  const DimArray dims = product_dims(op);
  if (const Input bias = op.input(2)) {
    bias.require_dtype_or_widened(x);
    if (!broadcasts_to(bias.dims(), dims))
      bias.refuse_shape(", which does not broadcast to that of the product, ", Dims(dims));
  }
  if (kIndices.has(x.dtype())) {
    for (const size_t i : {2, 3}) op.attr(i).integer();
  }
  const PD_DataType dtype = op.attr(4).dtype(x.dtype());
  if (dtype != x.dtype() && dtype != widened(x.dtype()))
    op.attr(4).refuse("is ", dtype, ", but 'x' is ", x.dtype());
  op.describe(0, dtype, dims);
}

constexpr DtypeSet kQuantizedWeights{kDtypeBits<PD_DTYPE_INT8, PD_DTYPE_UINT8>,
                                     "int8, or uint8 with two weights in each byte"};

// Returns how many groups each row of weights has.
int64_t weight_groups(const OpArguments& op, int64_t depth) {
  const Input weight = op.input(1);
  const int64_t per_byte = weight.dtype() == PD_DTYPE_UINT8 ? 2 : 1;
  if (depth != -1 && (depth % per_byte != 0 || !may_be_equal(weight.dim(1), depth / per_byte))) {
    weight.refuse_shape(", with ", per_byte == 1 ? "one weight" : "two weights",
                        " in each byte, but 'x' has rows of ", depth);
  }
  op.attr(0).check_at_least(0);
  const int64_t size = op.attr(0).integer();
  if (size == 0) return 1;
  if (size % per_byte != 0) op.attr(0).refuse("is ", size, "; for 4-bit weights it must be even");
  if (depth == -1) return -1;
  if (depth % size != 0)
    op.attr(0).refuse("is ", size, ", which does not divide the ", depth, " in a row of 'weight'");
  return depth / size;
}

void describe_quantized_linear(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes()).require_rank(1, PD_MAX_RANK);
  const Input weight = op.input(1).require_dtype(kQuantizedWeights).require_rank(2);
  const int64_t groups[] = {weight.dim(0), weight_groups(op, x.dim(x.rank() - 1))};
  for (const size_t i : {2, 3, 4})
    op.input(i).require_dtype_or_widened(x).require_shape({groups, i == 4 ? 1U : 2U});
  op.describe(0, x.dtype(), concat_dims({x.dims().data(), x.rank() - 1}, {groups, 1}));
}

void describe_solve_triangular(const OpArguments& op) {
  const Input matrix = op.input(0).require_dtype(op.dtypes()).require_rank(3);
  int64_t dims[] = {matrix.dim(0), matrix.dim(1), matrix.dim(1)};
  matrix.require_shape({dims, 3});
  const Input y = op.input(1).require_dtype_of(matrix).require_rank(3);
  dims[2] = y.dim(2);
  y.require_shape({dims, 3});
  op.describe(0, y.dtype(), y.dims());
}

// Each term of the timed product is a multiplication and an addition.
constexpr double kTimedMatmulFlops = 2.0 * 512 * 512 * 512;

constexpr OpRow kMatmulOps[] = {
    {kSince1_0, kEveryModel, kCore,
     "matmul(Tensor x, Tensor y, bool transpose_x = false, bool transpose_y = false) "
     "-> (Tensor out)",
     "The matrix product, with NumPy's rules for vectors and batches. Transposing a vector does "
     "nothing. float32 is multiplied in full, unless the device's plugin declares TF32.",
     infer<kFloatsAndIndices, describe_matmul>,
     Samples{"x=[2,3,4] y=[5,4] transpose_y=true; x=[4] y=[4,9]", "x=[512,512] y=[512,512]",
             kTimedMatmulFlops}},
    {kSince1_1, kTransformers, kFused,
     "linear(Tensor x, Tensor weight, Tensor? bias, bool transpose_x = false, "
     "bool transpose_weight = false, Scalar alpha = 1, Scalar beta = 1, "
     "DataType dtype = undefined) -> (Tensor out)",
     "`alpha * matmul(x, weight) + beta * bias`, rounded once. `bias` broadcasts to the product "
     "and "
     "may be wide. It is not read if `beta` is 0. The result has the dtype of `x`, unless `dtype` "
     "asks for the wide one.",
     infer<kFloatsAndIndices, describe_linear>,
     Samples{"x=[2,3,4] weight=[5,4] bias=[5] transpose_weight=true; "
             "x=[3,4] weight=[4,5] bias=wide[3,1] alpha=2 beta=3",
             "x=[512,512] weight=[512,512] bias=[512] transpose_weight=true", kTimedMatmulFlops}},
    {kSince1_1, kTransformers, kFused,
     "quantized_linear(Tensor x, Tensor weight, Tensor scales, Tensor? offsets, Tensor? bias, "
     "int64 group_size = 0) -> (Tensor out)",
     "`x @ (q * scales + offsets).T + bias`, where `weight` holds the integers q, with a row for "
     "each "
     "output. It is int8, or else uint8 with two in each byte: q + 8 in four bits, the low ones "
     "first. Each run of `group_size` weights in a row, by default the whole row, has one scale "
     "and "
     "offset, so those are [outputs, groups]. They and `bias` may be wide. A kernel may round the "
     "scaled weights to the op's dtype.",
     infer<kFloats, describe_quantized_linear>,
     Samples{"x=[3,4] weight=int8[5,4] scales=[5,1]; "
             "x=[2,3,8] weight=uint8[5,4] scales=[5,2] offsets=[5,2] bias=[5] group_size=4",
             "x=[1,4096] weight=uint8[4096,2048] scales=[4096,32] offsets=[4096,32] "
             "group_size=128"}},
    {kSince1_1, kTransformers, kComposite,
     "solve_triangular(Tensor matrix, Tensor y, bool upper = false, bool unit_diagonal = false) "
     "-> (Tensor out)",
     "The solution of `matrix @ out = y`, for a `matrix` of [batch, N, N] and a `y` of "
     "[batch, N, K]. Only the lower or upper triangle is read, and with `unit_diagonal` the "
     "diagonal counts as ones. Models with linear attention use it.",
     infer<kFloats, describe_solve_triangular>,
     Samples{"matrix=[2,3,3] y=[2,3,4] unit_diagonal=true; matrix=[1,2,2]>0 y=[1,2,3] upper=true",
             "matrix=[32,64,64]>0 y=[32,64,128]", 32.0 * 64 * 64 * 128}},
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
