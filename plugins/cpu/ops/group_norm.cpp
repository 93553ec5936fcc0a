// group_norm and its gradient. With the channels first, each group is a dense row.
#include <cmath>
#include <memory>
#include <vector>

#include "cpu/ops/image.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/layer_norm.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/ops/rows.hpp"

namespace pd::plugins::host {
namespace {

struct Groups {
  Groups(Shape shape, int32_t groups, std::string_view data_format, double epsilon)
      : channels_last(is_channels_last(data_format)), count(groups), epsilon(epsilon) {
    require(shape.size() >= 2 && groups > 0, "cannot make ", groups, " groups of the shape ",
            shape);
    batch = shape[0];
    channels = shape[channels_last ? shape.size() - 1 : 1];
    require(channels % groups == 0, groups, " groups do not divide ", channels, " channels");
    area = channels == 0 ? 0 : split_at(shape, 0).inner / channels;
  }

  int64_t width() const { return channels / count; }  // the channels in a group
  int64_t length() const { return width() * area; }   // the elements in a group
  double inverse_deviation(double variance) const { return 1 / std::sqrt(variance + epsilon); }

  // Calls body(row) for each group of each sample, on several threads.
  template <class Body>
  void for_each(const Body& body) const {
    if (length() == 0) return;
    parallel_items(batch * count, 16 * length(), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) body(row);
    });
  }

  bool channels_last;
  int64_t count;
  double epsilon;
  int64_t batch, channels, area;
};

// A tensor as [batch, channels, area] of T. It is a copy unless the buffer is laid out so.
template <class T>
class Planes {
 public:
  Planes(Buffer buffer, const Groups& groups)
      : buffer_(buffer),
        groups_(groups),
        copy_(buffer.size > 0 && (groups.channels_last || buffer.dtype != dtype_of<T>)
                  ? new T[buffer.size]
                  : nullptr) {}

  T* data() const { return copy_ ? copy_.get() : buffer_.as<T>(); }
  const T* load() const {
    move(buffer_of(data(), buffer_.size), buffer_, groups_.area, groups_.channels);
    return data();
  }
  void store() const {
    move(buffer_, buffer_of(data(), buffer_.size), groups_.channels, groups_.area);
  }

 private:
  void move(Buffer to, Buffer from, int64_t rows, int64_t cols) const {
    if (!copy_) return;
    groups_.channels_last ? swap_last_dims(to, from, groups_.batch, rows, cols)
                          : convert_elements(to, from);
  }

  Buffer buffer_;
  const Groups& groups_;
  std::unique_ptr<T[]> copy_;
};

template <class T>
void normalise_groups(const Groups& groups, const T* x, const T* scale, const T* bias, T* y,
                      T* means, T* variances) {
  groups.for_each([&](int64_t row) {
    const int64_t area = groups.area, first = row * groups.length();
    const Moments moments = measure_row(x + first, groups.length(), groups.epsilon);
    const T pivot = T(moments.pivot + moments.excess);
    const double excess = moments.pivot - pivot + moments.excess;
    if (means != nullptr) means[row] = pivot;
    if (variances != nullptr) variances[row] = T(moments.variance);
    const double inverse = groups.inverse_deviation(moments.variance);
    for (int64_t k = 0; k < groups.width(); ++k) {
      const int64_t channel = row % groups.count * groups.width() + k;
      const T factor = T(inverse), shift = T(-excess * inverse);
      const T stretch = scale ? scale[channel] : 1, lift = bias ? bias[channel] : 0;
      for (int64_t i = first + k * area, end = i + area; i < end; ++i)
        y[i] = ((x[i] - pivot) * factor + shift) * stretch + lift;
    }
  });
}

void group_norm(Context context, TensorRef x, MaybeIn scale, MaybeIn bias, double epsilon,
                int32_t count, std::string_view data_format, TensorMut y, MaybeOut mean,
                MaybeOut variance) {
  const Groups groups(x.shape(), count, data_format, epsilon);
  const auto job = [=](Buffer from, Buffer scales, Buffer biases, Buffer to, Buffer means,
                       Buffer variances) {
    visit_wide_float(from.dtype, [&](auto type) {
      using T = typename decltype(type)::type;
      const Planes<T> result(to, groups);
      normalise_groups(groups, Planes<T>(from, groups).load(), ReadAs<T>(scales).data(),
                       ReadAs<T>(biases).data(), result.data(), means.as<T>(), variances.as<T>());
      result.store();
    });
  };
  launch(context,
         {input(x), input(scale), input(bias), output(context, y, x.dtype()),
          output(context, mean, wide(x.dtype())), output(context, variance, wide(x.dtype()))},
         job);
}

