// Padding, and the gradient of the built-in `roll`.
#include "composite/paddle/moving.hpp"

namespace pd::composite::paddle {
namespace {

void store_padded(Context context, TensorRef x, Shape paddings, std::string_view mode, Number value,
                  TensorMut out) {
  require(paddings.size() == 2 * x.rank(), "each dim needs two paddings");
  Dims shape = x.shape().to_vector();
  for (size_t d = 0; d < x.rank(); ++d) shape[d] += paddings[2 * d] + paddings[2 * d + 1];
  store(allocated_as(context, out, shape), "pad_nd", {x},
        {{"paddings", paddings}, {"mode", std::string(mode).c_str()}, value.named("value")});
}

void pad(Context context, TensorRef x, Span<int32_t> paddings, Scalar pad_value, TensorMut out) {
  store_padded(context, x, Dims(paddings.begin(), paddings.end()), "constant", pad_value, out);
}

void pad_grad(Context context, TensorRef out_grad, Span<int32_t> paddings, Scalar,
              TensorMut x_grad) {
  Dims negated;
  for (const int32_t padding : paddings) negated.push_back(-int64_t{padding});
  store_padded(context, out_grad, negated, "constant", 0, x_grad);
}

// Paddle gives the paddings of the width, the height and the depth, in that order.
Dims paddings_of_all_dims(Shape spatial, std::string_view data_format) {
  require(spatial.size() == 6, "expected 6 paddings, but got ", spatial.size());
  Dims all(10);
  const size_t width = data_format == "NCDHW" ? 4 : 3;
  for (size_t i = 0; i < 6; ++i) all[2 * (width - i / 2) + i % 2] = spatial[i];
  return all;
}

void pad3d(Context context, TensorRef x, IntArray paddings, std::string_view mode, double pad_value,
           std::string_view data_format, TensorMut out) {
  store_padded(context, x, paddings_of_all_dims(paddings, data_format), mode, pad_value, out);
}

void pad3d_grad(Context context, TensorRef x, TensorRef out_grad, IntArray paddings,
                std::string_view mode, double, std::string_view data_format, TensorMut x_grad) {
  const Value result = allocated(context, x_grad);
  const Dims all = paddings_of_all_dims(paddings, data_format);
  store(result, "pad_nd_grad", {x, out_grad},
        {{"paddings", Shape(all)}, {"mode", std::string(mode).c_str()}});
}

void roll_grad(Context context, TensorRef, TensorRef out_grad, IntArray shifts, Span<int64_t> axis,
               TensorMut x_grad) {
  Dims back;
  for (const int64_t shift : shifts) back.push_back(-shift);
  store(allocated(context, x_grad), "roll", {out_grad}, {{"shifts", Shape(back)}, {"axis", axis}});
}

}  // namespace

void define_borders(Plugin& plugin) {
  define<pad, NumbersAndBool>(
      plugin, "pad(Tensor x, int[] paddings, Scalar pad_value) -> (Tensor out)", "pad_nd:key");
  define<pad_grad, Numbers>(
      plugin, "pad_grad(Tensor out_grad, int[] paddings, Scalar pad_value) -> (Tensor x_grad)",
      "pad_nd:key");
  const std::string sides = "IntArray paddings, str mode, double pad_value, str data_format) -> ";
  define<pad3d, NumbersAndBool>(plugin, "pad3d(Tensor x, " + sides + "(Tensor out)", "pad_nd:key");
  define<pad3d_grad, Floats>(plugin,
                             "pad3d_grad(Tensor x, Tensor out_grad, " + sides + "(Tensor x_grad)",
                             "pad_nd_grad:key");
  define<roll_grad, Copyable>(
      plugin,
      "roll_grad(Tensor x, Tensor out_grad, IntArray shifts, int64[] axis) -> (Tensor x_grad)",
      "roll:key");
}

}  // namespace pd::composite::paddle
