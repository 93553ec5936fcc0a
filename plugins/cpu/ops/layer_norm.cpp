// layer_norm and its gradient.
#include "cpu/ops/layer_norm.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/ops/rows.hpp"

namespace pd::plugins::host {
namespace {

// What is applied to each row, and where its statistics go. Any of the pointers may be null.
template <class W>
struct LayerRows {
  int64_t length;
  double epsilon;
  const W* scale;
  const W* bias;
  W* means;
  W* variances;

  void record(int64_t row, const Moments& moments) const {
    if (means != nullptr) means[row] = W(moments.pivot + moments.excess);
    if (variances != nullptr) variances[row] = W(moments.variance);
  }
};

template <class W>
Moments moments_in_double(const W* x, int64_t length) {
  const auto mean_of = [&](const auto& term) {
    return sum_terms(0, length, term) / static_cast<double>(length);
  };
  const double pivot = mean_of([&](int64_t i) { return x[i]; });
  const double excess = std::isinf(pivot) ? 0 : mean_of([&](int64_t i) { return x[i] - pivot; });
  const auto centred = [&](int64_t i) { return x[i] - pivot - excess; };
  return {pivot, excess, mean_of([&](int64_t i) { return centred(i) * centred(i); })};
}

template <class W>
Moments normalise_in_double(W* out, const W* x, const LayerRows<W>& layer) {
  const Moments moments = moments_in_double(x, layer.length);
  const double factor = 1 / std::sqrt(moments.variance + layer.epsilon);
  for (int64_t i = 0; i < layer.length; ++i) {
    out[i] =
        W((x[i] - moments.pivot - moments.excess) * factor * (layer.scale ? layer.scale[i] : 1) +
          (layer.bias ? layer.bias[i] : 0));
  }
  return moments;
}

void normalise_rows(int64_t first, int64_t rows, double* out, const double* x,
                    const LayerRows<double>& layer) {
  for (int64_t r = 0, at = 0; r < rows; ++r, at += layer.length) {
    layer.record(first + r, normalise_in_double(out + at, x + at, layer));
  }
}

// Improves the moments that were measured from 0.
Moments refined(const FloatRows& simd, const float* x, int64_t length, Moments moments) {
  // A mean that is large beside the spread cancels the variance's digits, so measure again from it.
  // The first measure of it may itself be off by more than the spread.
  for (int tries = 0; tries < 2 && moments.excess * moments.excess > moments.variance; ++tries) {
    moments = simd.moments(x, length, static_cast<float>(moments.pivot + moments.excess));
  }
  return moments;
}

// Each row is measured while the second above it is written, so nothing waits for a square root.
void normalise_rows(int64_t first, int64_t rows, float* out, const float* x,
                    const LayerRows<float>& layer) {
  const FloatRows& simd = float_rows();
  const int64_t length = layer.length;
  Moments ahead[2] = {};
  for (int64_t r = 0; r < 2 && r < rows; ++r) ahead[r] = simd.moments(x + r * length, length, 0);
  for (int64_t r = 0; r < rows; ++r, out += length, x += length) {
    Moments moments = refined(simd, x, length, ahead[r % 2]);
    const double spread = moments.variance + layer.epsilon;
    const double factor = 1 / std::sqrt(spread);
    const float* later = r + 2 < rows ? x + 2 * length : x;
    if (suits_float(spread)) {
      ahead[r % 2] = simd.normalise(
          out, x, length, static_cast<float>(moments.pivot), static_cast<float>(factor),
          static_cast<float>(-moments.excess * factor), layer.scale, layer.bias, later);
    } else {
      moments = normalise_in_double(out, x, layer);
      ahead[r % 2] = simd.moments(later, length, 0);
    }
    layer.record(first + r, moments);
  }
}

AxisSplit layer_split(TensorRef x, int32_t begin_norm_axis) {
  return split_dims(x.shape(), axis_index(begin_norm_axis, x.rank()), x.rank());
}

void layer_norm(Context context, TensorRef x, std::optional<TensorRef> scale,
                std::optional<TensorRef> bias, float epsilon, int32_t begin_norm_axis,
                TensorMut out, std::optional<TensorMut> mean, std::optional<TensorMut> variance) {
  const AxisSplit split = layer_split(x, begin_norm_axis);
  const auto job = [=](Buffer from, Buffer scales, Buffer biases, Buffer to, Buffer means,
                       Buffer variances) {
    visit_wide_float(from.dtype, [&](auto type) {
      using W = typename decltype(type)::type;
      const ReadAs<W> wide_scales(scales);
      const ReadAs<W> wide_biases(biases);
      const LayerRows<W> layer{split.length,       epsilon,       wide_scales.data(),
                               wide_biases.data(), means.as<W>(), variances.as<W>()};
      const auto batch = [&](int64_t first, int64_t rows, W* result, const W* values, const W*) {
        normalise_rows(first, rows, result, values, layer);
      };
      for_each_batch<W>(split, to, from, {}, batch);
    });
  };
  launch(context,
         {input(x), input(scale), input(bias), output(context, out, x.dtype()),
          output(context, mean, wide(x.dtype())), output(context, variance, wide(x.dtype()))},
         job);
}

template <class W>
struct LayerGradient {
  AxisSplit split;
  double epsilon;
  ReadAs<W> x, scale, mean, variance, out_grad;

