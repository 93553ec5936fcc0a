// Paddle's losses, and label smoothing.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

// Hard labels may be of any integer dtype, and soft ones of any float.
Value as_labels_for(const Value& scores, const Value& label, bool soft_label) {
  if (soft_label) return label.to(scores.dtype());
  return label.dtype() == PD_DTYPE_INT32 ? label : label.to(PD_DTYPE_INT64);
}

// Unlike the built-in op, Paddle's gives a float32 loss for bfloat16 scores.
void cross_entropy(Context context, TensorRef input, TensorRef label, bool soft_label,
                   bool use_softmax, bool, int32_t ignore_index, int32_t axis, TensorMut softmax,
                   TensorMut loss) {
  const Value scores = Value(input).to(loss.dtype()), shares = allocated(context, softmax);
  const bool is_rounded = shares.dtype() != scores.dtype();
  const Value target = is_rounded ? empty(scores.place(), scores.dtype(), shares.shape()) : shares;
  call_into("cross_entropy_with_softmax", {scores, as_labels_for(scores, label, soft_label)},
            {{"soft_label", soft_label},
             {"use_softmax", use_softmax},
             {"ignore_index", ignore_index},
             {"axis", axis}},
            {target, allocated(context, loss)});
  if (is_rounded) store(shares, target);
}

void cross_entropy_grad(Context context, TensorRef label, TensorRef softmax, TensorRef loss_grad,
                        bool soft_label, bool use_softmax, bool, int32_t ignore_index, int32_t axis,
                        TensorMut input_grad) {
  const Value shares = Value(softmax).to(loss_grad.dtype());
  store(allocated(context, input_grad), "cross_entropy_with_softmax_grad",
        {as_labels_for(shares, label, soft_label), shares, loss_grad},
        {{"soft_label", soft_label},
         {"use_softmax", use_softmax},
         {"ignore_index", ignore_index},
         {"axis", axis}});
}

void bce_loss(Context context, TensorRef input, TensorRef label, TensorMut out) {
  call_into("elementwise_loss", {input, label, {}},
            {{"kind", "binary_cross_entropy"}, {"reduction", "none"}}, {allocated(context, out)});
}

void bce_loss_grad(Context context, TensorRef input, TensorRef label, TensorRef out_grad,
                   TensorMut input_grad) {
  call_into("elementwise_loss_grad", {input, label, {}, out_grad},
            {{"kind", "binary_cross_entropy"}, {"reduction", "none"}},
            {allocated(context, input_grad)});
}

// Leaves out the terms of ignored labels. With `normalize`, it divides by the count of the others.
Value counted_terms(const Value& terms, const Value& labels, bool normalize, int32_t ignore_index) {
  const Value is_ignored = labels == ignore_index;
  Value kept = where(is_ignored, 0, terms);
  if (!normalize) return kept;
  const Value count = sum(where(is_ignored, 0, constant(terms, 1)), {});
  return kept / maximum(count, 1).reshape({});
}

// Paddle's `pos_weight` has been mixed with the labels: it is `1 + label * (weight - 1)`.
void logit_loss(Context context, TensorRef x, TensorRef label, MaybeIn pos_weight, bool normalize,
                int32_t ignore_index, TensorMut out) {
  const Value logits = widened(x), labels = Value(label).to(logits.dtype());
  const Value positives = pos_weight ? Value(pos_weight).to(logits.dtype()) - 1 + labels : labels;
  // Past this threshold, softplus is its input even in float64.
  const auto softplus = [](const Value& of) {
    return call("softplus", {of}, {{"threshold", 40.0}});
  };
  const Value terms = (1 - labels) * softplus(logits) + positives * softplus(-logits);
  store(allocated(context, out), counted_terms(terms, labels, normalize, ignore_index));
}

void logit_loss_grad(Context context, TensorRef x, TensorRef label, MaybeIn pos_weight,
                     TensorRef out_grad, bool normalize, int32_t ignore_index, TensorMut x_grad) {
  const Value chances = call("sigmoid", {widened(x)}), labels = Value(label).to(chances.dtype());
  Value slopes = chances - labels;
  if (pos_weight) slopes = slopes + (Value(pos_weight).to(chances.dtype()) - 1) * (chances - 1);
  store(allocated(context, x_grad),
        counted_terms(slopes * widened(out_grad), labels, normalize, ignore_index));
}

// What a reduction divides the sum by.
int64_t kldiv_divisor(const Value& x, std::string_view reduction) {
  return reduction == "mean" ? x.size() : reduction == "batchmean" ? x.dim(0) : 1;
}

void kldiv_loss(Context context, TensorRef x, TensorRef label, std::string_view reduction,
                bool log_target, TensorMut out) {
  const Value logs = widened(x), target = widened(label);
  const Value terms = log_target ? exp(target) * (target - logs)
                                 : where(target <= 0, 0, target * (log(target) - logs));
  store(allocated(context, out),
        reduction == "none" ? terms : sum(terms, {}) / kldiv_divisor(terms, reduction));
}

