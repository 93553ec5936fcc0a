// Quantization, and the product of 8-bit integers. All of it is computed in floats, which every
// device has kernels for, and in ways that are exact.
#include "composite/definitions.hpp"

namespace pd::composite {
namespace {

void quantize_affine(Context context, TensorRef x, TensorRef scale, MaybeIn zero_point, DataType,
                     TensorMut out) {
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  const Value quotient = widened(x) / widened(scale);
  // A sum of this size has no bits left for a fraction, so the addition rounds, with ties to even.
  // A quotient that is too large for that to work saturates anyway.
  const double rounder = quotient.dtype() == PD_DTYPE_FLOAT64 ? 0x1.8p52 : 0x1.8p23;
  const Value shift =
      zero_point ? Value(zero_point).to(quotient.dtype()) + -rounder : constant(quotient, -rounder);
  const Value levels = quotient + rounder + shift;
  // The cast saturates, and gives 0 for NaN.
  if (out.dtype() == PD_DTYPE_UINT8 || out.dtype() == PD_DTYPE_UINT16) return store(result, levels);
  store(result, where(levels == levels, levels, INT16_MIN));  // NOLINT(misc-redundant-expression)
}

// Integers of 16 bits or fewer can be subtracted as floats with no rounding.
Value centered(const Value& x, const Value& zero_point, DataType dtype) {
  if (!zero_point) return x.to(dtype);
  const DataType exact = x.dtype() == PD_DTYPE_INT32 ? x.dtype() : dtype;
  return (x.to(exact) - zero_point.to(exact)).to(dtype);
}

void dequantize_affine(Context context, TensorRef x, TensorRef scale, MaybeIn zero_point,
                       TensorMut out) {
  store(allocated(context, out), "multiply",
        {centered(x, zero_point, wide(scale.dtype())), widened(scale)});
}

void dynamic_quantize(Context context, TensorRef x, TensorMut out, TensorMut scale_out,
                      TensorMut zero_point_out) {
  const Value result = allocated(context, out);
  const Value scale = allocated(context, scale_out);
  const Value zero_point = allocated(context, zero_point_out);
  if (result.size() == 0) return store(scale, 1), store(zero_point, constant(scale, 0));
  const Value values = widened(x);
  const Value zero = constant(values, 0);
  const Value below = maximum(zero - call("min", {values}), zero);
  const Value range = maximum(call("max", {values}), zero) + below;
  store(scale, "where", {range == zero, constant(range, 1), range / UINT8_MAX});
  call_into("quantize_affine", {below, scale, {}}, {{"dtype", PD_DTYPE_UINT8}}, {zero_point});
  call_into("quantize_affine", {values, scale, zero_point}, {{"dtype", PD_DTYPE_UINT8}}, {result});
}

void integer_matmul(Context context, TensorRef x, TensorRef y, MaybeIn x_zero_point,
                    MaybeIn y_zero_point, TensorMut out) {
  const Value result = allocated(context, out);
  const int64_t depth = x.shape()[x.rank() - 1];
  if (result.size() == 0 || depth == 0) return store(result, 0);
  // No term exceeds 255 * 255, so any sum of this many is below 2^24, and exact in float32.
  constexpr int64_t kRun = 256;
  for (int64_t begin = 0; begin < depth; begin += kRun) {
    const auto run_of = [&](const Value& all, const Value& zero_point, int64_t axis) {
      return centered(all.slice(axis, begin, std::min(begin + kRun, depth)), zero_point,
                      PD_DTYPE_FLOAT32);
    };
    const Value sums = matmul(run_of(x, x_zero_point, -1), run_of(y, y_zero_point, -2));
    begin == 0 ? store(result, sums) : add_to(result, sums.to(PD_DTYPE_INT32));
  }
}

}  // namespace

void define_quantization(Plugin& plugin) {
  define<quantize_affine>(plugin, "quantize_affine", "divide add equal where");
  define<dequantize_affine>(plugin, "dequantize_affine", "subtract subtract:int32 multiply");
  define<dynamic_quantize>(plugin, "dynamic_quantize",
                           "quantize_affine min max maximum add subtract divide equal where");
  // `define` would ask for kernels of 8 bits. A device that has none still does the multiplying.
  plugin.composite<integer_matmul>(
      "integer_matmul", "cast:float32 subtract:float32 matmul:float32 add:int32 fill:int32");
}

}  // namespace pd::composite
