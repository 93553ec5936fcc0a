// The ops on a tensor's shape. In eager mode Paddle makes views for most of them.
#include "composite/paddle/moving.hpp"

namespace pd::composite::paddle {
namespace {

// In place, the input may have been given the output's shape already. So the reshapes use the shape
// that Paddle has inferred, if there is one.
void squeeze(Context context, TensorRef x, IntArray axes, TensorMut out) {
  if (lacks_shape(out)) {
    uint64_t chosen = axes.empty() ? ~uint64_t{0} : 0;
    for (const int64_t axis : axes) chosen |= uint64_t{1} << checked_axis(axis, x.rank());
    Dims dims;
    for (size_t d = 0; d < x.rank(); ++d) {
      if (x.shape()[d] != 1 || (chosen >> d & 1U) == 0) dims.push_back(x.shape()[d]);
    }
    out.set_shape(dims);
  }
  updated(context, x, out);
}

void unsqueeze(Context context, TensorRef x, IntArray axes, TensorMut out) {
  if (lacks_shape(out)) {
    Dims dims = x.shape().to_vector();
    for (const int64_t axis : axes)
      dims.insert(dims.begin() + static_cast<ptrdiff_t>(checked_axis(axis, dims.size() + 1)), 1);
    out.set_shape(dims);
  }
  updated(context, x, out);
}

void flatten(Context context, TensorRef x, int32_t, int32_t, TensorMut out) {
  updated(context, x, out);
}

void reshaped_grad(Context context, TensorRef, TensorRef out_grad, TensorMut x_grad) {
  updated(context, out_grad, x_grad);
}

void squeeze_grad(Context context, TensorRef, TensorRef out_grad, IntArray, TensorMut x_grad) {
  updated(context, out_grad, x_grad);
}

void transpose_grad(Context context, TensorRef out_grad, Span<int32_t> perm, TensorMut x_grad) {
  store(allocated(context, x_grad).permute(Dims(perm.begin(), perm.end())), out_grad);
}

void is_empty(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), x.size() == 0);
}

}  // namespace

void define_shapes(Plugin& plugin) {
  const uint32_t in_place = PD_OP_UPDATES_IN_PLACE;
  define<squeeze, Copyable>(plugin, "squeeze(Tensor x, IntArray axes) -> (Tensor out)", "",
                            in_place);
  define<squeeze_grad, Copyable>(
      plugin, "squeeze_grad(Tensor x, Tensor out_grad, IntArray axes) -> (Tensor x_grad)", "");
  define<unsqueeze, Copyable>(plugin, "unsqueeze(Tensor x, IntArray axes) -> (Tensor out)", "",
                              in_place);
  define<reshaped_grad, Copyable>(
      plugin, "unsqueeze_grad(Tensor x, Tensor out_grad) -> (Tensor x_grad)", "");
  // Paddle has its own for the other dtypes.
  define<flatten, bfloat16, bool>(
      plugin, "flatten(Tensor x, int start_axis, int stop_axis) -> (Tensor out)", "", in_place);
  define<reshaped_grad, bfloat16>(plugin,
                                  "flatten_grad(Tensor x, Tensor out_grad) -> (Tensor x_grad)", "");
  define<is_empty, NumbersAndBool>(plugin, "is_empty(Tensor x) -> (Tensor out)", "fill:bool");
  define<transpose_grad, Copyable>(
      plugin, "transpose_grad(Tensor out_grad, int[] perm) -> (Tensor x_grad)", "");
}

}  // namespace pd::composite::paddle
