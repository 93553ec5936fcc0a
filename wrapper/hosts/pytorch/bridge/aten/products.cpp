// Matrix products, and the triangular solve.
#include <ATen/ExpandUtils.h>
#include <ATen/ops/linear_native.h>

#include "mapping.hpp"
#include "matrix_batch.hpp"

namespace bridge::products {
namespace {

// A transposed matrix goes as a flag, since most kernels would need a copy of the view.
struct Factor {
  explicit Factor(const Tensor& x)
      : is_transposed(x.dim() > 1 && !x.is_contiguous() && x.stride(-2) == 1), stored(x) {
    if (!is_transposed) return;
    Dims sizes(x.sizes());
    Dims strides(x.strides());
    std::swap(sizes.end()[-1], sizes.end()[-2]);
    std::swap(strides.end()[-1], strides.end()[-2]);
    stored = view_of(x, sizes, strides);
  }

  bool is_transposed;
  Tensor stored;
};

// What is done to a product before it is rounded to `type`. The addend may be undefined.
struct Epilogue {
  ScalarType type;
  Tensor addend = {};
  Scalar beta = 1;
  Scalar alpha = 1;
};

// The ranks of `x` and `y` have been checked.
Tensor multiply(const Call& call, const Tensor& x, const Tensor& y, const Epilogue& then) {
  const ScalarType type = x.scalar_type();
  require(y.scalar_type() == type && type != at::kBool);
  require(then.type == type || then.type == wide(type));
  require(x.size(-1) == y.size(y.dim() > 1 ? -2 : 0) && (x.dim() < 3 || x.size(0) == y.size(0)));
  Dims sizes(x.sizes().slice(0, x.dim() - 1));
  if (y.dim() > 1) sizes.push_back(y.size(-1));
  if (then.addend.defined()) {
    require(then.addend.scalar_type() == type || then.addend.scalar_type() == then.type);
    require(at::is_expandable_to(then.addend.sizes(), sizes));
    // With an alpha of 0, whether the product's NaNs spread is up to the CPU's BLAS.
    require(then.alpha.toDouble() != 0);
    require(x.is_floating_point() || (then.alpha.isIntegral(true) && then.beta.isIntegral(true)));
  }
  // The low bits of a product of narrow integers are those of the same product in int32.
  if (!x.is_floating_point() && x.itemsize() < 4) {
    const Epilogue wider{at::kInt, converted(then.addend, at::kInt), then.beta, then.alpha};
    return converted(multiply(call, converted(x, at::kInt), converted(y, at::kInt), wider), type);
  }
  const Factor a(x), b(y);
  const Tensor out = call.out_for(then.type, sizes);
  if (!then.addend.defined() && then.type == type)
    return builtin("matmul", {a.stored, b.stored}, {a.is_transposed, b.is_transposed}, out);
  return builtin("linear", {a.stored, b.stored, then.addend},
                 {a.is_transposed, b.is_transposed, then.alpha, then.beta, then.type}, out);
}

// Maps an op without an addend, and the one with. The overloads with `out_dtype`, which CUDA has
// and the CPU lacks, take it after their tensors.
void map_product(std::string_view plain, std::string_view with_addend, int64_t x_rank,
                 int64_t y_rank, bool has_dtype = false) {
  const auto from = [=](size_t first) {
    return [=](Call& call) {
      const Tensor& x = call[first].toTensor();
      const Tensor& y = call[first + 1].toTensor();
      require(x.dim() == x_rank && y.dim() == y_rank);
      Epilogue then{has_dtype ? call[first + 2].toScalarType() : x.scalar_type()};
      if (first > 0) {
        const size_t scalars = has_dtype ? 4 : 3;
        then = {then.type, call[0].toTensor(), call[scalars].toScalar(),
                call[scalars + 1].toScalar()};
      }
      call.give(multiply(call, x, y, then));
    };
  };
  map_boxed(plain, from(0));
  map_boxed(with_addend, from(1));
}

// The batch joins the inner dim of one product.
Tensor addbmm(const Call& call, const Tensor& addend, const Tensor& x, const Tensor& y,
              const Scalar& beta, const Scalar& alpha) {
  require(x.dim() == 3 && y.dim() == 3 && x.size(0) == y.size(0) && x.size(2) == y.size(1));
  return multiply(call, x.transpose(0, 1).flatten(1), y.flatten(0, 1),
                  {x.scalar_type(), addend, beta, alpha});
}

Tensor addr(const Call& call, const Tensor& addend, const Tensor& x, const Tensor& y,
            const Scalar& beta, const Scalar& alpha) {
  require(x.dim() == 1 && y.dim() == 1 && !alpha.isBoolean() && !beta.isBoolean());
  const Tensor column = x.unsqueeze(1);
  const Tensor result =
      multiply(call, column, y.unsqueeze(0), {x.scalar_type(), addend, beta, alpha});
  return result.is_same(call.out_for(result.scalar_type(), result.sizes()))
             ? result
             : arrange_like(result, {addend, column, y});
}

Tensor int_mm(const Call& call, const Tensor& x, const Tensor& y) {
  require(x.dim() == 2 && y.dim() == 2 && x.scalar_type() == at::kChar && y.dtype() == x.dtype());
  return multiply(call, converted(x, at::kInt), converted(y, at::kInt), {at::kInt});
}

bool is_plain_float(const Tensor& tensor, ScalarType type) {
  return tensor.scalar_type() == type && !tensor.is_cpu() && !tensor.is_neg() &&
         !tensor._is_zerotensor();
}

Tensor linear(const Call& call, const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const bool is_layer = x.dim() > 0 && weight.dim() == 2 && (!bias.defined() || bias.dim() == 1);
  if (!is_layer || call.is_watched()) {
    // PyTorch adds the bias before it rounds only for a matrix, or a batch that it can view as one.
    if (!is_layer || !bias.defined() || x.dim() == 2) return at::native::linear(x, weight, bias);
    if (x.dim() == 1) return at::native::linear(x.unsqueeze(0), weight, bias).squeeze(0);
    return at::native::linear(x.contiguous(), weight, bias);
  }
  const ScalarType type = x.scalar_type();
  require(x.is_floating_point() && x.itemsize() > 1 && x.size(-1) == weight.size(1));
  require(is_plain_float(x, type) && is_plain_float(weight, type));
  const Factor b(weight);
  if (!bias.defined()) return builtin("matmul", {x, b.stored}, {false, !b.is_transposed});
  require(is_plain_float(bias, type) && bias.size(0) == weight.size(0));
  return builtin("linear", {x, b.stored, bias}, {false, !b.is_transposed});
}

// As LAPACK's, the result is column-major. A solve from the right is that of the transposes.
Tensor solve_triangular(const Tensor& matrix, const Tensor& y, bool upper, bool from_left,
                        bool unit_diagonal) {
  require_floats({matrix, y});
  require(y.itemsize() >= 4 && matrix.dim() >= 2 && y.dim() >= 2);
  require(matrix.size(-1) == matrix.size(-2) && matrix.size(-1) == y.size(from_left ? -2 : -1));
  const MatrixBatch batch(matrix, y);
  const auto stacked = [&](const Tensor& x) {
    return from_left ? batch.merged(x) : batch.merged(x).mT();
  };
  const Tensor solution = builtin("solve_triangular", {stacked(matrix), stacked(y)},
                                  {upper == from_left, unit_diagonal});
  return batch.split(from_left ? solution.mT().contiguous() : solution).mT();
}

const Family kProducts([] {
  map("linalg_solve_triangular", solve_triangular, kOwnLayout);
  map_product("dot vdot", "", 1, 1);
  map_product("mv", "addmv", 2, 1);
  map_product("mm", "addmm", 2, 2);
  map_product("bmm", "baddbmm", 3, 3);
  map_product("mm.dtype", "addmm.dtype", 2, 2, true);
  map_product("bmm.dtype", "baddbmm.dtype", 3, 3, true);
  map("addbmm", addbmm);
  map("addr", addr, kOwnLayout);
  map("_int_mm", int_mm);
  map("linear", linear, {.above_autograd = true});
});

}  // namespace
}  // namespace bridge::products
