// sum, mean, max and min, and the gradients that reduce or undo a reduction.
#include <memory>

#include "common/tensor_loop.hpp"
#include "cpu/engine.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/ops/reduce.hpp"

namespace pd::plugins::host {
namespace {

void launch_reduction(Context context, Reducer reducer, TensorRef x, uint64_t mask, TensorMut out,
                      DataType dtype) {
  const auto job = [reducer, reduction = Reduction(x.shape(), mask)](Buffer from, Buffer to) {
    // A dtype narrower than its accumulator may round or saturate each term. And under Paddle, the
    // result may be in the memory of the terms.
    std::unique_ptr<char[]> memory;
    const bool narrows = to.dtype != from.dtype && to.dtype != accumulator_for(to.dtype);
    if (narrows || (to.data == from.data && to.size != from.size)) {
      memory.reset(new char[from.size * size_of(to.dtype)]);
      const Buffer converted{memory.get(), to.dtype, from.size};
      convert_elements(converted, from);
      from = converted;
    }
    reduce_over(reducer, to, from, reduction);
  };
  launch(context, {input(x), output(context, out, dtype)}, job);
}

void sum_op(Context context, TensorRef x, IntArray axes, DataType dtype, bool, TensorMut out) {
  if (dtype == PD_DTYPE_UNDEFINED) {
    dtype = x.dtype() == PD_DTYPE_BOOL || x.dtype() == PD_DTYPE_INT32 ? PD_DTYPE_INT64 : x.dtype();
  }
  launch_reduction(context, Reducer::sum, x, axis_mask(axes, x.rank()), out, dtype);
}

template <Reducer Kind>
void reduce_op(Context context, TensorRef x, IntArray axes, bool, TensorMut out) {
  launch_reduction(context, Kind, x, axis_mask(axes, x.rank()), out, x.dtype());
}

// Sums `out_grad` over the dims along which an operand of `shape` was broadcast.
void sum_to_shape(Context context, TensorRef out_grad, Shape shape, int32_t axis, TensorMut grad) {
  const size_t missing = out_grad.rank() - shape.size();
  const size_t first = axis < 0 ? missing : std::min<size_t>(axis, missing);
  uint64_t mask = 0;
  for (size_t d = 0; d < out_grad.rank(); ++d) {
    if (d < first || d >= first + shape.size() || shape[d - first] == 1) mask |= uint64_t{1} << d;
  }
  launch_reduction(context, Reducer::sum, out_grad, mask, grad, out_grad.dtype());
}

void add_grad(Context context, TensorRef x, TensorRef y, TensorRef out_grad, int32_t axis,
              std::optional<TensorMut> x_grad, std::optional<TensorMut> y_grad) {
  // Paddle may give x_grad the memory of out_grad, so y_grad comes first.
  if (y_grad) sum_to_shape(context, out_grad, y.shape(), axis, *y_grad);
  if (x_grad) sum_to_shape(context, out_grad, x.shape(), axis, *x_grad);
}

void mean_grad(Context context, TensorRef x, TensorRef out_grad, IntArray axes, bool,
               bool reduce_all, TensorMut x_grad) {
  const Argument result = output(context, x_grad, out_grad.dtype());
  if (x.size() == 0) return;
  const uint64_t mask = axis_mask(reduce_all ? Shape() : Shape(axes), x.rank());
  Loop<2> spread;
  spread.operands[0] = spread.operands[1] = {};
  set_dense_dims(spread, x.shape());
  int64_t stride = 1;
  for (int d = spread.rank - 1; d >= 0; --d) {
    const bool reduced = (mask >> d & 1U) != 0;
    spread.strides[1][d] = reduced ? 0 : stride;
    if (!reduced) stride *= spread.dims[d];
  }
  simplify(spread);
  launch(context, {input(out_grad), result}, [spread](Buffer from, Buffer to) {
    const int64_t count = to.size / from.size;
    const std::unique_ptr<double[]> shares(new double[from.size]);
    const double* totals = read_block(from, shares.get());
    for (int64_t i = 0; i < from.size; ++i) shares[i] = totals[i] / static_cast<double>(count);
    Loop<2> loop = spread;
    loop.operands[0] = {to.data, to.dtype};
    loop.operands[1] = {shares.get(), PD_DTYPE_FLOAT64};
    copy(loop);
  });
}

void mean_all(Context context, TensorRef x, TensorMut out) {
  reduce_op<Reducer::mean>(context, x, IntArray(Shape()), false, out);
}

void mean_all_grad(Context context, TensorRef x, TensorRef out_grad, TensorMut x_grad) {
  mean_grad(context, x, out_grad, IntArray(Shape()), false, true, x_grad);
}

}  // namespace

void register_reductions(Plugin& plugin) {
  plugin.kernel<sum_op, RealTypes, bool>("sum", KernelOptions().output(0, PD_DTYPE_UNDEFINED));
  plugin.kernel<reduce_op<Reducer::mean>, FloatTypes>("mean");
  plugin.kernel<reduce_op<Reducer::max>, RealTypes, bool>("max");
  plugin.kernel<reduce_op<Reducer::min>, RealTypes, bool>("min");
  plugin.kernel<add_grad, FloatTypes, int32_t, int64_t>("add_grad");
  plugin.kernel<mean_grad, FloatTypes>("mean_grad");
  plugin.kernel<mean_all, FloatTypes>("mean_all");
  plugin.kernel<mean_all_grad, FloatTypes>("mean_all_grad");
}

}  // namespace pd::plugins::host
