// Momentum, and the optimizers that scale each element's step by its past gradients.
#include "composite/paddle/optimizer_state.hpp"

namespace pd::composite::paddle {
namespace {

// `rescale_grad` is applied as Paddle documents it, although its CPU kernel ignores it.
void momentum(Context context, TensorRef param, TensorRef grad, TensorRef velocity,
              TensorRef learning_rate, MaybeIn master_param, float mu, bool use_nesterov,
              std::string_view regularization_method, float regularization_coeff,
              bool multi_precision, float rescale_grad, TensorMut param_out, TensorMut velocity_out,
              MaybeOut master_param_out) {
  const OptimizerState weights =
      weights_of(context, param, param_out, multi_precision, master_param, master_param_out);
  const OptimizerState speed(context, velocity, velocity_out);
  Value g = widened(grad);
  if (rescale_grad != 1) g = g * rescale_grad;
  if (regularization_method == "l2_decay") g = g + weights.old * regularization_coeff;
  store(speed.next, "add", {speed.old * mu, g});
  speed.finish();
  descend(weights, learning_rate, use_nesterov ? g + speed.next * mu : speed.next);
}

void merged_momentum(Context context, Span<TensorRef> param, Span<TensorRef> grad,
                     Span<TensorRef> velocity, Span<TensorRef> learning_rate,
                     MaybeList master_param, float mu, bool use_nesterov,
                     Span<std::string_view> regularization_method, Span<float> regularization_coeff,
                     bool multi_precision, float rescale_grad, Span<TensorMut> param_out,
                     Span<TensorMut> velocity_out, Span<TensorMut> master_param_out) {
  const size_t count = param.size();
  const bool shares_rate = learning_rate.size() == 1;
  const bool regularizes = !regularization_method.empty();
  require_lengths(count, {grad.size(), velocity.size(), param_out.size(), velocity_out.size()});
  if (!shares_rate) require_lengths(count, {learning_rate.size()});
  if (regularizes)
    require_lengths(count, {regularization_method.size(), regularization_coeff.size()});
  for (size_t i = 0; i < count; ++i) {
    momentum(context, param[i], grad[i], velocity[i], learning_rate[shares_rate ? 0 : i],
             item_of(master_param, i), mu, use_nesterov,
             regularizes ? regularization_method[i] : "", regularizes ? regularization_coeff[i] : 0,
             multi_precision, rescale_grad, param_out[i], velocity_out[i],
             item_of(master_param_out, i));
  }
}

void rmsprop(Context context, TensorRef param, TensorRef mean_square, TensorRef grad,
             TensorRef moment, TensorRef learning_rate, MaybeIn mean_grad, MaybeIn master_param,
             float epsilon, float decay, float momentum_factor, bool centered, bool multi_precision,
             TensorMut param_out, TensorMut moment_out, TensorMut mean_square_out,
             MaybeOut mean_grad_out, MaybeOut master_param_out) {
  require(!centered || mean_grad, "centered needs mean_grad");
  const OptimizerState weights =
      weights_of(context, param, param_out, multi_precision, master_param, master_param_out);
  const Value g = widened(grad);
  const Value rate = one_number(learning_rate, g);
  Value variance = moving_average(widened(mean_square), g * g, decay);
  store(allocated(context, mean_square_out), variance);
  if (centered) {
    const Value mean = moving_average(widened(mean_grad), g, decay);
    store(allocated(context, mean_grad_out), mean);
    variance = variance - mean * mean;
  }
  const Value step = widened(moment) * momentum_factor + rate * g / sqrt(variance + epsilon);
  store(allocated(context, moment_out), step);
  descend(weights, constant(g, 1), step);
}

void adagrad(Context context, TensorRef param, TensorRef grad, TensorRef moment,
             TensorRef learning_rate, MaybeIn master_param, float epsilon, bool multi_precision,
             TensorMut param_out, TensorMut moment_out, MaybeOut master_param_out) {
  const Value g = widened(grad);
  const Value squares = widened(moment) + g * g;
  store(allocated(context, moment_out), squares);
  descend(weights_of(context, param, param_out, multi_precision, master_param, master_param_out),
          learning_rate, g / (sqrt(squares) + epsilon));
}

void adamax(Context context, TensorRef param, TensorRef grad, TensorRef learning_rate,
            TensorRef moment, TensorRef inf_norm, TensorRef beta1_pow, MaybeIn master_param,
            float beta1, float beta2, float epsilon, bool multi_precision, TensorMut param_out,
            TensorMut moment_out, TensorMut inf_norm_out, MaybeOut master_param_out) {
  const Value g = widened(grad);
  const Value rate = one_number(learning_rate, g) / (1 - one_number(beta1_pow, g));
  const Value mean = moving_average(widened(moment), g, beta1);
  const Value peak = maximum(abs(g), widened(inf_norm) * beta2 + epsilon);
  store(allocated(context, moment_out), mean);
  store(allocated(context, inf_norm_out), peak);
  descend(weights_of(context, param, param_out, multi_precision, master_param, master_param_out),
          rate, mean / peak);
}

void adadelta(Context context, TensorRef param, TensorRef grad, TensorRef avg_squared_grad,
              TensorRef avg_squared_update, TensorRef learning_rate, MaybeIn master_param,
              float rho, float epsilon, bool multi_precision, TensorMut param_out,
              TensorMut avg_squared_grad_out, TensorMut avg_squared_update_out,
              MaybeOut master_param_out) {
  const Value g = widened(grad);
  const Value past_steps = widened(avg_squared_update);
  const Value squares = moving_average(widened(avg_squared_grad), g * g, rho);
  const Value step = sqrt(past_steps + epsilon) / sqrt(squares + epsilon) * g;
  store(allocated(context, avg_squared_grad_out), squares);
  store(allocated(context, avg_squared_update_out), moving_average(past_steps, step * step, rho));
  descend(weights_of(context, param, param_out, multi_precision, master_param, master_param_out),
          learning_rate, step);
}

}  // namespace

void define_optimizers(Plugin& plugin) {
  define<momentum, Floats>(
      plugin,
      "momentum(Tensor param, Tensor grad, Tensor velocity, Tensor learning_rate, "
      "Tensor? master_param, float mu, bool use_nesterov, str regularization_method, "
      "float regularization_coeff, bool multi_precision, float rescale_grad) "
      "-> (Tensor param_out, Tensor velocity_out, Tensor? master_param_out)",
      "sgd add multiply", PD_OP_UPDATES_IN_PLACE);
  define<merged_momentum, Floats>(
      plugin,
      "merged_momentum(Tensor[] param, Tensor[] grad, Tensor[] velocity, Tensor[] learning_rate, "
      "Tensor[]? master_param, float mu, bool use_nesterov, str[] regularization_method, "
      "float[] regularization_coeff, bool multi_precision, float rescale_grad) "
      "-> (Tensor[] param_out, Tensor[] velocity_out, Tensor[] master_param_out)",
      "sgd add multiply", PD_OP_UPDATES_IN_PLACE);
  define<rmsprop, Floats>(
      plugin,
      "rmsprop(Tensor param, Tensor mean_square, Tensor grad, Tensor moment, Tensor learning_rate, "
      "Tensor? mean_grad, Tensor? master_param, float epsilon, float decay, float momentum, "
      "bool centered, bool multi_precision) -> (Tensor param_out, Tensor moment_out, "
      "Tensor mean_square_out, Tensor? mean_grad_out, Tensor? master_param_out)",
      "sgd add subtract multiply divide sqrt", PD_OP_UPDATES_IN_PLACE);
  define<adagrad, Floats>(plugin,
                          "adagrad(Tensor param, Tensor grad, Tensor moment, Tensor learning_rate, "
                          "Tensor? master_param, float epsilon, bool multi_precision) "
                          "-> (Tensor param_out, Tensor moment_out, Tensor? master_param_out)",
                          "sgd add multiply divide sqrt", PD_OP_UPDATES_IN_PLACE);
  define<adamax, Floats>(
      plugin,
      "adamax(Tensor param, Tensor grad, Tensor learning_rate, Tensor moment, Tensor inf_norm, "
      "Tensor beta1_pow, Tensor? master_param, float beta1, float beta2, float epsilon, "
      "bool multi_precision) "
      "-> (Tensor param_out, Tensor moment_out, Tensor inf_norm_out, Tensor? master_param_out)",
      "sgd add subtract multiply divide abs maximum", PD_OP_UPDATES_IN_PLACE);
  define<adadelta, Floats>(
      plugin,
      "adadelta(Tensor param, Tensor grad, Tensor avg_squared_grad, Tensor avg_squared_update, "
      "Tensor learning_rate, Tensor? master_param, float rho, float epsilon, bool multi_precision) "
      "-> (Tensor param_out, Tensor avg_squared_grad_out, Tensor avg_squared_update_out, "
      "Tensor? master_param_out)",
      "sgd add multiply divide sqrt", PD_OP_UPDATES_IN_PLACE);
}

}  // namespace pd::composite::paddle