void kldiv_loss_grad(Context context, TensorRef, TensorRef label, TensorRef out_grad,
                     std::string_view reduction, bool log_target, TensorMut x_grad) {
  const Value target = widened(label);
  const Value grad = widened(out_grad) / -kldiv_divisor(target, reduction);
  store(allocated(context, x_grad),
        log_target ? exp(target) * grad : where(target <= 0, 0, target * grad));
}

void huber_loss(Context context, TensorRef input, TensorRef label, float delta, TensorMut out,
                MaybeOut residual) {
  call_into("elementwise_loss", {input, label, {}},
            {{"kind", "huber"}, {"delta", delta}, {"reduction", "none"}},
            {allocated(context, out)});
  store(allocated(context, residual), "subtract", {label, input});
}

void huber_loss_grad(Context context, TensorRef residual, TensorRef out_grad, float delta,
                     MaybeOut input_grad, MaybeOut label_grad) {
  const Value slopes = call("clip", {widened(residual)}, {{"min", -delta}, {"max", delta}});
  const Value grads = slopes * widened(out_grad);
  store(allocated(context, label_grad), grads);
  if (input_grad) store(allocated(context, input_grad), -grads);
}

void label_smooth(Context context, TensorRef label, MaybeIn prior_dist, float epsilon,
                  TensorMut out) {
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  const double share = prior_dist ? 0 : epsilon / static_cast<double>(result.dim(-1));
  const Value kept = call("scale", {widened(label)}, {{"scale", 1 - epsilon}, {"bias", share}});
  store(result, prior_dist ? kept + widened(prior_dist).reshape({-1}) * epsilon : kept);
}

void label_smooth_grad(Context context, TensorRef out_grad, float epsilon, TensorMut label_grad) {
  store(allocated(context, label_grad), "scale", {out_grad}, {{"scale", 1 - epsilon}});
}

}  // namespace

void define_loss(Plugin& plugin) {
  const std::string classes =
      "bool soft_label, bool use_softmax, bool numeric_stable_mode, int ignore_index, int axis)";
  define<cross_entropy, Floats>(plugin,
                                "cross_entropy_with_softmax(Tensor input, Tensor label, " +
                                    classes + " -> (Tensor softmax, Tensor loss)",
                                "cross_entropy_with_softmax:key cross_entropy_with_softmax");
  define<cross_entropy_grad, Numbers>(
      plugin,
      "cross_entropy_with_softmax_grad(Tensor label, Tensor softmax, Tensor loss_grad, " + classes +
          " -> (Tensor input_grad)",
      "cross_entropy_with_softmax_grad:key cross_entropy_with_softmax_grad:float32");
  define<bce_loss, Floats>(plugin, "bce_loss(Tensor input, Tensor label) -> (Tensor out)",
                           "elementwise_loss:key");
  define<bce_loss_grad, Floats>(
      plugin, "bce_loss_grad(Tensor input, Tensor label, Tensor out_grad) -> (Tensor input_grad)",
      "elementwise_loss_grad:key");
  const std::string logits = "(Tensor x, Tensor label, Tensor? pos_weight, ";
  const std::string counting = "add subtract multiply divide equal where sum maximum";
  define<logit_loss, Floats>(plugin,
                             "sigmoid_cross_entropy_with_logits" + logits +
                                 "bool normalize, int ignore_index) -> (Tensor out)",
                             counting + " softplus");
  define<logit_loss_grad, Floats>(
      plugin,
      "sigmoid_cross_entropy_with_logits_grad" + logits +
          "Tensor out_grad, bool normalize, int ignore_index) -> (Tensor x_grad)",
      counting + " sigmoid");
  define<kldiv_loss, Floats>(
      plugin, "kldiv_loss(Tensor x, Tensor label, str reduction, bool log_target) -> (Tensor out)",
      "subtract multiply divide exp log less_equal where sum");
  define<kldiv_loss_grad, Floats>(
      plugin,
      "kldiv_loss_grad(Tensor x, Tensor label, Tensor out_grad, str reduction, bool log_target) "
      "-> (Tensor x_grad)",
      "multiply divide exp less_equal where");
  define<huber_loss, Floats>(
      plugin,
      "huber_loss(Tensor input, Tensor label, float delta) -> (Tensor out, Tensor? residual)",
      "elementwise_loss:key subtract:key");
  define<huber_loss_grad, Floats>(plugin,
                                  "huber_loss_grad(Tensor residual, Tensor out_grad, float delta) "
                                  "-> (Tensor? input_grad, Tensor? label_grad)",
                                  "clip multiply");
  define<label_smooth, Floats>(
      plugin, "label_smooth(Tensor label, Tensor? prior_dist, float epsilon) -> (Tensor out)",
      "scale multiply add");
  define<label_smooth_grad, Floats>(
      plugin, "label_smooth_grad(Tensor out_grad, float epsilon) -> (Tensor label_grad)",
      "scale:key");
}

}  // namespace pd::composite::paddle
