// The built-in searches, for the arguments that Paddle treats in its own way.
#include <limits>

#include "composite/paddle/moving.hpp"

namespace pd::composite::paddle {
namespace {

// Paddle passes over a NaN, where the built-in op stops at it.
template <bool IsMax>
void find_extreme(Context context, TensorRef x, Scalar axis, bool keepdims, bool flatten,
                  DataType dtype, TensorMut out) {
  const double worst = (IsMax ? -1 : 1) * std::numeric_limits<double>::infinity();
  const Value numbers = where(Value(x) == x, x, worst);
  store_output(context, out,
               call(IsMax ? "argmax" : "argmin", {numbers},
                    {Number(axis).named("axis"),
                     {"keepdims", keepdims},
                     {"flatten", flatten},
                     {"dtype", dtype}}));
}

// The dtype in which C++ would compare the two.
DataType compared_as(DataType first, DataType second) {
  if (first == second) return first;
  if (first == PD_DTYPE_FLOAT64 || second == PD_DTYPE_FLOAT64) return PD_DTYPE_FLOAT64;
  return is_float(first) || is_float(second) ? PD_DTYPE_FLOAT32 : PD_DTYPE_INT64;
}

// The built-in op takes one dtype.
void searchsorted(Context context, TensorRef sequence, TensorRef values, bool out_int32, bool right,
                  TensorMut out) {
  const DataType dtype = compared_as(sequence.dtype(), values.dtype());
  store(allocated(context, out), "searchsorted",
        {Value(sequence).to(dtype), Value(values).to(dtype)},
        {{"out_int32", out_int32}, {"right", right}});
}

}  // namespace

void define_searching(Plugin& plugin) {
  const std::string extreme =
      "(Tensor x, Scalar axis, bool keepdims, bool flatten, DataType dtype) -> (Tensor out)";
  const std::string numbers = "equal:key where:key fill:key cast:int64 ";
  define<find_extreme<true>, Floats>(plugin, "argmax" + extreme, numbers + "argmax:key");
  define<find_extreme<false>, Floats>(plugin, "argmin" + extreme, numbers + "argmin:key");
  define<searchsorted, Numbers>(
      plugin,
      "searchsorted(Tensor sequence, Tensor values, bool out_int32, bool right) -> (Tensor out)",
      "searchsorted:key");
}

}  // namespace pd::composite::paddle
