// batch_norm and its gradient. Sums over a channel are float64.
#include <cmath>
#include <vector>

#include "common/axes.hpp"
#include "cpu/ops/image.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"

namespace pd::plugins::host {
namespace {

using PerChannel = std::vector<double>;

// A tensor as [outer, channels, inner].
struct ChannelSplit : AxisSplit {
  ChannelSplit(Shape shape, std::string_view data_format)
      : AxisSplit(split_at(shape, is_channels_last(data_format) ? -1 : 1)), channels(length) {
    if (empty()) outer = inner = 0;
  }
  double per_channel() const { return static_cast<double>(outer * inner); }

  // For each channel, the sum of term(index, channel) over its elements.
  template <class Term>
  PerChannel sum(Term term) const {
    PerChannel sums(channels);
    parallel_items(channels, 8 * outer * inner, [&](int64_t begin, int64_t end) {
      for (int64_t o = 0; o < outer; ++o) {
        if (inner == 1) {
          for (int64_t c = begin; c < end; ++c) sums[c] += term(o * channels + c, c);
        } else {
          for (int64_t c = begin; c < end; ++c) sums[c] += sum_run(term, o * channels + c, c);
        }
      }
    });
    return sums;
  }

  // out[index] = value(channel)(index), where `out` may be exactly an input.
  template <class T, class Value>
  void map(T* out, Value value) const {
    const int64_t width = inner == 1 ? channels : inner;
    const int64_t rows = inner == 1 ? outer : outer * channels;
    parallel_items(rows, 2 * sizeof(T) * width, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const int64_t first = row * width;
        if (inner == 1) {
          for (int64_t c = 0; c < width; ++c) out[first + c] = value(c)(first + c);
        } else {
          const auto of_channel = value(row % channels);
          for (int64_t i = first; i < first + width; ++i) out[i] = of_channel(i);
        }
      }
    });
  }

  int64_t channels;

 private:
  // Several partial sums, so that the additions do not wait for each other.
  template <class Term>
  double sum_run(Term term, int64_t run, int64_t channel) const {
    constexpr int ways = 8;
    double partial[ways] = {};
    int64_t i = run * inner;
    const int64_t end = i + inner;
    for (; i + ways <= end; i += ways) {
      for (int way = 0; way < ways; ++way) partial[way] += term(i + way, channel);
    }
    double total = 0;
    for (; i < end; ++i) total += term(i, channel);
    for (const double part : partial) total += part;
    return total;
  }
};

// `absent` stands for each value of a tensor that was left out.
PerChannel read_channels(Buffer from, int64_t channels, double absent = 0) {
  PerChannel values(channels, absent);
  if (!from) return values;
  require(from.size == channels, "x has ", channels,
          " channels, but a tensor of one value for each has ", from.size);
  convert_elements(buffer_of(values.data(), channels), from);
  return values;
}

void write_channels(Buffer to, const PerChannel& values) {
  if (to) convert_elements(to, buffer_of(values.data(), to.size));
}

// Paddle leaves some of these outputs without a shape.
Argument channel_output(Context context, const MaybeOut& tensor, const ChannelSplit& split,
                        DataType dtype) {
  if (tensor && tensor->shape() != Shape{split.channels}) tensor->set_shape({split.channels});
  return output(context, tensor, wide(dtype));
}

PerChannel inverse_deviations(PerChannel variance, double epsilon) {
  for (double& value : variance) value = 1 / std::sqrt(value + epsilon);
  return variance;
}

template <class T>
std::vector<T> rounded_to(const PerChannel& values) {
  return {values.begin(), values.end()};
}

struct BatchNorm {
  ChannelSplit split;
  bool global;
  double momentum, epsilon;

  template <class T>
  void forward(const T* x, PerChannel& mean, PerChannel& variance, PerChannel& inverse,
               PerChannel factors, const PerChannel& bias, T* out) const {
    if (!global) {
      mean = split.sum([=](int64_t i, int64_t) { return double{x[i]}; });
      for (double& value : mean) value /= split.per_channel();
      variance = split.sum(
          [x, m = mean.data()](int64_t i, int64_t c) { return (x[i] - m[c]) * (x[i] - m[c]); });
      for (double& value : variance) value /= split.per_channel();
    }
    inverse = inverse_deviations(variance, epsilon);
    for (int64_t c = 0; c < split.channels; ++c) factors[c] *= inverse[c];
    const auto m = rounded_to<T>(mean), a = rounded_to<T>(factors), b = rounded_to<T>(bias);
    split.map(out, [&](int64_t c) {
      return [x, m = m[c], a = a[c], b = b[c]](int64_t i) { return (x[i] - m) * a + b; };
    });
  }

  void operator()(Buffer x, Buffer old_mean, Buffer old_variance, Buffer scale, Buffer bias,
                  Buffer out, Buffer mean_out, Buffer variance_out, Buffer saved_mean,
                  Buffer saved_variance) const {
    const int64_t channels = split.channels;
    PerChannel mean = read_channels(old_mean, channels);
    PerChannel variance = read_channels(old_variance, channels);
    PerChannel inverse;
    visit_wide_float(x.dtype, [&](auto type) {
      using T = typename decltype(type)::type;
      const WriteAs<T> result(out);
      forward(ReadAs<T>(x).data(), mean, variance, inverse, read_channels(scale, channels, 1),
              read_channels(bias, channels), result.data());
      result.finish();
    });
    write_channels(saved_mean, mean);
    write_channels(saved_variance, inverse);
    update(mean_out, old_mean, mean);
    update(variance_out, old_variance, variance);
  }

