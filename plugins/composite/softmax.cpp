// softmax, its logarithm, and their gradients.
#include "composite/definitions.hpp"

namespace pd::composite {
namespace {

// Subtracts the greatest element of each line, so that no exponential overflows.
Value below_greatest(const Value& x, int32_t axis) {
  const Value values = widened(x);
  return values - max(values, {axis});
}

void softmax(Context context, TensorRef x, int32_t axis, TensorMut out) {
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  const Value powers = exp(below_greatest(x, axis));
  store(result, "divide", {powers, sum(powers, {axis})});
}

void log_softmax(Context context, TensorRef x, int32_t axis, TensorMut out) {
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  const Value shifted = below_greatest(x, axis);
  store(result, "subtract", {shifted, log(sum(exp(shifted), {axis}))});
}

void softmax_grad(Context context, TensorRef out, TensorRef out_grad, int32_t axis,
                  TensorMut x_grad) {
  const Value shares = widened(out);
  const Value grad = widened(out_grad);
  store(allocated(context, x_grad), "multiply", {shares, grad - sum(grad * shares, {axis})});
}

void log_softmax_grad(Context context, TensorRef out, TensorRef out_grad, int32_t axis,
                      TensorMut x_grad) {
  const Value grad = widened(out_grad);
  store(allocated(context, x_grad), "subtract", {grad, exp(widened(out)) * sum(grad, {axis})});
}

}  // namespace

void define_softmax(Plugin& plugin) {
  define<softmax>(plugin, "softmax", "max subtract exp sum divide");
  define<log_softmax>(plugin, "log_softmax", "max subtract exp sum log");
  define<softmax_grad>(plugin, "softmax_grad", "multiply sum subtract");
  define<log_softmax_grad>(plugin, "log_softmax_grad", "exp sum multiply subtract");
}

}  // namespace pd::composite
