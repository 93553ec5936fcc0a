// The classification losses and their gradients.
#include <cmath>
#include <cstring>
#include <vector>

#include "common/axes.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/ops/single_values.hpp"
#include "cpu/ops/softmax.hpp"

namespace pd::plugins::host {
namespace {

// One class for each sample of a tensor whose split runs along the classes.
class Labels {
 public:
  Labels(Buffer label, AxisSplit split, int64_t ignored)
      : classes_(label), split_(split), ignored_(ignored), size_(label.size) {
    require(size_ == split.outer * split.inner, "input 'label' has ", size_,
            " elements, but there are ", split.outer * split.inner, " samples");
    for (int64_t i = 0; i < size_; ++i) {
      if (classes_[i] != ignored && (classes_[i] < 0 || classes_[i] >= split.length))
        fail(PD_ERROR_OUT_OF_RANGE, "input 'label' holds ", classes_[i], " at position ", i,
             ", but there are ", split.length, " classes, and ignore_index is ", ignored);
    }
  }

  // Calls visit(sample, class, index of that class's element) for each sample that is not ignored.
  template <class Visit>
  void for_each(Visit visit) const {
    for (int64_t i = 0; i < size_; ++i) {
      if (is_ignored(i)) continue;
      const int64_t row = i / split_.inner * split_.length + classes_[i];
      visit(i, classes_[i], row * split_.inner + i % split_.inner);
    }
  }
  bool is_ignored(int64_t sample) const { return classes_[sample] == ignored_; }

 private:
  ReadAs<int64_t> classes_;
  AxisSplit split_;
  int64_t ignored_;
  int64_t size_;
};

// Calls visit(sample, index) for every element. A sample's elements stay on one thread.
template <class Visit>
void for_each_score(AxisSplit split, Visit visit) {
  if (split.empty()) return;
  parallel_items(split.outer, 16 * split.length * split.inner, [&](int64_t begin, int64_t end) {
    for (int64_t o = begin; o < end; ++o) {
      if (split.inner == 1) {
        for (int64_t c = 0; c < split.length; ++c) visit(o, o * split.length + c);
        continue;
      }
      for (int64_t row = o * split.length; row < (o + 1) * split.length; ++row) {
        for (int64_t i = 0; i < split.inner; ++i) visit(o * split.inner + i, row * split.inner + i);
      }
    }
  });
}

enum class LossReduction { none, mean, sum };

LossReduction loss_reduction(std::string_view name) {
  if (name == "none") return LossReduction::none;
  require(name == "mean" || name == "sum", "attribute 'reduction' is \"", name,
          "\", expected none, mean or sum");
  return name == "mean" ? LossReduction::mean : LossReduction::sum;
}

void nll_loss(Context context, TensorRef x, TensorRef label, std::optional<TensorRef> weight,
              int64_t ignore_index, std::string_view reduction_name, TensorMut out,
              std::optional<TensorMut> total_weight) {
  const AxisSplit split = split_at(x.shape(), 1);
  const LossReduction reduction = loss_reduction(reduction_name);
  launch(context,
         {input(x), input(label), input(weight), output(context, out, x.dtype()),
          output(context, total_weight, x.dtype())},
         [=](Buffer scores, Buffer classes, Buffer weights, Buffer loss, Buffer total) {
           const Labels labels(classes, split, ignore_index);
           std::vector<double> losses(loss.size);
           double weight_sum = 0;
           const bool reduces = reduction != LossReduction::none;
           labels.for_each([&](int64_t sample, int64_t chosen, int64_t index) {
             const double factor = weights ? value_at(weights, chosen) : 1;
             const double term = -factor * value_at(scores, index);
             if (reduces) weight_sum += factor;
             losses[reduces ? 0 : sample] = reduces ? losses[0] + term : term;
           });
           if (reduction == LossReduction::mean && weight_sum != 0) losses[0] /= weight_sum;
           convert_elements(loss, buffer_of(losses.data(), loss.size));
           if (total) set_value(total, 0, weight_sum);
         });
}

void nll_loss_grad(Context context, TensorRef x, TensorRef label, std::optional<TensorRef> weight,
                   TensorRef total_weight, TensorRef out_grad, int64_t ignore_index,
                   std::string_view reduction_name, TensorMut input_grad) {
  const AxisSplit split = split_at(x.shape(), 1);
  const LossReduction reduction = loss_reduction(reduction_name);
  launch(context,
         {input(label), input(weight), input(total_weight), input(out_grad),
          output(context, input_grad, out_grad.dtype())},
         [=](Buffer classes, Buffer weights, Buffer total, Buffer grad, Buffer result) {
           const Labels labels(classes, split, ignore_index);
           if (result.size == 0) return;
           std::memset(result.data, 0, result.size * size_of(result.dtype));
           const double divisor = reduction == LossReduction::mean ? value_at(total, 0) : 0;
           labels.for_each([&](int64_t sample, int64_t chosen, int64_t index) {
             const double term = -(weights ? value_at(weights, chosen) : 1) *
                                 value_at(grad, reduction == LossReduction::none ? sample : 0);
             set_value(result, index, divisor != 0 ? term / divisor : term);
           });
         });
}

struct CrossEntropy {
  AxisSplit split;
  bool soft_label, use_softmax;
  int64_t ignore_index;

