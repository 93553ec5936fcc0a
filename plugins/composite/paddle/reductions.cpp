// The reductions that are not built in, and the gradients of reductions.
#include <cmath>

#include "composite/dims.hpp"
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

// A reduction's gradient and its result, widened, and shaped to broadcast against its input.
struct SavedReduction {
  SavedReduction(TensorRef input, TensorRef result, TensorRef result_grad, Shape axes)
      : x(widened(input)),
        out(with_reduced_axes(widened(result), input.shape(), axes)),
        grad(with_reduced_axes(widened(result_grad), input.shape(), axes)) {}

  Value x;
  Value out;
  Value grad;
};

void sum_grad(Context context, TensorRef x, TensorRef out_grad, IntArray axes, bool,
              bool reduce_all, TensorMut x_grad) {
  store(allocated(context, x_grad),
        with_reduced_axes(out_grad, x.shape(), reduced_axes(axes, reduce_all)));
}

void reduce_as(Context context, TensorRef x, TensorRef target, TensorMut out) {
  store(allocated(context, out), sum_to(x, target.shape()));
}

void reduce_as_grad(Context context, TensorRef x, TensorRef, TensorRef out_grad, TensorMut x_grad) {
  store(allocated(context, x_grad), Value(out_grad).expand(x.shape()));
}

void amax(Context context, TensorRef x, Span<int64_t> axes, bool keepdim, TensorMut out) {
  store(allocated(context, out), call("max", {x}, {{"axis", axes}, {"keepdim", keepdim}}));
}

void amin(Context context, TensorRef x, Span<int64_t> axes, bool keepdim, TensorMut out) {
  store(allocated(context, out), call("min", {x}, {{"axis", axes}, {"keepdim", keepdim}}));
}

// The elements that tie share the gradient.
template <class Axes>
void extreme_grad(Context context, TensorRef x, TensorRef out, TensorRef out_grad, Axes given, bool,
                  bool reduce_all, TensorMut x_grad) {
  const Shape axes = reduced_axes(given, reduce_all);
  const SavedReduction saved(x, out, out_grad, axes);
  const Value ties = (saved.x == saved.out).to(saved.x.dtype());
  store(allocated(context, x_grad), "multiply", {ties, saved.grad / sum(ties, axes)});
}

// As in Paddle, a factor of 0 gets NaN.
void prod_grad(Context context, TensorRef x, TensorRef out, TensorRef out_grad, IntArray axes, bool,
               bool reduce_all, TensorMut x_grad) {
  const SavedReduction saved(x, out, out_grad, reduced_axes(axes, reduce_all));
  store(allocated(context, x_grad), "divide", {saved.grad * saved.out, saved.x});
}

void logsumexp(Context context, TensorRef x, Span<int32_t> given, bool, bool reduce_all,
               TensorMut out) {
  if (x.size() == 0) return store(allocated(context, out), -INFINITY);
  const Dims listed(given.begin(), given.end());
  const Shape axes = reduced_axes(listed, reduce_all);
  const Value value = widened(x), greatest = max(value, axes);
  const Value shift = where(call("isinf", {greatest}), 0, greatest);
  store(allocated(context, out), log(sum(exp(value - shift), axes)) + shift);
}

// Dividing by the sum takes out the rounding of `out`, which in 16 bits is large for an exponent.
void logsumexp_grad(Context context, TensorRef x, TensorRef out, TensorRef out_grad,
                    Span<int32_t> given, bool, bool reduce_all, TensorMut x_grad) {
  const Dims listed(given.begin(), given.end());
  const Shape axes = reduced_axes(listed, reduce_all);
  const SavedReduction saved(x, out, out_grad, axes);
  const Value powers = exp(saved.x - saved.out);
  store(allocated(context, x_grad), "multiply", {powers, saved.grad / sum(powers, axes)});
}

}  // namespace

void define_reductions(Plugin& plugin) {
  const std::string to_grad = ", bool keepdim, bool reduce_all) -> (Tensor x_grad)";
  const std::string of_input = "(Tensor x, Tensor out_grad, IntArray axis" + to_grad;
  const std::string saved = "(Tensor x, Tensor out, Tensor out_grad, ";
  const std::string of_result = saved + "IntArray axis" + to_grad;
  const std::string of_axes = "(Tensor x, int64[] axis, bool keepdim) -> (Tensor out)";
  const std::string ties = "equal sum multiply divide cast:bool";

  define<sum_grad, Floats>(plugin, "sum_grad" + of_input, "");
  define<reduce_as, Numbers>(plugin, "reduce_as(Tensor x, Tensor target) -> (Tensor out)",
                             "sum:key");
  define<reduce_as_grad, Floats>(
      plugin, "reduce_as_grad(Tensor x, Tensor target, Tensor out_grad) -> (Tensor x_grad)", "");
  define<amax, Numbers>(plugin, "amax" + of_axes, "max:key");
  define<amin, Numbers>(plugin, "amin" + of_axes, "min:key");
  for (const char* name : {"max_grad", "min_grad"})
    define<extreme_grad<IntArray>, Floats>(plugin, name + of_result, ties);
  const std::string of_listed_result = saved + "int64[] axis" + to_grad;
  for (const char* name : {"amax_grad", "amin_grad"})
    define<extreme_grad<Span<int64_t>>, Floats>(plugin, name + of_listed_result, ties);
  define<prod_grad, Floats>(plugin, "prod_grad" + of_result, "multiply divide");
  define<logsumexp, Floats>(
      plugin, "logsumexp(Tensor x, int[] axis, bool keepdim, bool reduce_all) -> (Tensor out)",
      "max isinf where add subtract exp log sum fill:key");
  define<logsumexp_grad, Floats>(plugin, "logsumexp_grad" + saved + "int[] axis" + to_grad,
                                 "subtract exp sum multiply divide");
}

}  // namespace pd::composite::paddle
