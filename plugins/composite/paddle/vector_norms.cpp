// The norms of vectors, the distance between two tensors, and their gradients.
#include <cmath>

#include "composite/dims.hpp"
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

// What Paddle adds to a divisor where the op has no `epsilon`.
constexpr double kNormEpsilon = 1e-12;

void store_norm(const Value& out, const Value& x, Shape axes, double order) {
  if (x.size() == 0) return store(out, 0);
  store(out, call("vector_norm", {x}, {{"axis", axes}, {"order", order}}));
}

// Each element that ties for an infinite order's norm gets the whole gradient.
Value norm_gradient(const Value& x, const Value& out, const Value& out_grad, Shape axes,
                    double order, double epsilon) {
  if (order == 0) return constant(x, 0).expand(x.shape());
  const Value norm = with_reduced_axes(widened(out), x.shape(), axes);
  const Value grad = with_reduced_axes(widened(out_grad), x.shape(), axes);
  if (order == 2) return x * (grad / (norm + epsilon));
  const Value signs = call("sign", {x});
  if (!std::isinf(order))
    return signs * pow(abs(x), order - 1) * (grad / (pow(norm, order - 1) + epsilon));
  return where(widened(abs(x).to(out.dtype())) == norm, signs * grad, 0);
}

void p_norm(Context context, TensorRef x, float order, int32_t axis, float, bool, bool as_vector,
            TensorMut out) {
  store_norm(allocated(context, out), x, reduced_axes({axis}, as_vector), order);
}

void p_norm_grad(Context context, TensorRef x, TensorRef out, TensorRef out_grad, float order,
                 int32_t axis, float epsilon, bool, bool as_vector, TensorMut x_grad) {
  store(allocated(context, x_grad),
        norm_gradient(widened(x), out, out_grad, reduced_axes({axis}, as_vector), order, epsilon));
}

void frobenius_norm(Context context, TensorRef x, IntArray axes, bool, bool reduce_all,
                    TensorMut out) {
  store_norm(allocated(context, out), x, reduced_axes(axes, reduce_all), 2);
}

void frobenius_norm_grad(Context context, TensorRef x, TensorRef out, TensorRef out_grad,
                         IntArray axes, bool, bool reduce_all, TensorMut x_grad) {
  store(allocated(context, x_grad),
        norm_gradient(widened(x), out, out_grad, reduced_axes(axes, reduce_all), 2, kNormEpsilon));
}

void dist(Context context, TensorRef x, TensorRef y, float order, TensorMut out) {
  store_norm(allocated(context, out), widened(x) - widened(y), {}, order);
}

void dist_grad(Context context, TensorRef x, TensorRef y, TensorRef out, TensorRef out_grad,
               float order, MaybeOut x_grad, MaybeOut y_grad) {
  const Value grad = norm_gradient(widened(x) - widened(y), out, out_grad, {}, order, kNormEpsilon);
  if (x_grad) store(allocated(context, x_grad), sum_to(grad, x.shape()));
  if (y_grad) store(allocated(context, y_grad), -sum_to(grad, y.shape()));
}

// Paddle's `norm` divides by the norm, which it also gives.
void unit_vectors(Context context, TensorRef x, int32_t axis, float epsilon, bool is_test,
                  TensorMut out, MaybeOut norm_out) {
  const Value value = widened(x), norm = sqrt(sum(value * value, {axis}) + epsilon);
  store(allocated(context, out), "divide", {value, norm});
  if (!is_test) store(allocated(context, norm_out), norm);
}

void unit_vectors_grad(Context context, TensorRef x, TensorRef norm, TensorRef out_grad,
                       int32_t axis, float, bool, TensorMut x_grad) {
  const Value length = widened(norm), unit = widened(x) / length, grad = widened(out_grad);
  store(allocated(context, x_grad), "divide", {grad - unit * sum(unit * grad, {axis}), length});
}

}  // namespace

void define_vector_norms(Plugin& plugin) {
  const std::string saved = "(Tensor x, Tensor out, Tensor out_grad, ";
  const std::string order = "float porder, int axis, float epsilon, bool keepdim, bool asvector)";
  const std::string axes = "IntArray axis, bool keepdim, bool reduce_all)";
  const std::string along = "int axis, float epsilon, bool is_test)";
  const std::string norm = "vector_norm:key fill:key";
  const std::string gradient = "abs sign pow add multiply divide equal where";
  define<p_norm, Floats>(plugin, "p_norm(Tensor x, " + order + " -> (Tensor out)", norm);
  define<p_norm_grad, Floats>(plugin, "p_norm_grad" + saved + order + " -> (Tensor x_grad)",
                              gradient);
  define<frobenius_norm, Floats>(plugin, "frobenius_norm(Tensor x, " + axes + " -> (Tensor out)",
                                 norm);
  define<frobenius_norm_grad, Floats>(
      plugin, "frobenius_norm_grad" + saved + axes + " -> (Tensor x_grad)", "add multiply divide");
  define<dist, Floats>(plugin, "dist(Tensor x, Tensor y, float p) -> (Tensor out)",
                       "subtract vector_norm fill:key");
  define<dist_grad, Floats>(plugin,
                            "dist_grad(Tensor x, Tensor y, Tensor out, Tensor out_grad, float p)"
                            " -> (Tensor? x_grad, Tensor? y_grad)",
                            gradient + " subtract sum");
  define<unit_vectors, Floats>(plugin, "norm(Tensor x, " + along + " -> (Tensor out, Tensor? norm)",
                               "add multiply divide sqrt sum");
  define<unit_vectors_grad, Floats>(
      plugin, "norm_grad(Tensor x, Tensor norm, Tensor out_grad, " + along + " -> (Tensor x_grad)",
      "subtract multiply divide sum");
}

}  // namespace pd::composite::paddle