  template <class T>
  void forward(Buffer x, Buffer label, Buffer softmax, Buffer loss) const {
    std::optional<Labels> labels;
    if (!soft_label) labels.emplace(label, split, ignore_index);
    // The logarithm of the rounded softmax would be infinite for an unlikely class.
    const std::unique_ptr<T[]> logs(use_softmax ? new T[x.size] : nullptr);
    if (use_softmax) softmax_along(buffer_of(logs.get(), x.size), x, split, true);
    const auto log_at = [&](int64_t i) { return logs ? logs[i] : std::log(value_at(x, i)); };

    std::vector<double> losses(loss.size);
    if (labels) {
      labels->for_each([&](int64_t sample, int64_t, int64_t i) { losses[sample] = -log_at(i); });
    } else {
      const ReadAs<T> shares(label);
      for_each_score(split,
                     [&](int64_t sample, int64_t i) { losses[sample] -= shares[i] * log_at(i); });
    }
    convert_elements(loss, buffer_of(losses.data(), loss.size));
    // Last, because Paddle gives `softmax` the memory of `x`.
    use_softmax ? softmax_along(softmax, x, split, false) : convert_elements(softmax, x);
  }

  template <class T>
  void backward(Buffer label, Buffer softmax, Buffer loss_grad, Buffer input_grad) const {
    const ReadAs<T> probabilities(softmax), grads(loss_grad);
    const WriteAs<T> result(input_grad);
    const T* p = probabilities.data();
    const T* grad = grads.data();
    T* out = result.data();
    if (soft_label) {
      const ReadAs<T> shares(label);
      for_each_score(split, [&](int64_t sample, int64_t i) {
        out[i] = grad[sample] * (use_softmax ? p[i] - shares[i] : -shares[i] / p[i]);
      });
      return result.finish();
    }
    // The chosen classes come first, because Paddle gives the result the memory of `softmax`.
    const Labels labels(label, split, ignore_index);
    std::vector<T> chosen(label.size);
    labels.for_each([&](int64_t sample, int64_t, int64_t i) {
      chosen[sample] = use_softmax ? grad[sample] * (p[i] - 1) : -grad[sample] / p[i];
    });
    for_each_score(split, [&](int64_t sample, int64_t i) {
      out[i] = use_softmax && !labels.is_ignored(sample) ? grad[sample] * p[i] : 0;
    });
    labels.for_each([&](int64_t sample, int64_t, int64_t i) { out[i] = chosen[sample]; });
    result.finish();
  }
};

CrossEntropy cross_entropy_of(TensorRef scores, TensorRef label, bool soft_label, bool use_softmax,
                              int32_t ignore_index, int32_t axis) {
  require(!soft_label || label.size() == scores.size(), "input 'label' has the shape ",
          label.shape(), ", but soft labels need ", scores.shape());
  return {split_at(scores.shape(), axis), soft_label, use_softmax, ignore_index};
}

void cross_entropy(Context context, TensorRef x, TensorRef label, bool soft_label, bool use_softmax,
                   bool, int32_t ignore_index, int32_t axis, TensorMut softmax, TensorMut loss) {
  const CrossEntropy op = cross_entropy_of(x, label, soft_label, use_softmax, ignore_index, axis);
  launch(context,
         {input(x), input(label), output(context, softmax, x.dtype()),
          output(context, loss, x.dtype())},
         [op](Buffer scores, Buffer labels, Buffer probabilities, Buffer losses) {
           visit_wide_float(scores.dtype, [&](auto type) {
             op.forward<typename decltype(type)::type>(scores, labels, probabilities, losses);
           });
         });
}

void cross_entropy_grad(Context context, TensorRef label, TensorRef softmax, TensorRef loss_grad,
                        bool soft_label, bool use_softmax, bool, int32_t ignore_index, int32_t axis,
                        TensorMut input_grad) {
  const CrossEntropy op =
      cross_entropy_of(softmax, label, soft_label, use_softmax, ignore_index, axis);
  launch(context,
         {input(label), input(softmax), input(loss_grad),
          output(context, input_grad, softmax.dtype())},
         [op](Buffer labels, Buffer probabilities, Buffer grad, Buffer result) {
           visit_wide_float(result.dtype, [&](auto type) {
             op.backward<typename decltype(type)::type>(labels, probabilities, grad, result);
           });
         });
}

}  // namespace

void register_losses(Plugin& plugin) {
  plugin.kernel<nll_loss, FloatTypes>("nll_loss", indexed_by(1));
  plugin.kernel<nll_loss_grad, FloatTypes>("nll_loss_grad", indexed_by(1));
  plugin.kernel<cross_entropy, FloatTypes>("cross_entropy_with_softmax", indexed_by(1));
  plugin.kernel<cross_entropy_grad, FloatTypes>("cross_entropy_with_softmax_grad", indexed_by(0));
}

}  // namespace pd::plugins::host
