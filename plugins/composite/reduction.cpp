// Means and their gradients, the least element, and the positions of extremes.
#include "composite/definitions.hpp"
#include "composite/dims.hpp"

namespace pd::composite {
namespace {

void mean_over_axes(Context context, TensorRef x, IntArray axes, bool keepdim, TensorMut out) {
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  const Value total =
      call("sum", {x}, {{"axis", axes}, {"dtype", wide(x.dtype())}, {"keepdim", keepdim}});
  store(result, "divide", {total, constant(total, x.size() / result.size())});
}

void mean_all(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), "mean", {x});
}

void mean_grad(Context context, TensorRef x, TensorRef out_grad, IntArray axes, bool,
               bool reduce_all, TensorMut x_grad) {
  const Value result = allocated(context, x_grad);
  if (result.size() == 0) return;
  const Value grad =
      with_reduced_axes(widened(out_grad), x.shape(), reduced_axes(axes, reduce_all));
  store(result, grad / (x.size() / out_grad.size()));
}

void mean_all_grad(Context context, TensorRef x, TensorRef out_grad, TensorMut x_grad) {
  store(allocated(context, x_grad), widened(out_grad).reshape({}) / x.size());
}

// Values in the opposite order. Negating an integer could overflow.
Value order_reversed(const Value& x) { return is_float(x.dtype()) ? -x : ~x; }

void least_element(Context context, TensorRef x, IntArray axes, bool, TensorMut out) {
  store(allocated(context, out), order_reversed(max(order_reversed(x), axes)));
}

void argmax(Context context, TensorRef x, Scalar axis, bool, bool flatten, DataType,
            TensorMut out) {
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  const Value lines = flatten || x.rank() == 0 ? Value(x).reshape({x.size()})
                                               : Value(x).move_axis(axis.to<int64_t>(), -1);
  Value is_greatest = lines == max(lines, {-1});
  if (is_float(x.dtype())) is_greatest = is_greatest | call("not_equal", {lines, lines});  // NaN
  // The first position is the one whose negation is greatest.
  const int64_t length = lines.dim(-1);
  store(result, -max(where(is_greatest, -arange(x.place(), length), -length), {-1}));
}

void argmin(Context context, TensorRef x, Scalar axis, bool keepdims, bool flatten, DataType dtype,
            TensorMut out) {
  store(allocated(context, out), "argmax", {order_reversed(x)},
        {{"axis", axis.to<int64_t>()},
         {"keepdims", keepdims},
         {"flatten", flatten},
         {"dtype", dtype}});
}

}  // namespace

void define_reduction(Plugin& plugin) {
  define<mean_over_axes>(plugin, "mean", "sum:key divide");
  define<mean_all>(plugin, "mean_all", "mean:key");
  define<mean_grad>(plugin, "mean_grad", "divide");
  define<mean_all_grad>(plugin, "mean_all_grad", "divide");
  define<least_element>(plugin, "min", "max:key multiply:key fill:key bitwise_not");
  define<argmax>(plugin, "argmax",
                 "max:key equal:key not_equal:key bitwise_or:bool arange:int64 fill:int64 "
                 "multiply:int64 where:int64 max:int64 cast:int64");
  define<argmin>(plugin, "argmin", "argmax:key multiply:key fill:key bitwise_not");
}

}  // namespace pd::composite
