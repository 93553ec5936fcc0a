// Adam, and the optimizers that are made from it.
#include "composite/paddle/optimizer_state.hpp"

namespace pd::composite::paddle {
namespace {

// Runs the built-in `adam` on weights that first lose the share `decay` of themselves. Unlike that
// op, it takes a float32 gradient for a 16-bit parameter, and 16-bit moments.
void decay_and_adam(Context context, TensorRef param, TensorRef grad, const Value& rate,
                    TensorRef moment1, TensorRef moment2, const MaybeIn& moment2_max,
                    TensorRef beta1_pow, TensorRef beta2_pow, const MaybeIn& master_param,
                    const Value& skip_update, Scalar beta1, Scalar beta2, Scalar epsilon,
                    float decay, bool multi_precision, bool use_global_beta_pow, bool amsgrad,
                    TensorMut param_out, TensorMut moment1_out, TensorMut moment2_out,
                    const MaybeOut& moment2_max_out, const MaybeOut& beta1_pow_out,
                    const MaybeOut& beta2_pow_out, const MaybeOut& master_param_out) {
  require(!amsgrad || moment2_max, "amsgrad needs moment2_max");
  OptimizerState weights =
      weights_of(context, param, param_out, multi_precision, master_param, master_param_out);
  const OptimizerState first(context, moment1, moment1_out);
  const OptimizerState second(context, moment2, moment2_out);
  OptimizerState peak;
  if (amsgrad && moment2_max) peak = {context, *moment2_max, moment2_max_out};
  if (decay != 0) {
    Value kept = 1 - one_number(rate, weights.old) * decay;
    if (skip_update) kept = where(skip_update.reshape({}), 1, kept);
    store(weights.next, "multiply", {weights.old, kept});
    weights.old = weights.next;
  }

  // Given a 16-bit gradient, the op takes the weights as a master copy, and rounds them itself.
  const bool rounds = weights.rounded && grad.dtype() == param.dtype();
  const auto power = [&](const MaybeOut& out) {
    return use_global_beta_pow ? Value() : allocated(context, out);
  };
  call_into(
      "adam",
      {rounds ? Value(param) : weights.old, rounds ? Value(grad) : widened(grad), rate, first.old,
       second.old, peak.old, beta1_pow, beta2_pow, rounds ? weights.old : Value(), skip_update},
      {Number(beta1).named("beta1"),
       Number(beta2).named("beta2"),
       Number(epsilon).named("epsilon"),
       {"multi_precision", rounds},
       {"use_global_beta_pow", use_global_beta_pow},
       {"amsgrad", amsgrad}},
      {rounds ? weights.rounded : weights.next, first.next, second.next, peak.next,
       power(beta1_pow_out), power(beta2_pow_out), rounds ? weights.next : Value()});
  if (!rounds) weights.finish();
  first.finish();
  second.finish();
  peak.finish();
}

void adam(Context context, TensorRef param, TensorRef grad, TensorRef learning_rate,
          TensorRef moment1, TensorRef moment2, MaybeIn moment2_max, TensorRef beta1_pow,
          TensorRef beta2_pow, MaybeIn master_param, MaybeIn skip_update, Scalar beta1,
          Scalar beta2, Scalar epsilon, bool, int64_t, bool multi_precision,
          bool use_global_beta_pow, bool amsgrad, TensorMut param_out, TensorMut moment1_out,
          TensorMut moment2_out, MaybeOut moment2_max_out, MaybeOut beta1_pow_out,
          MaybeOut beta2_pow_out, MaybeOut master_param_out) {
  decay_and_adam(context, param, grad, learning_rate, moment1, moment2, moment2_max, beta1_pow,
                 beta2_pow, master_param, skip_update, beta1, beta2, epsilon, 0, multi_precision,
                 use_global_beta_pow, amsgrad, param_out, moment1_out, moment2_out, moment2_max_out,
                 beta1_pow_out, beta2_pow_out, master_param_out);
}

void adamw(Context context, TensorRef param, TensorRef grad, TensorRef learning_rate,
           TensorRef moment1, TensorRef moment2, MaybeIn moment2_max, TensorRef beta1_pow,
           TensorRef beta2_pow, MaybeIn master_param, MaybeIn skip_update, Scalar beta1,
           Scalar beta2, Scalar epsilon, float lr_ratio, float coeff, bool with_decay, bool,
           int64_t, bool multi_precision, bool use_global_beta_pow, bool amsgrad,
           TensorMut param_out, TensorMut moment1_out, TensorMut moment2_out,
           MaybeOut moment2_max_out, MaybeOut beta1_pow_out, MaybeOut beta2_pow_out,
           MaybeOut master_param_out) {
  Value rate = learning_rate;
  if (lr_ratio != 1) rate = rate.to(wide(param.dtype())) * lr_ratio;
  decay_and_adam(context, param, grad, rate, moment1, moment2, moment2_max, beta1_pow, beta2_pow,
                 master_param, skip_update, beta1, beta2, epsilon, with_decay ? coeff : 0,
                 multi_precision, use_global_beta_pow, amsgrad, param_out, moment1_out, moment2_out,
                 moment2_max_out, beta1_pow_out, beta2_pow_out, master_param_out);
}

void merged_adam(Context context, Span<TensorRef> param, Span<TensorRef> grad,
                 Span<TensorRef> learning_rate, Span<TensorRef> moment1, Span<TensorRef> moment2,
                 MaybeList moment2_max, Span<TensorRef> beta1_pow, Span<TensorRef> beta2_pow,
                 MaybeList master_param, Scalar beta1, Scalar beta2, Scalar epsilon,
                 bool multi_precision, bool use_global_beta_pow, bool amsgrad,
                 Span<TensorMut> param_out, Span<TensorMut> moment1_out,
                 Span<TensorMut> moment2_out, Span<TensorMut> moment2_max_out,
                 Span<TensorMut> beta1_pow_out, Span<TensorMut> beta2_pow_out,
                 Span<TensorMut> master_param_out) {
  require_lengths(param.size(), {grad.size(), learning_rate.size(), moment1.size(), moment2.size(),
                                 beta1_pow.size(), beta2_pow.size(), param_out.size(),
                                 moment1_out.size(), moment2_out.size()});
  for (size_t i = 0; i < param.size(); ++i) {
    decay_and_adam(context, param[i], grad[i], learning_rate[i], moment1[i], moment2[i],
                   item_of(moment2_max, i), beta1_pow[i], beta2_pow[i], item_of(master_param, i),
                   Value(), beta1, beta2, epsilon, 0, multi_precision, use_global_beta_pow, amsgrad,
                   param_out[i], moment1_out[i], moment2_out[i], item_of(moment2_max_out, i),
                   item_of(beta1_pow_out, i), item_of(beta2_pow_out, i),
                   item_of(master_param_out, i));
  }
}

// Adam's step with weight decay, scaled to be as long as the weights are.
void lamb(Context context, TensorRef param, TensorRef grad, TensorRef learning_rate,
          TensorRef moment1, TensorRef moment2, TensorRef beta1_pow, TensorRef beta2_pow,
          MaybeIn master_param, MaybeIn skip_update, float weight_decay, float beta1, float beta2,
          float epsilon, bool always_adapt, bool multi_precision, TensorMut param_out,
          TensorMut moment1_out, TensorMut moment2_out, MaybeOut beta1_pow_out,
          MaybeOut beta2_pow_out, MaybeOut master_param_out) {
  const OptimizerState weights =
      weights_of(context, param, param_out, multi_precision, master_param, master_param_out);
  const OptimizerState first(context, moment1, moment1_out);
  const OptimizerState second(context, moment2, moment2_out);
  const Value skip = Value(skip_update).reshape({});

  // With a rate of -1, `adam` adds its step to the decay. Under `skip` it adds nothing.
  const Value direction = weights.old * weight_decay;
  call_into("adam",
            {direction, widened(grad), constant(direction, -1), first.old, second.old, Value(),
             beta1_pow, beta2_pow, Value(), skip},
            {{"beta1", beta1}, {"beta2", beta2}, {"epsilon", epsilon}},
            {direction, first.next, second.next, Value(), allocated(context, beta1_pow_out),
             allocated(context, beta2_pow_out)});
  first.finish();
  second.finish();

  Value rate = one_number(learning_rate, direction);
  if (weight_decay > 0 || always_adapt) {
    const Value weights_norm = call("vector_norm", {weights.old});
    const Value direction_norm = call("vector_norm", {direction});
    rate =
        rate * where((weights_norm > 0) & (direction_norm > 0), weights_norm / direction_norm, 1);
  }
  descend(weights, skip ? where(skip, 0, rate) : rate, direction);
}

}  // namespace

void define_adam(Plugin& plugin) {
  const std::string inputs =
      "(Tensor param, Tensor grad, Tensor learning_rate, Tensor moment1, Tensor moment2, "
      "Tensor? moment2_max, Tensor beta1_pow, Tensor beta2_pow, Tensor? master_param, "
      "Tensor? skip_update, Scalar beta1, Scalar beta2, Scalar epsilon, ";
  const std::string rest =
      "bool lazy_mode, int64 min_row_size_to_use_multithread, bool multi_precision, "
      "bool use_global_beta_pow, bool amsgrad) -> (Tensor param_out, Tensor moment1_out, "
      "Tensor moment2_out, Tensor? moment2_max_out, Tensor? beta1_pow_out, Tensor? beta2_pow_out, "
      "Tensor? master_param_out)";
  define<adam, Floats>(plugin, "adam" + inputs + rest, "pdplug::adam pdplug::adam:key",
                       PD_OP_UPDATES_IN_PLACE);
  define<adamw, Floats>(
      plugin, "adamw" + inputs + "float lr_ratio, float coeff, bool with_decay, " + rest,
      "pdplug::adam pdplug::adam:key subtract multiply where", PD_OP_UPDATES_IN_PLACE);
  define<merged_adam, Floats>(
      plugin,
      "merged_adam(Tensor[] param, Tensor[] grad, Tensor[] learning_rate, Tensor[] moment1, "
      "Tensor[] moment2, Tensor[]? moment2_max, Tensor[] beta1_pow, Tensor[] beta2_pow, "
      "Tensor[]? master_param, Scalar beta1, Scalar beta2, Scalar epsilon, bool multi_precision, "
      "bool use_global_beta_pow, bool amsgrad) -> (Tensor[] param_out, Tensor[] moment1_out, "
      "Tensor[] moment2_out, Tensor[] moment2_max_out, Tensor[] beta1_pow_out, "
      "Tensor[] beta2_pow_out, Tensor[] master_param_out)",
      "pdplug::adam pdplug::adam:key", PD_OP_UPDATES_IN_PLACE);
  define<lamb, Floats>(
      plugin,
      "lamb(Tensor param, Tensor grad, Tensor learning_rate, Tensor moment1, Tensor moment2, "
      "Tensor beta1_pow, Tensor beta2_pow, Tensor? master_param, Tensor? skip_update, "
      "float weight_decay, float beta1, float beta2, float epsilon, bool always_adapt, "
      "bool multi_precision) -> (Tensor param_out, Tensor moment1_out, Tensor moment2_out, "
      "Tensor? beta1_pow_out, Tensor? beta2_pow_out, Tensor? master_param_out)",
      "pdplug::adam sgd vector_norm multiply divide less_than where bitwise_and:bool",
      PD_OP_UPDATES_IN_PLACE);
}

}  // namespace pd::composite::paddle