// Sums over one channel of one sample: of the gradient, and of its product with the normalised x.
struct PlaneSums {
  double plain = 0, weighted = 0;
};

template <class T>
PlaneSums sum_plane(const T* x, const T* grad, int64_t area, double mean, double inverse) {
  constexpr int ways = 8;  // so that the additions do not wait for each other
  double plain[ways] = {}, weighted[ways] = {};
  const auto add = [&](int64_t i, int way) {
    plain[way] += grad[i];
    weighted[way] += grad[i] * (x[i] - mean);
  };
  int64_t i = 0;
  for (; i + ways <= area; i += ways) {
    for (int way = 0; way < ways; ++way) add(i + way, way);
  }
  for (; i < area; ++i) add(i, 0);
  PlaneSums sums;
  for (int way = 0; way < ways; ++way) {
    sums.plain += plain[way];
    sums.weighted += weighted[way] * inverse;
  }
  return sums;
}

// Writes `x_grad` unless it is null, and returns the sums of each channel of each sample.
template <class T>
std::vector<PlaneSums> differentiate_groups(const Groups& groups, const T* x, const T* scale,
                                            const T* means, const T* variances, const T* grad,
                                            T* x_grad) {
  std::vector<PlaneSums> sums(groups.batch * groups.channels);
  groups.for_each([&](int64_t row) {
    const int64_t area = groups.area, first = row * groups.width(), end = first + groups.width();
    const auto scale_of = [&](int64_t plane) { return scale ? scale[plane % groups.channels] : 1; };
    const T mean = means[row];
    const double inverse = groups.inverse_deviation(variances[row]);
    PlaneSums total;
    for (int64_t plane = first; plane < end; ++plane) {
      sums[plane] = sum_plane(x + plane * area, grad + plane * area, area, mean, inverse);
      total.plain += sums[plane].plain * scale_of(plane);
      total.weighted += sums[plane].weighted * scale_of(plane);
    }
    const auto length = static_cast<double>(groups.length());
    const T shift = T(total.plain / length), tilt = T(total.weighted / length), factor = T(inverse);
    for (int64_t plane = first; x_grad != nullptr && plane < end; ++plane) {
      const T stretch = scale_of(plane);
      for (int64_t i = plane * area; i < (plane + 1) * area; ++i)
        x_grad[i] = (grad[i] * stretch - shift - (x[i] - mean) * factor * tilt) * factor;
    }
  });
  return sums;
}

void write_over_samples(Buffer to, const std::vector<PlaneSums>& sums, double PlaneSums::* which) {
  if (!to) return;
  std::vector<double> totals(to.size);
  for (size_t plane = 0; plane < sums.size(); ++plane)
    totals[plane % totals.size()] += sums[plane].*which;
  write_block(to, totals.data());
}

void group_norm_backward(Context context, TensorRef x, MaybeIn scale, MaybeIn bias, TensorRef mean,
                         TensorRef variance, TensorRef y_grad, double epsilon, int32_t count,
                         std::string_view data_format, MaybeOut x_grad, MaybeOut scale_grad,
                         MaybeOut bias_grad) {
  const Groups groups(x.shape(), count, data_format, epsilon);
  const auto job = [=](Buffer values, Buffer scales, Buffer means, Buffer variances, Buffer dy,
                       Buffer dx, Buffer dscale, Buffer dbias) {
    visit_wide_float(values.dtype, [&](auto type) {
      using T = typename decltype(type)::type;
      const Planes<T> result(dx, groups);
      const std::vector<PlaneSums> sums = differentiate_groups(
          groups, Planes<T>(values, groups).load(), ReadAs<T>(scales).data(), means.as<T>(),
          variances.as<T>(), Planes<T>(dy, groups).load(), result.data());
      result.store();
      write_over_samples(dscale, sums, &PlaneSums::weighted);
      write_over_samples(dbias, sums, &PlaneSums::plain);
    });
  };
  launch(context,
         {input(x), input(scale), input(mean), input(variance), input(y_grad),
          output(context, x_grad, x.dtype()),
          scale ? output(context, scale_grad, scale->dtype()) : Argument{},
          bias ? output(context, bias_grad, bias->dtype()) : Argument{}},
         job);
}

}  // namespace

void register_group_norm(Plugin& plugin) {
  plugin.kernel<group_norm, FloatTypes>("group_norm", first_output_has_key(3));
  plugin.kernel<group_norm_backward, FloatTypes>("group_norm_backward", first_output_has_key(3));
}

}  // namespace pd::plugins::host