  double factor(int64_t row) const { return 1 / std::sqrt(variance[row] + epsilon); }

  void write_x_grad(Buffer x_grad) const {
    const WriteAs<W> result(x_grad);
    const int64_t length = split.length;
    parallel_items(split.outer, 32 * length, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) write_row(row, result.data() + row * length);
    });
    result.finish();
  }

  void write_row(int64_t row, W* result) const {
    const int64_t first = row * split.length;
    const double centre = mean[row];
    const double stretch = factor(row);
    const auto unit = [&](int64_t i) { return (x[first + i] - centre) * stretch; };
    const auto pull = [&](int64_t i) {
      return double{out_grad[first + i]} * (scale.data() ? scale[i] : 1);
    };
    const auto count = static_cast<double>(split.length);
    const double shift = sum_terms(0, split.length, pull) / count;
    const double tilt =
        sum_terms(0, split.length, [&](int64_t i) { return pull(i) * unit(i); }) / count;
    for (int64_t i = 0; i < split.length; ++i) {
      result[i] = W(stretch * (pull(i) - shift - unit(i) * tilt));
    }
  }

  // Each thread sums its own columns over all the rows.
  void write_parameter_grads(Buffer scale_grad, Buffer bias_grad) const {
    constexpr int64_t width = 256;
    const int64_t strips = pieces_of(split.length, width);
    parallel_items(strips, 16 * width * split.outer, [&](int64_t begin, int64_t end) {
      for (int64_t col = begin * width; col < end * width; col += width) {
        const int64_t cols = std::min(width, split.length - col);
        double scale_sums[width] = {};
        double bias_sums[width] = {};
        for (int64_t row = 0; row < split.outer; ++row) {
          const int64_t first = row * split.length + col;
          const double centre = mean[row];
          const double stretch = factor(row);
          for (int64_t i = 0; i < cols; ++i) {
            scale_sums[i] += out_grad[first + i] * (x[first + i] - centre) * stretch;
            bias_sums[i] += out_grad[first + i];
          }
        }
        if (scale_grad) write_block(scale_grad.part(col, cols), scale_sums);
        if (bias_grad) write_block(bias_grad.part(col, cols), bias_sums);
      }
    });
  }
};

void layer_norm_grad(Context context, TensorRef x, std::optional<TensorRef> scale,
                     std::optional<TensorRef> bias, TensorRef mean, TensorRef variance,
                     TensorRef out_grad, float epsilon, int32_t begin_norm_axis,
                     std::optional<TensorMut> x_grad, std::optional<TensorMut> scale_grad,
                     std::optional<TensorMut> bias_grad) {
  const AxisSplit split = layer_split(x, begin_norm_axis);
  const auto job = [=](Buffer values, Buffer scales, Buffer means, Buffer variances, Buffer dy,
                       Buffer dx, Buffer dscale, Buffer dbias) {
    visit_wide_float(values.dtype, [&](auto type) {
      using W = typename decltype(type)::type;
      using In = ReadAs<W>;
      const LayerGradient<W> gradient{split,     epsilon,       In(values), In(scales),
                                      In(means), In(variances), In(dy)};
      // In this order, because Paddle may give x_grad the memory of out_grad.
      if (dscale || dbias) gradient.write_parameter_grads(dscale, dbias);
      if (dx && !split.empty()) gradient.write_x_grad(dx);
    });
  };
  launch(context,
         {input(x), input(scale), input(mean), input(variance), input(out_grad),
          output(context, x_grad, x.dtype()),
          scale ? output(context, scale_grad, scale->dtype()) : Argument{},
          bias ? output(context, bias_grad, bias->dtype()) : Argument{}},
         job);
}

}  // namespace

Moments measure_row(const float* x, int64_t length, double epsilon) {
  const FloatRows& simd = float_rows();
  const Moments moments = refined(simd, x, length, simd.moments(x, length, 0));
  return suits_float(moments.variance + epsilon) ? moments : moments_in_double(x, length);
}

Moments measure_row(const double* x, int64_t length, double) {
  return moments_in_double(x, length);
}

void register_layer_norm(Plugin& plugin) {
  plugin.kernel<layer_norm, FloatTypes>("layer_norm", first_output_has_key(3));
  plugin.kernel<layer_norm_grad, FloatTypes>("layer_norm_grad", first_output_has_key(3));
}

}  // namespace pd::plugins::host
