// Affine quantization, in which the integer q stands for `(q - zero_point) * scale`, and the matrix
// product of such integers.
#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

constexpr DtypeSet kBytes{kDtypeBits<PD_DTYPE_INT8, PD_DTYPE_UINT8>, "int8 or uint8"};
constexpr DtypeSet kQuantized{kBytes.bits | kDtypeBits<PD_DTYPE_INT16, PD_DTYPE_UINT16>,
                              "an integer of 8 or 16 bits"};
// A quantized model's biases are int32.
constexpr DtypeSet kQuantizedOrInt32{kQuantized.bits | kDtypeBits<PD_DTYPE_INT32>,
                                     "an integer of 8 or 16 bits, or int32"};

void require_broadcast(Input parameter, Dims dims) {
  if (parameter && !broadcasts_to(parameter.dims(), dims))
    parameter.refuse_shape(", which does not broadcast to ", dims);
}

void describe_quantize(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  require_broadcast(op.input(1).require_dtype_or_widened(x), x.dims());
  const PD_DataType dtype = op.attr(0).dtype(kQuantized);
  require_broadcast(op.input(2).require_dtype(dtype), x.dims());
  op.describe(0, dtype, x.dims());
}

void describe_dequantize(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(kQuantizedOrInt32);
  const Input scale = op.input(1).require_dtype(op.dtypes());
  require_broadcast(scale, x.dims());
  require_broadcast(op.input(2).require_dtype_of(x), x.dims());
  op.describe(0, scale.dtype(), x.dims());
}

void describe_dynamic_quantize(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  op.describe(0, PD_DTYPE_UINT8, x.dims());
  op.describe(1, widened(x.dtype()), {});
  op.describe(2, PD_DTYPE_UINT8, {});
}

// A zero point is the same all along the dim that the product sums over.
void check_zero_point(Input zero_point, Input matrices, size_t summed_dim) {
  DimArray dims = concat_dims(matrices.dims());
  dims[summed_dim] = 1;
  require_broadcast(zero_point.require_dtype_of(matrices), dims);
}

void describe_integer_matmul(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes()).require_rank(2, PD_MAX_RANK);
  const Input y = op.input(1).require_dtype(kBytes).require_rank(2, PD_MAX_RANK);
  if (!may_be_equal(x.dim(x.rank() - 1), y.dim(y.rank() - 2))) {
    fail(PD_ERROR_INVALID_ARGUMENT, "the inner dims of 'x', ", x.dims(), ", and of 'y', ", y.dims(),
         ", differ");
  }
  check_zero_point(op.input(2), x, x.rank() - 1);
  check_zero_point(op.input(3), y, y.rank() - 2);
  DimArray dims = broadcast_dims(x, x.dims(), y, 2);
  dims.push_back(x.dim(x.rank() - 2));
  dims.push_back(y.dim(y.rank() - 1));
  op.describe(0, PD_DTYPE_INT32, dims);
}

constexpr OpRow kQuantizationOps[] = {
    {kSince1_1, kTransformers, kComposite,
     "quantize_affine(Tensor x, Tensor scale, Tensor? zero_point, DataType dtype = int8) "
     "-> (Tensor out)",
     "`round(x / scale) + zero_point`, saturated to `dtype`, an integer of 8 or 16 bits. The "
     "quotient is wide, ties go to even, and NaN gives the least integer. `scale`, which may be "
     "wide, and `zero_point`, which is of `dtype`, broadcast to `x`.",
     infer<kFloats, describe_quantize>,
     Samples{"x=[3,4] scale=[]>0; x=[3,4] scale=wide[3,1]>0 zero_point=uint8[3,1] dtype=uint8",
             "x=[2048,1024] scale=[]>0 zero_point=int8[]"}},
    {kSince1_1, kTransformers, kComposite,
     "dequantize_affine(Tensor x, Tensor scale, Tensor? zero_point) -> (Tensor out)",
     "`(x - zero_point) * scale`, where `x` and `zero_point` are integers of 8 or 16 bits, or "
     "int32, and are subtracted in int32. `scale` and `zero_point` broadcast to `x`. `scale` "
     "chooses the kernel, and the result has its dtype.",
     infer<kFloats, describe_dequantize>,
     Samples{"x=int8[3,4] scale=[]; x=uint8[3,4] scale=[4] zero_point=uint8[4]; "
             "x=int32[3] scale=[3] zero_point=int32[]",
             "x=int8[2048,1024] scale=[] zero_point=int8[]"},
     Schema::kKeyedBySecond},
    {kSince1_1, kTransformers, kComposite,
     "dynamic_quantize(Tensor x) -> (Tensor out, Tensor scale, Tensor zero_point)",
     "`quantize_affine` to uint8, with parameters of rank 0 that fit the range of `x`, which must "
     "be finite. If `low` and `high` are the extremes of `x` and 0, the wide `scale` is "
     "`(high - low) / 255`, or 1 if they are equal, and `zero_point` is `round(-low / scale)`.",
     infer<kFloats, describe_dynamic_quantize>, kOneInput},
    {kSince1_1, kTransformers, kFused,
     "integer_matmul(Tensor x, Tensor y, Tensor? x_zero_point, Tensor? y_zero_point) "
     "-> (Tensor out)",
     "`(x - x_zero_point) @ (y - y_zero_point)` in int32, for matrices whose batch dims broadcast. "
     "`x` and `y` are each int8 or uint8. A zero point has the dtype of its matrix and broadcasts "
     "to it. It may differ between the rows of `x`, or the columns of `y`.",
     infer<kBytes, describe_integer_matmul>,
     Samples{"x=[3,4] y=uint8[4,5]; x=[2,3,300] y=int8[300,5] x_zero_point=[] y_zero_point=int8[5]",
             "x=[512,512] y=int8[512,512] x_zero_point=[]", 2.0 * 512 * 512 * 512}},
};

}  // namespace

OpRows quantization_ops() { return rows_of(kQuantizationOps); }

}  // namespace pdplug
