// One step of each optimizer, and loss scaling. An output may be an input, so each composite here
// reads all of its inputs before it writes.
#include <cmath>
#include <limits>

#include "composite/definitions.hpp"
#include "composite/optimizer_steps.hpp"

namespace pd::composite {
namespace {

// An output, the input that it follows, and its next value. The output may be absent.
struct StateUpdate {
  Value out, old, next;
};

// Gives each output its next value, or its old one if the bool `skip` is present and holds.
void store_updates(std::vector<StateUpdate> updates, const Value& skip) {
  for (StateUpdate& update : updates) {
    if (skip && update.out)
      update.next = where(skip.reshape({}), update.old, update.next.to(update.old.dtype()));
  }
  for (const StateUpdate& update : updates) store(update.out, update.next);
}

void sgd(Context context, TensorRef param, TensorRef learning_rate, TensorRef grad,
         MaybeIn master_param, bool multi_precision, TensorMut param_out,
         MaybeOut master_param_out) {
  const Value weights = multi_precision ? Value(master_param) : widened(param);
  const Value next = weights - one_number(learning_rate, weights) * widened(grad);
  store(allocated(context, param_out), next);
  store(allocated(context, master_param_out), next);
}

void adam(Context context, TensorRef param, TensorRef grad, TensorRef learning_rate,
          TensorRef moment1, TensorRef moment2, MaybeIn moment2_max, TensorRef beta1_pow,
          TensorRef beta2_pow, MaybeIn master_param, MaybeIn skip_update, Scalar beta1,
          Scalar beta2, Scalar epsilon, bool, int64_t, bool multi_precision, bool, bool amsgrad,
          TensorMut param_out, TensorMut moment1_out, TensorMut moment2_out,
          MaybeOut moment2_max_out, MaybeOut beta1_pow_out, MaybeOut beta2_pow_out,
          MaybeOut master_param_out) {
  const Value g = widened(grad);
  const Value m = moving_average(moment1, g, beta1.to<double>());
  const Value v = moving_average(moment2, g * g, beta2.to<double>());
  const Value peak = amsgrad ? maximum(v, Value(moment2_max)) : v;
  const Value power1 = one_number(beta1_pow, g);
  const Value power2 = one_number(beta2_pow, g);
  const Value correction = sqrt(1 - power2);
  const Value rate = one_number(learning_rate, g) * correction / (1 - power1);
  const Value weights = multi_precision ? Value(master_param) : widened(param);
  const Value next = weights - rate * (m / (sqrt(peak) + correction * epsilon));
  store_updates({{allocated(context, param_out), param, next},
                 {allocated(context, moment1_out), moment1, m},
                 {allocated(context, moment2_out), moment2, v},
                 {allocated(context, moment2_max_out), moment2_max, peak},
                 {allocated(context, beta1_pow_out), beta1_pow, power1 * beta1},
                 {allocated(context, beta2_pow_out), beta2_pow, power2 * beta2},
                 {allocated(context, master_param_out), master_param, next}},
                skip_update);
}

// Returns 1 - beta^step. Subtracting the power from 1 would lose most of its digits in the first
// steps, so this uses 1 - exp(-2z) = 2 tanh(z) / (1 + tanh(z)).
Value bias_correction(double beta, const Value& step) {
  const Value t = tanh(step * (-std::log(beta) / 2));
  return (t + t) / (t + 1);
}

void adam_step(Context context, TensorRef param, TensorRef grad, TensorRef moment1,
               TensorRef moment2, MaybeIn moment2_max, TensorRef step, MaybeIn rate_factor,
               MaybeIn grad_scale, MaybeIn found_inf, Scalar learning_rate, Scalar beta1,
               Scalar beta2, Scalar epsilon, Scalar weight_decay, bool decoupled, bool maximize,
               TensorMut param_out, TensorMut moment1_out, TensorMut moment2_out,
               MaybeOut moment2_max_out, MaybeOut grad_out) {
  Value weights = widened(param);
  Value rate = constant(weights, learning_rate);
  if (rate_factor) rate = rate * one_number(rate_factor, weights);
  Value g = widened(grad);
  if (grad_scale) g = g / one_number(grad_scale, g);
  const Value unscaled = grad_out ? g : Value();
  if (maximize) g = -g;
  if (weight_decay.to<double>() != 0) {
    if (decoupled) {
      weights = weights * (1 - rate * weight_decay);
    } else {
      g = g + weights * weight_decay;
    }
  }
  const Value m = moving_average(moment1, g, beta1.to<double>());
  const Value v = moving_average(moment2, g * g, beta2.to<double>());
  const Value peak = moment2_max ? maximum(v, Value(moment2_max).to(v.dtype())) : v;
  const Value steps = one_number(step, g);
  const Value correction = sqrt(bias_correction(beta2.to<double>(), steps));
  rate = rate * correction / bias_correction(beta1.to<double>(), steps);
  weights = weights - rate * (m / (sqrt(peak) + correction * epsilon));
  store_updates({{allocated(context, param_out), param, weights},
                 {allocated(context, moment1_out), moment1, m},
                 {allocated(context, moment2_out), moment2, v},
                 {allocated(context, moment2_max_out), moment2_max, peak},
                 {allocated(context, grad_out), grad, unscaled}},
                found_inf ? Value(found_inf) != 0 : Value());
}

Value is_below_infinity(const Value& magnitude) {
  return magnitude < std::numeric_limits<double>::infinity();
}

void unscale_and_check(Context context, TensorRef x, TensorRef inverse_scale, TensorRef found_inf,
                       TensorMut out, TensorMut found_inf_out) {
  const Value values = widened(x);
  Value found = found_inf;
  if (x.size() > 0) found = where(is_below_infinity(max(abs(values), {})).reshape({}), found, 1);
  store(allocated(context, out), "multiply", {values, one_number(inverse_scale, values)});
  store(allocated(context, found_inf_out), found);
}

void update_loss_scale(Context context, TensorRef scale, TensorRef good_steps, TensorRef found_inf,
                       Scalar growth, Scalar backoff, int32_t interval, TensorMut scale_out,
                       TensorMut good_steps_out) {
  const Value old = widened(scale);
  const Value is_good = Value(found_inf) == 0;
  const Value is_early = Value(good_steps) < interval - 1;
  const Value grown = widened((old * growth).to(scale.dtype()));
  const Value if_good = where(is_early, old, where(is_below_infinity(abs(grown)), grown, old));
  const Value next = where(is_good, if_good, old * backoff);
  const Value count = where(is_good & is_early, Value(good_steps) + 1, 0);
  store(allocated(context, scale_out), next);
  store(allocated(context, good_steps_out), count);
}

}  // namespace

void define_optimizer(Plugin& plugin) {
  const std::string moments = "add subtract multiply divide sqrt maximum where where:key ";
  define<sgd>(plugin, "sgd", "subtract multiply");
  define<adam>(plugin, "adam", moments);
  define<adam_step>(plugin, "adam_step",
                    moments + "tanh cast:float32 fill:float32 not_equal:float32");
  define<unscale_and_check>(plugin, "unscale_and_check",
                            "abs max less_than multiply cast:float32 fill:float32 where:float32");
  define<update_loss_scale>(plugin, "update_loss_scale",
                            "multiply abs less_than where fill:float32 equal:float32 cast:int32 "
                            "fill:int32 add:int32 less_than:int32 where:int32 bitwise_and:bool");
}

}  // namespace pd::composite
