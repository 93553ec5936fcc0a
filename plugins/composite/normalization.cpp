// Layer, batch, group and weight norm, and their gradients.
#include <numeric>

#include "composite/definitions.hpp"
#include "composite/dims.hpp"
#include "composite/windows.hpp"

namespace pd::composite {
namespace {

Value inverse_deviation(const Value& variance, double epsilon) {
  return 1 / sqrt(variance + epsilon);
}

// The variance is that of the centred values, so a large mean does not cancel its digits.
struct Moments {
  Moments(const Value& x, Shape axes)
      : mean(mean_over(x, axes)), centred(x - mean), variance(mean_over(centred * centred, axes)) {}
  Value mean, centred, variance;
};

// Writes `unit * scale + bias`, where `scale` and `bias` may be absent.
void store_affine(const Value& out, const Value& unit, const Value& scale, const Value& bias) {
  if (bias) return store(out, "add", {scale ? unit * scale : unit, bias});
  scale ? store(out, "multiply", {unit, scale}) : store(out, unit);
}

// A vector, widened, in a shape that broadcasts against x. An absent one stays absent.
Value widened_as(const Value& vector, Shape shape) { return widened(vector).reshape(shape); }

// The gradient of x, where `unit` is x standardised over the axes, and `pull` is its gradient.
Value unit_gradient(const Value& unit, const Value& inverse, const Value& pull, Shape axes) {
  return (pull - mean_over(pull, axes) - unit * mean_over(pull * unit, axes)) * inverse;
}

void store_parameter_gradients(const Value& unit, const Value& grad, Shape shape,
                               const Value& scale_grad, const Value& bias_grad) {
  if (scale_grad) store(scale_grad, sum_to(grad * unit, shape));
  if (bias_grad) store(bias_grad, sum_to(grad, shape));
}

void layer_norm(Context context, TensorRef x, MaybeIn scale, MaybeIn bias, float epsilon,
                int32_t axis, TensorMut out, MaybeOut mean, MaybeOut variance) {
  const Moments moments(wide_rows(x, axis), {1});
  const Value unit = moments.centred / sqrt(moments.variance + epsilon);
  const Shape row(x.shape().data() + axis_index(axis, x.rank()),
                  x.rank() - axis_index(axis, x.rank()));
  store_affine(allocated(context, out), unit.reshape(x.shape()), widened_as(scale, row),
               widened_as(bias, row));
  store(allocated(context, mean), moments.mean);
  store(allocated(context, variance), moments.variance);
}

void layer_norm_grad(Context context, TensorRef x, MaybeIn scale, MaybeIn, TensorRef mean,
                     TensorRef variance, TensorRef out_grad, float epsilon, int32_t axis,
                     MaybeOut x_grad, MaybeOut scale_grad, MaybeOut bias_grad) {
  const Value rows = wide_rows(x, axis), grad = wide_rows(out_grad, axis);
  const Dims per_row{rows.dim(0), 1}, row{rows.dim(1)};
  const Value inverse = inverse_deviation(widened_as(variance, per_row), epsilon);
  const Value unit = (rows - widened_as(mean, per_row)) * inverse;
  store_parameter_gradients(unit, grad, row, allocated(context, scale_grad),
                            allocated(context, bias_grad));
  if (!x_grad) return;
  const Value pull = scale ? grad * widened_as(scale, row) : grad;
  store(allocated(context, x_grad), unit_gradient(unit, inverse, pull, {1}));
}

// One axis of x, such as the channels, and all the others.
struct AlongAxis {
  AlongAxis(const Value& x, int64_t axis) : shape(x.rank(), 1), others(x.rank()) {
    const size_t index = axis_index(axis, x.rank());
    shape[index] = x.shape()[index];
    std::iota(others.begin(), others.end(), 0);
    others.erase(others.begin() + static_cast<ptrdiff_t>(index));
  }
  AlongAxis(const Value& x, std::string_view data_format)
      : AlongAxis(x, data_format == "NHWC" ? -1 : 1) {}

  Value operator()(const Value& vector) const { return widened_as(vector, shape); }

