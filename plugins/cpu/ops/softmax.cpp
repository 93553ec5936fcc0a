// softmax, log_softmax and their gradients.
#include "cpu/ops/softmax.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/ops/float_rows.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/ops/rows.hpp"

namespace pd::plugins::host {
namespace {

// A NaN, or an infinite peak, reaches every result through the sum.
void double_softmax(double* out, const double* x, int64_t count, bool log) {
  const double peak = *std::max_element(x, x + count);
  const double sum = sum_terms(0, count, [&](int64_t i) {
    const double e = std::exp(x[i] - peak);
    out[i] = log ? x[i] - peak : e;
    return e;
  });
  const double log_sum = std::log(sum);
  for (int64_t i = 0; i < count; ++i) out[i] = log ? out[i] - log_sum : out[i] / sum;
}

template <bool Log>
void softmax_op(Context context, TensorRef x, int32_t axis, TensorMut out) {
  launch(context, {input(x), output(context, out, x.dtype())},
         [split = split_at(x.shape(), axis)](Buffer from, Buffer to) {
           softmax_along(to, from, split, Log);
         });
}

template <class W>
void softmax_grad_row(W* x_grad, const W* out, const W* out_grad, int64_t count, bool log) {
  if (log) {
    const double sum = sum_terms(0, count, [&](int64_t i) { return out_grad[i]; });
    for (int64_t i = 0; i < count; ++i) x_grad[i] = W(out_grad[i] - std::exp(out[i]) * sum);
  } else {
    const double sum = sum_terms(0, count, [&](int64_t i) { return double{out_grad[i]} * out[i]; });
    for (int64_t i = 0; i < count; ++i) x_grad[i] = W(out[i] * (out_grad[i] - sum));
  }
}

void softmax_grad_along(Buffer x_grad, Buffer out, Buffer out_grad, AxisSplit split, bool log) {
  visit_wide_float(out.dtype, [&](auto type) {
    using W = typename decltype(type)::type;
    for_each_row<W>(split, x_grad, out, out_grad, [&](int64_t, W* dx, const W* y, const W* dy) {
      softmax_grad_row(dx, y, dy, split.length, log);
    });
  });
}

template <bool Log>
void softmax_grad(Context context, TensorRef out, TensorRef out_grad, int32_t axis,
                  TensorMut x_grad) {
  launch(context, {input(out), input(out_grad), output(context, x_grad, out.dtype())},
         [split = split_at(out.shape(), axis)](Buffer y, Buffer dy, Buffer dx) {
           softmax_grad_along(dx, y, dy, split, Log);
         });
}

}  // namespace

void softmax_along(Buffer out, Buffer x, AxisSplit split, bool log) {
  if (x.dtype == PD_DTYPE_FLOAT64) {
    return for_each_row<double>(split, out, x, {}, [&](int64_t, double* to, auto from, auto) {
      double_softmax(to, from, split.length, log);
    });
  }
  const auto row = log ? float_rows().log_softmax : float_rows().softmax;
  for_each_row<float>(split, out, x, {},
                      [&](int64_t, float* to, auto from, auto) { row(to, from, split.length); });
}

void register_softmax(Plugin& plugin) {
  plugin.kernel<softmax_op<false>, FloatTypes>("softmax");
  plugin.kernel<softmax_op<true>, FloatTypes>("log_softmax");
  plugin.kernel<softmax_grad<false>, FloatTypes>("softmax_grad");
  plugin.kernel<softmax_grad<true>, FloatTypes>("log_softmax_grad");
}

}  // namespace pd::plugins::host
