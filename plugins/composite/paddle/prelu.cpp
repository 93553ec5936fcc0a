// A leaky ReLU whose slopes are learnt.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

// The shape in which the slopes broadcast against `x`. The mode is "all", "channel" or "element".
Dims shape_of_slopes(Shape x, std::string_view format, std::string_view mode) {
  if (mode == "all") return {};
  if (mode == "element") return {x.begin() + 1, x.end()};
  Dims dims(format == "NCHW" ? x.size() - 1 : 1, 1);
  dims[0] = x[x.size() - dims.size()];
  return dims;
}

void prelu(Context context, TensorRef x, TensorRef alpha, std::string_view format,
           std::string_view mode, TensorMut out) {
  const Value input = widened(x);
  const Value slopes =
      Value(alpha).to(input.dtype()).reshape(shape_of_slopes(x.shape(), format, mode));
  store(allocated(context, out), where(input > 0, input, input * slopes));
}

void prelu_grad(Context context, TensorRef x, TensorRef alpha, TensorRef out_grad,
                std::string_view format, std::string_view mode, MaybeOut x_grad,
                MaybeOut alpha_grad) {
  const Dims shape = shape_of_slopes(x.shape(), format, mode);
  const Value input = widened(x), grads = widened(out_grad), is_positive = input > 0;
  if (x_grad) {
    const Value slopes = Value(alpha).to(input.dtype()).reshape(shape);
    store(allocated(context, x_grad), where(is_positive, grads, grads * slopes));
  }
  if (alpha_grad)
    store(allocated(context, alpha_grad), sum_to(where(is_positive, 0, grads * input), shape));
}

}  // namespace

void define_prelu(Plugin& plugin) {
  define<prelu, Floats>(plugin,
                        "prelu(Tensor x, Tensor alpha, str data_format, str mode) -> (Tensor out)",
                        "less_than multiply where");
  define<prelu_grad, Floats>(plugin,
                             "prelu_grad(Tensor x, Tensor alpha, Tensor out_grad, str data_format, "
                             "str mode) -> (Tensor? x_grad, Tensor? alpha_grad)",
                             "less_than multiply where sum");
}

}  // namespace pd::composite::paddle