  void update(Buffer to, Buffer old, const PerChannel& batch) const {
    if (!to) return;
    PerChannel running = read_channels(old, split.channels);
    for (int64_t c = 0; !global && c < split.channels; ++c)
      running[c] = running[c] * momentum + batch[c] * (1 - momentum);
    write_channels(to, running);
  }
};

struct BatchNormGrad {
  ChannelSplit split;
  bool global;
  double epsilon;

  // `spread` is the variance if `global`, and otherwise the inverse deviation.
  void operator()(Buffer x, Buffer scale, Buffer mean, Buffer spread, Buffer out_grad,
                  Buffer x_grad, Buffer scale_grad, Buffer bias_grad) const {
    const int64_t channels = split.channels;
    PerChannel inverse = read_channels(spread, channels);
    if (global) inverse = inverse_deviations(inverse, epsilon);
    visit_wide_float(x.dtype, [&](auto type) {
      using T = typename decltype(type)::type;
      const WriteAs<T> result(x_grad);
      backward(ReadAs<T>(x).data(), ReadAs<T>(out_grad).data(), read_channels(mean, channels),
               inverse, read_channels(scale, channels, 1), result.data(), scale_grad, bias_grad);
      result.finish();
    });
  }

  template <class T>
  void backward(const T* x, const T* grad, const PerChannel& mean, const PerChannel& inverse,
                PerChannel factors, T* x_grad, Buffer scale_grad, Buffer bias_grad) const {
    PerChannel sums = split.sum([=](int64_t i, int64_t) { return double{grad[i]}; });
    PerChannel slopes =
        split.sum([=, m = mean.data()](int64_t i, int64_t c) { return grad[i] * (x[i] - m[c]); });
    for (int64_t c = 0; c < split.channels; ++c) slopes[c] *= inverse[c];
    write_channels(bias_grad, sums);
    write_channels(scale_grad, slopes);
    if (x_grad == nullptr) return;

    for (int64_t c = 0; c < split.channels; ++c) {
      factors[c] *= inverse[c];
      sums[c] /= split.per_channel();
      slopes[c] *= inverse[c] / split.per_channel();
    }
    const auto a = rounded_to<T>(factors);
    if (global) {
      return split.map(
          x_grad, [&](int64_t c) { return [grad, a = a[c]](int64_t i) { return grad[i] * a; }; });
    }
    const auto m = rounded_to<T>(mean), g = rounded_to<T>(sums), k = rounded_to<T>(slopes);
    split.map(x_grad, [&](int64_t c) {
      return [x, grad, a = a[c], m = m[c], g = g[c], k = k[c]](int64_t i) {
        return (grad[i] - g - (x[i] - m) * k) * a;
      };
    });
  }
};

void batch_norm(Context context, TensorRef x, TensorRef mean, TensorRef variance, MaybeIn scale,
                MaybeIn bias, bool is_test, float momentum, float epsilon,
                std::string_view data_format, bool use_global_stats, bool trainable_statistics,
                TensorMut out, MaybeOut mean_out, MaybeOut variance_out, MaybeOut saved_mean,
                MaybeOut saved_variance, MaybeOut) {
  const ChannelSplit split(x.shape(), data_format);
  const bool global = (is_test && !trainable_statistics) || use_global_stats;
  const auto channels = [&](const MaybeOut& tensor) {
    return channel_output(context, tensor, split, x.dtype());
  };
  launch(context,
         {input(x), input(mean), input(variance), input(scale), input(bias),
          output(context, out, x.dtype()), channels(mean_out), channels(variance_out),
          channels(saved_mean), channels(saved_variance)},
         BatchNorm{split, global, momentum, epsilon});
}

void batch_norm_grad(Context context, TensorRef x, MaybeIn scale, MaybeIn, MaybeIn mean_out,
                     MaybeIn variance_out, TensorRef saved_mean, TensorRef saved_variance, MaybeIn,
                     TensorRef out_grad, float, float epsilon, std::string_view data_format,
                     bool is_test, bool use_global_stats, bool, MaybeOut x_grad,
                     MaybeOut scale_grad, MaybeOut bias_grad) {
  const ChannelSplit split(x.shape(), data_format);
  const bool global = is_test || use_global_stats;
  require(!global || (mean_out && variance_out),
          "mean_out and variance_out are needed with is_test or use_global_stats");
  launch(context,
         {input(x), input(scale), global ? input(mean_out) : input(saved_mean),
          global ? input(variance_out) : input(saved_variance), input(out_grad),
          output(context, x_grad, x.dtype()), channel_output(context, scale_grad, split, x.dtype()),
          channel_output(context, bias_grad, split, x.dtype())},
         BatchNormGrad{split, global, epsilon});
}

}  // namespace

void register_batch_norm(Plugin& plugin) {
  plugin.kernel<batch_norm, FloatTypes>("batch_norm", first_output_has_key(6));
  plugin.kernel<batch_norm_grad, FloatTypes>("batch_norm_grad", first_output_has_key(3));
}

}  // namespace pd::plugins::host
