// The losses, and their gradients.
#include "composite/definitions.hpp"
#include "composite/indices.hpp"

namespace pd::composite {
namespace {

// Hard labels that have been checked. An ignored label has the class 0.
struct ClassLabels {
  Value classes, is_ignored;

  ClassLabels(const Value& label, int64_t count, int64_t ignore_index) {
    const Value labels = label.to(PD_DTYPE_INT64);
    is_ignored = labels == ignore_index;
    // With no classes, the ignored label is the only valid one.
    classes = count > 0 ? in_range(where(is_ignored, 0, labels), 0, count - 1, "label")
                        : in_range(labels, ignore_index, ignore_index, "label");
  }

  Value unless_ignored(const Value& values) const { return where(is_ignored, 0, values); }

  // The weight of each label's class, or else 1, in the dtype that `like` is computed in.
  Value weights(const Value& weight, const Value& like) const {
    if (!weight || like.size() == 0) return full(like.place(), wide(like.dtype()), {}, 1);
    const Value taken = take(weight, classes.reshape({classes.size()}), 0);
    return widened(taken).reshape(classes.shape());
  }
};

// A mean over no weight is the sum.
Value divisor_of_mean(const Value& total_weight) {
  return where(total_weight == 0, 1, total_weight).reshape({});
}

void nll_loss(Context context, TensorRef input, TensorRef label, MaybeIn weight,
              int64_t ignore_index, std::string_view reduction, TensorMut out,
              MaybeOut total_weight_out) {
  const Value result = allocated(context, out);
  const Value total_weight = allocated(context, total_weight_out);
  const ClassLabels labels(Value(label).unsqueeze(1), input.shape()[1], ignore_index);
  if (reduction == "none" || input.size() == 0) store(total_weight, 0);
  if (input.size() == 0) return store(result, 0);
  const Value weights = labels.weights(weight, input);
  const Value chosen = take(input, labels.classes, 1);
  const Value losses = labels.unless_ignored(widened(chosen) * -weights);
  if (reduction == "none") return store(result, losses);
  const Value total = sum(labels.unless_ignored(weights), {});
  store(total_weight, total);
  store(result, reduction == "mean" ? sum(losses, {}) / divisor_of_mean(total) : sum(losses, {}));
}

void nll_loss_grad(Context context, TensorRef input, TensorRef label, MaybeIn weight,
                   TensorRef total_weight, TensorRef out_grad, int64_t ignore_index,
                   std::string_view reduction, TensorMut input_grad) {
  const Value result = allocated(context, input_grad);
  const ClassLabels labels(Value(label).unsqueeze(1), input.shape()[1], ignore_index);
  if (result.size() == 0) return;
  Value grad = widened(out_grad);
  if (reduction == "none") grad = grad.unsqueeze(1);
  if (reduction == "mean") grad = grad / divisor_of_mean(widened(total_weight));
  const Value values = labels.unless_ignored(grad * -labels.weights(weight, result));
  store(result, 0);
  put(result, labels.classes, values.to(result.dtype()), 1);
}

void cross_entropy(Context context, TensorRef input, TensorRef label, bool soft_label,
                   bool use_softmax, bool, int32_t ignore_index, int32_t axis,
                   TensorMut softmax_out, TensorMut loss_out) {
  const Value shares = allocated(context, softmax_out);
  const Value loss = allocated(context, loss_out);
  if (input.size() == 0) return;
  const Value scores = widened(input);
  const Value logs = use_softmax ? call("log_softmax", {scores}, {{"axis", axis}}) : log(scores);
  if (soft_label) {
    store(loss, -sum(widened(label) * logs, {axis}));
  } else {
    const ClassLabels labels(label, scores.dim(axis), ignore_index);
    const Value chosen = take(logs, labels.classes, axis);
    store(loss, labels.unless_ignored(-chosen));
  }
  if (!use_softmax) return store(shares, input);
  store(shares, "softmax", {scores}, {{"axis", axis}});
}

void cross_entropy_grad(Context context, TensorRef label, TensorRef softmax, TensorRef loss_grad,
                        bool soft_label, bool use_softmax, bool, int32_t ignore_index, int32_t axis,
                        TensorMut input_grad) {
  const Value result = allocated(context, input_grad);
  if (result.size() == 0) return;
  const Value shares = widened(softmax);
  const Value grad = widened(loss_grad);
  if (soft_label) {
    const Value wanted = widened(label);
    return store(result, use_softmax ? grad * (shares - wanted) : -grad * wanted / shares);
  }
  const ClassLabels labels(label, shares.dim(axis), ignore_index);
  Dims line(shares.rank(), 1);
  line[axis_index(axis, line.size())] = shares.dim(axis);
  const Value is_label = arange(result.place(), shares.dim(axis)).reshape(line) == labels.classes;
  store(result, labels.unless_ignored(use_softmax ? grad * where(is_label, shares - 1, shares)
                                                  : where(is_label, -grad / shares, 0)));
}

// check_range takes integers. Rounding away from 0 keeps a value on its side of 0 and of 1.
void check_chances(const Value& chances, const char* name) {
  const Value whole = chances.to(PD_DTYPE_INT32).to(chances.dtype());
  const Value rounded = where(chances > whole, whole + 1, where(chances < whole, whole - 1, whole));
  in_range(rounded.to(PD_DTYPE_INT32), 0, 1, name);
}

Value loss_of_each(const Value& input, const Value& target, std::string_view kind, double delta) {
  if (kind == "binary_cross_entropy") {
    check_chances(input, "input, rounded away from 0");
    check_chances(target, "target, rounded away from 0");
    return (target - 1) * maximum(call("log1p", {-input}), -100) -
           target * maximum(log(input), -100);
  }
  const Value error = input - target;
  if (kind == "squared") return error * error;
  const Value distance = abs(error);
  const Value half_square = error * error * 0.5;
  const Value excess = distance - delta / 2;
  return kind == "huber" ? where(distance < delta, half_square, excess * delta)
                         : where(distance < delta, half_square / delta, excess);
}

Value slope_of_each(const Value& input, const Value& target, std::string_view kind, double delta) {
  const Value error = input - target;
  if (kind == "squared") return error + error;
  if (kind == "binary_cross_entropy") return error / maximum((1 - input) * input, 1e-12F);
  if (kind == "smooth_l1" && delta == 0) return where(error < 0, -1, where(error > 0, 1, error));
  const Value limited = minimum(maximum(error, -delta), delta);
  return kind == "huber" ? limited : limited / delta;
}

void elementwise_loss(Context context, TensorRef input, TensorRef target, MaybeIn weight,
                      std::string_view kind, Scalar delta, std::string_view reduction,
                      TensorMut out) {
  Value losses = loss_of_each(widened(input), widened(target), kind, delta.to<double>());
  if (weight) losses = losses * widened(weight);
  if (reduction != "none") losses = call(reduction == "mean" ? "mean" : "sum", {losses});
  store(allocated(context, out), losses);
}

void elementwise_loss_grad(Context context, TensorRef input, TensorRef target, MaybeIn weight,
                           TensorRef out_grad, std::string_view kind, Scalar delta,
                           std::string_view reduction, TensorMut input_grad) {
  Value slopes = slope_of_each(widened(input), widened(target), kind, delta.to<double>());
  if (weight) slopes = slopes * widened(weight);
  const Value grad = reduction == "mean" ? widened(out_grad) / input.size() : widened(out_grad);
  store(allocated(context, input_grad), "multiply", {slopes, grad});
}

}  // namespace

void define_loss(Plugin& plugin) {
  const std::string labels =
      "cast:int64 fill:int64 equal:int64 where:int64 check_range:int64 where multiply ";
  define<nll_loss>(plugin, "nll_loss", labels + "take_along_axis:key sum equal divide fill:key");
  define<nll_loss_grad>(plugin, "nll_loss_grad",
                        labels + "take_along_axis:key put_along_axis:key equal divide fill:key");
  define<cross_entropy>(plugin, "cross_entropy_with_softmax",
                        labels + "softmax log_softmax log sum take_along_axis");
  define<cross_entropy_grad>(plugin, "cross_entropy_with_softmax_grad",
                             labels + "arange:int64 subtract divide");
  const std::string distances = "add subtract multiply divide less_than where maximum ";
  define<elementwise_loss>(plugin, "elementwise_loss",
                           distances + "abs log log1p sum mean cast:int32 check_range:int32");
  define<elementwise_loss_grad>(plugin, "elementwise_loss_grad", distances + "minimum");
}

}  // namespace pd::composite
