// Running products and extremes, and the gradients of those and of running sums.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

// Which elements of a line go into each running result.
struct ScanOrder {
  ScanOrder reversed() const { return {axis, exclusive, !reverse}; }

  int64_t axis;
  bool exclusive;
  bool reverse;
};

// A tensor of rank 0 is scanned as a line of one element.
Value as_lines(const Value& x) { return x.rank() == 0 ? x.reshape({1}) : x; }

Value running_sums(const Value& x, ScanOrder order) {
  return call("cumsum", {x},
              {{"axis", order.axis}, {"exclusive", order.exclusive}, {"reverse", order.reverse}});
}

Value running_products(const Value& x, ScanOrder order) {
  if (x.size() == 0) return x;
  Value factors = order.reverse ? x.flip(order.axis) : x;
  if (order.exclusive) {
    const Value ones = constant(x, 1).expand(x.slice(order.axis, 0, 1).shape());
    factors = concat({ones, factors.slice(order.axis, 0, -1)}, order.axis);
  }
  Value products = call("scan", {factors}, {{"axis", order.axis}, {"combine", "prod"}});
  return order.reverse ? products.flip(order.axis) : products;
}

void cumsum_grad(Context context, TensorRef, TensorRef out_grad, Scalar axis, bool flatten,
                 bool exclusive, bool reverse, TensorMut x_grad) {
  const Value grad = flatten ? Value(out_grad).reshape({out_grad.size()}) : Value(out_grad);
  store(allocated(context, x_grad),
        running_sums(grad, {flatten ? 0 : axis.to<int64_t>(), exclusive, !reverse}));
}

void cumprod(Context context, TensorRef x, int32_t axis, bool exclusive, bool reverse,
             TensorMut out) {
  store(allocated(context, out), running_products(as_lines(x), {axis, exclusive, reverse}));
}

// A factor's gradient comes from the products that hold it, each divided by it. A line's first 0
// cannot be divided out, so it is taken as 1 in a second scan. The factors after it get 0.
void cumprod_grad(Context context, TensorRef x, TensorRef out, TensorRef out_grad, int32_t axis,
                  bool exclusive, bool reverse, TensorMut x_grad) {
  const ScanOrder order{axis, exclusive, reverse};
  const Value factors = as_lines(widened(x)), grad = as_lines(widened(out_grad));
  const Value is_zero = factors == 0;
  const Value is_first_zero =
      is_zero & (running_sums(is_zero.to(factors.dtype()), {axis, true, reverse}) == 0);
  const Value without_zero = running_products(where(is_first_zero, 1, factors), order);
  store(allocated(context, x_grad),
        where(is_first_zero, running_sums(grad * without_zero, order.reversed()),
              running_sums(grad * as_lines(widened(out)), order.reversed()) /
                  where(is_zero, 1, factors)));
}

template <bool IsMax>
void running_extreme(Context context, TensorRef x, int32_t axis, DataType, TensorMut out,
                     TensorMut indices) {
  const std::vector<Value> results =
      call_many(2, "scan", {x}, {{"axis", axis}, {"combine", IsMax ? "max" : "min"}});
  store(allocated(context, out), results[0]);
  store(allocated(context, indices), results[1]);
}

void running_extreme_grad(Context context, TensorRef, TensorRef indices, TensorRef out_grad,
                          int32_t axis, DataType, TensorMut x_grad) {
  const Value grad = as_lines(out_grad);
  store(allocated(context, x_grad),
        call("put_along_axis", {constant(grad, 0).expand(grad.shape()), as_lines(indices), grad},
             {{"axis", axis}, {"reduce", "add"}}));
}

}  // namespace

void define_scans(Plugin& plugin) {
  const std::string order = "bool exclusive, bool reverse)";
  const std::string of_extreme =
      "(Tensor x, int axis, DataType dtype) -> (Tensor out, Tensor indices)";
  const std::string of_indices =
      "(Tensor x, Tensor indices, Tensor out_grad, int axis, DataType dtype) -> (Tensor x_grad)";
  define<cumsum_grad, Floats>(plugin,
                              "cumsum_grad(Tensor x, Tensor out_grad, Scalar axis, bool flatten, " +
                                  order + " -> (Tensor x_grad)",
                              "cumsum:key");
  define<cumprod, Numbers>(plugin, "cumprod(Tensor x, int dim, " + order + " -> (Tensor out)",
                           "scan:key fill:key");
  define<cumprod_grad, Floats>(
      plugin,
      "cumprod_grad(Tensor x, Tensor out, Tensor out_grad, int dim, " + order +
          " -> (Tensor x_grad)",
      "scan cumsum multiply divide equal where bitwise_and:bool cast:bool");
  define<running_extreme<true>, Numbers>(plugin, "cummax" + of_extreme, "scan:key cast:int64");
  define<running_extreme<false>, Numbers>(plugin, "cummin" + of_extreme, "scan:key cast:int64");
  for (const char* name : {"cummax_grad", "cummin_grad"})
    define<running_extreme_grad, Floats>(plugin, name + of_indices, "put_along_axis:key fill:key");
}

}  // namespace pd::composite::paddle
