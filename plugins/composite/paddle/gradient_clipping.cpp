// The norms by which gradients are clipped before an optimizer's step.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

void squared_l2_norm(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), call("vector_norm", {x}, {{"root", false}}));
}

void squared_l2_norm_grad(Context context, TensorRef x, TensorRef out_grad, TensorMut x_grad) {
  store(allocated(context, x_grad), "multiply", {widened(x), widened(out_grad).reshape({}) * 2});
}

void clip_by_norm(Context context, TensorRef x, float max_norm, TensorMut out) {
  const Value values = widened(x);
  const Value norm = call("vector_norm", {values});
  store(allocated(context, out), "multiply", {values, where(norm <= max_norm, 1, max_norm / norm)});
}

}  // namespace

void define_gradient_clipping(Plugin& plugin) {
  define<squared_l2_norm, Floats>(plugin, "squared_l2_norm(Tensor x) -> (Tensor out)",
                                  "vector_norm:key");
  define<squared_l2_norm_grad, Floats>(
      plugin, "squared_l2_norm_grad(Tensor x, Tensor out_grad) -> (Tensor x_grad)", "multiply");
  define<clip_by_norm, Floats>(plugin, "clip_by_norm(Tensor x, float max_norm) -> (Tensor out)",
                               "vector_norm less_equal where divide multiply",
                               PD_OP_UPDATES_IN_PLACE);
}

}  // namespace pd::composite::paddle