  Dims shape;  // of a vector along the axis
  Dims others;
};

Value mixed(const Value& old, double kept, const Value& batch, double gained) {
  return widened(old) * kept + batch.reshape(old.shape()) * gained;
}

void batch_norm(Context context, TensorRef x, TensorRef mean, TensorRef variance, MaybeIn scale,
                MaybeIn bias, bool is_test, float momentum, float epsilon,
                std::string_view data_format, bool use_global_stats, bool trainable_statistics,
                TensorMut out, MaybeOut mean_out, MaybeOut variance_out, MaybeOut saved_mean,
                MaybeOut saved_variance, MaybeOut) {
  const AlongAxis channels(x, data_format);
  const bool is_global = (is_test && !trainable_statistics) || use_global_stats;
  const auto finish = [&](const Value& centred, const Value& used_mean,
                          const Value& used_variance) {
    const Value inverse = inverse_deviation(used_variance, epsilon);
    store_affine(allocated(context, out), centred, scale ? inverse * channels(scale) : inverse,
                 channels(bias));
    store(allocated(context, saved_mean), used_mean);
    store(allocated(context, saved_variance), inverse);
    const auto update = [&](const MaybeOut& to, const Value& old, const Value& batch) {
      if (to)
        store(allocated(context, to),
              is_global ? old : mixed(old, momentum, batch, 1.0 - momentum));
    };
    update(mean_out, mean, used_mean);
    update(variance_out, variance, used_variance);
  };
  if (is_global) return finish(widened(x) - channels(mean), mean, channels(variance));
  const Moments moments(widened(x), channels.others);
  finish(moments.centred, moments.mean, moments.variance);
}

void batch_norm_grad(Context context, TensorRef x, MaybeIn scale, MaybeIn, MaybeIn mean_out,
                     MaybeIn variance_out, TensorRef saved_mean, TensorRef saved_variance, MaybeIn,
                     TensorRef out_grad, float, float epsilon, std::string_view data_format,
                     bool is_test, bool use_global_stats, bool, MaybeOut x_grad,
                     MaybeOut scale_grad, MaybeOut bias_grad) {
  const AlongAxis channels(x, data_format);
  const bool is_global = is_test || use_global_stats;
  const Value inverse =
      is_global ? inverse_deviation(channels(variance_out), epsilon) : channels(saved_variance);
  const Value unit =
      (widened(x) - (is_global ? channels(mean_out) : channels(saved_mean))) * inverse;
  const Value grad = widened(out_grad);
  // These two sums are also what the gradient of x needs.
  const Value slopes = sum(grad * unit, channels.others), shifts = sum(grad, channels.others);
  store(allocated(context, scale_grad), slopes);
  store(allocated(context, bias_grad), shifts);
  const Value result = allocated(context, x_grad);
  if (!result || result.size() == 0) return;
  const int64_t count = x.size() / slopes.size();
  const Value pull = is_global ? grad : grad - shifts / count - unit * (slopes / count);
  store(result, "multiply", {pull, scale ? inverse * channels(scale) : inverse});
}

// batch_norm's running variance is the biased one. With no momentum, it is the batch's own.
void batch_norm_training(Context context, TensorRef x, MaybeIn mean, MaybeIn variance,
                         MaybeIn scale, MaybeIn bias, double momentum, float epsilon,
                         std::string_view data_format, TensorMut y, MaybeOut mean_out,
                         MaybeOut variance_out, MaybeOut saved_mean, MaybeOut saved_variance) {
  const Value result = allocated(context, y);
  const int64_t channels = channels_first(result, data_format).dim(1);
  const auto vector = [&] { return empty(result.place(), wide(x.dtype()), {channels}); };
  const Value zeros = full(result.place(), wide(x.dtype()), {channels}, 0);
  const Value batch_mean = saved_mean ? allocated(context, saved_mean) : vector();
  const Value batch_variance = vector();
  call_into("batch_norm", {x, zeros, zeros, widened(scale), widened(bias)},
            {{"momentum", 0.0},
             {"epsilon", epsilon},
             {"data_format", data_format == "NHWC" ? "NHWC" : "NCHW"}},
            {result, vector(), batch_variance, batch_mean,
             saved_variance ? allocated(context, saved_variance) : vector()});
  const double count = static_cast<double>(x.size()) / static_cast<double>(channels);
  if (mean_out)
    store(allocated(context, mean_out), mixed(mean, 1 - momentum, batch_mean, momentum));
  if (variance_out) {
    store(allocated(context, variance_out),
          mixed(variance, 1 - momentum, batch_variance, momentum * count / (count - 1)));
  }
}

// x as a matrix with a row for each group of each sample.
Value as_groups(const Value& x, int64_t groups) {
  return widened(x).reshape({x.dim(0) * groups, plugins::split_at(x.shape(), 0).inner / groups});
}

void group_norm(Context context, TensorRef x, MaybeIn scale, MaybeIn bias, double epsilon,
                int32_t groups, std::string_view data_format, TensorMut y, MaybeOut mean,
                MaybeOut variance) {
  const Value images = channels_first(x, data_format), rows = as_groups(images, groups);
  std::vector<Value> results;
  if (rows.dtype() == PD_DTYPE_FLOAT64) {  // layer_norm would round epsilon to float32
    const Moments moments(rows, {1});
    results = {moments.centred / sqrt(moments.variance + epsilon), moments.mean, moments.variance};
  } else {
    results = call_many(3, "layer_norm", {rows, {}, {}}, {{"epsilon", epsilon}});
  }
  const AlongAxis channels(images, 1);
  store_affine(channels_first(allocated(context, y), data_format),
               results[0].reshape(images.shape()), channels(scale), channels(bias));
  store(allocated(context, mean), results[1]);
  store(allocated(context, variance), results[2]);
}

void group_norm_backward(Context context, TensorRef x, MaybeIn scale, MaybeIn, TensorRef mean,
                         TensorRef variance, TensorRef y_grad, double epsilon, int32_t groups,
                         std::string_view data_format, MaybeOut x_grad, MaybeOut scale_grad,
                         MaybeOut bias_grad) {
  const Value images = channels_first(x, data_format), rows = as_groups(images, groups);
  const Value grad = widened(channels_first(y_grad, data_format));
  const AlongAxis channels(images, 1);
  const Dims per_row{rows.dim(0), 1};
  const Value means = widened_as(mean, per_row), spreads = widened_as(variance, per_row) + epsilon;
  const Value unit =
      scale_grad ? ((rows - means) / sqrt(spreads)).reshape(images.shape()) : Value();
  store_parameter_gradients(unit, grad, channels.shape, allocated(context, scale_grad),
                            allocated(context, bias_grad));
  if (!x_grad) return;
  const Value pull = as_groups(scale ? grad * channels(scale) : grad, groups);
  store(channels_first(allocated(context, x_grad), data_format),
        call("layer_norm_grad", {rows, {}, {}, means, spreads, pull}, {{"epsilon", 0.0}}));
}

void weight_norm(Context context, TensorRef x, TensorRef scale, int32_t axis, TensorMut out,
                 MaybeOut norm) {
  const AlongAxis slices(x, axis);
  const Value values = widened(x), norms = sqrt(sum_to(values * values, slices.shape));
  store(allocated(context, out), "multiply", {values, slices(scale) / norms});
  store(allocated(context, norm), norms);
}

void weight_norm_grad(Context context, TensorRef x, TensorRef scale, TensorRef norm,
                      TensorRef out_grad, int32_t axis, MaybeOut x_grad, MaybeOut scale_grad) {
  const AlongAxis slices(x, axis);
  const Value values = widened(x), grad = widened(out_grad), norms = slices(norm);
  const Value along = sum_to(grad * values, slices.shape) / norms;
  store(allocated(context, scale_grad), along);
  if (!x_grad) return;
  store(allocated(context, x_grad), "multiply",
        {grad - values * (along / norms), slices(scale) / norms});
}

}  // namespace

void define_normalization(Plugin& plugin) {
  const std::string needs = "add subtract multiply divide sqrt sum mean";
  define<layer_norm>(plugin, "layer_norm", needs);
  define<layer_norm_grad>(plugin, "layer_norm_grad", needs);
  define<batch_norm>(plugin, "batch_norm", needs);
  define<batch_norm_grad>(plugin, "batch_norm_grad", needs);
  define<batch_norm_training>(plugin, "batch_norm_training", "batch_norm:key add multiply");
  define<group_norm>(plugin, "group_norm", needs + " layer_norm");
  define<group_norm_backward>(plugin, "group_norm_backward", needs + " layer_norm_grad");
  define<weight_norm>(plugin, "weight_norm", "multiply divide sqrt sum");
  define<weight_norm_grad>(plugin, "weight_norm_grad", "subtract multiply divide sum");
}

}  // namespace pd::composite
