// One step of an optimizer, and the loss scaling that goes with it in 16-bit training. Callers give
// the inputs as the outputs, to update in place.
#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

Input require_one_float(Input input) { return input.require_dtype(kFloats).require_elements(1); }

// The state of an optimizer has the shape of the parameter, and is float32 if that has 16 bits.
Input require_state(Input param, Input state) {
  return state.require_dtype(widened(param.dtype())).require_shape(param.dims());
}

void describe_sgd(const OpArguments& op) {
  const Input param = op.input(0).require_dtype(op.dtypes());
  require_one_float(op.input(1));
  op.input(2).require_like(param);
  op.describe_like(0, param);
  if (op.attr(0).flag())
    op.describe_like(1, require_state(param, op.required_input(3, op.attr(0))));
}

void describe_adam(const OpArguments& op) {
  const Input param = op.input(0).require_dtype(op.dtypes());
  const Attribute multi_precision = op.attr(5);
  const Attribute amsgrad = op.attr(7);
  op.input(1).require_like(param);
  require_one_float(op.input(2));
  op.input(9).require_dtype(kBool).require_elements(1);
  op.describe_like(0, param);
  op.describe_like(1, require_state(param, op.input(3)));
  op.describe_like(2, require_state(param, op.input(4)));
  if (amsgrad.flag()) op.describe_like(3, require_state(param, op.required_input(5, amsgrad)));
  for (const size_t i : {0, 1}) {
    const Input power = require_one_float(op.input(6 + i));
    if (!op.attr(6).flag()) op.describe_like(4 + i, power);
  }
  if (multi_precision.flag())
    op.describe_like(6, require_state(param, op.required_input(8, multi_precision)));
}

Input require_one_float32(Input input) {
  return input.require_dtype(PD_DTYPE_FLOAT32).require_elements(1);
}

void describe_adam_step(const OpArguments& op) {
  const Input param = op.input(0).require_dtype(op.dtypes());
  const Input moment1 = op.input(2).require_dtype(kFloats).require_shape(param.dims());
  const Input grad = op.input(1).require_like(param);
  require_one_float(op.input(5));
  require_one_float(op.input(6));
  require_one_float32(op.input(8));
  for (const size_t i : {1, 2}) {
    const double beta = op.attr(i).number();
    if (!(beta >= 0 && beta < 1)) op.attr(i).refuse("is ", beta, "; it must be in [0, 1)");
  }
  op.describe_like(0, param);
  op.describe_like(1, moment1);
  op.describe_like(2, op.input(3).require_like(moment1));
  op.describe_like(3, op.input(4).require_like(moment1));
  if (require_one_float32(op.input(7))) op.describe_like(4, grad);
}

void describe_unscale_and_check(const OpArguments& op) {
  require_one_float32(op.input(1));
  op.describe_like(0, op.input(0).require_dtype(op.dtypes()));
  op.describe_like(1, require_one_float32(op.input(2)));
}

void describe_update_loss_scale(const OpArguments& op) {
  require_one_float32(op.input(2));
  op.attr(2).check_at_least(1);
  op.describe_like(0, op.input(0).require_dtype(op.dtypes()).require_elements(1));
  op.describe_like(1, op.input(1).require_dtype(PD_DTYPE_INT32).require_elements(1));
}

constexpr OpRow kOptimizerOps[] = {
    {kSince1_1, kTorchTraining, kFused,
     "adam_step(Tensor param, Tensor grad, Tensor moment1, Tensor moment2, Tensor? moment2_max, "
     "Tensor step, Tensor? rate_factor, Tensor? grad_scale, Tensor? found_inf, "
     "Scalar learning_rate = 0.001, Scalar beta1 = 0.9, Scalar beta2 = 0.999, "
     "Scalar epsilon = 1e-8, Scalar weight_decay = 0, bool decoupled = true, "
     "bool maximize = false) -> (Tensor param_out, Tensor moment1_out, Tensor moment2_out, "
     "Tensor? moment2_max_out, Tensor? grad_out)",
     "AdamW, or without `decoupled` Adam, as in PyTorch. It updates the moments `m` and `v`, which "
     "share any float dtype, and subtracts `rate * m / (1 - beta1 ** step) / (sqrt(v / (1 - beta2 "
     "** step)) + epsilon)`. `rate` is `learning_rate * rate_factor`. That factor and `step`, "
     "which counts from 1, are each one float. `grad` is first divided by `grad_scale`, which "
     "gives `grad_out`, and then negated for `maximize`. `weight_decay * param` is added to it, or "
     "with `decoupled` is multiplied by `rate` and taken from `param`. With `moment2_max`, the "
     "running maximum of `v` is kept and used. Unless `found_inf` is 0, each output copies its "
     "input. `grad_scale` and `found_inf` are each one float32.",
     infer<kFloats, describe_adam_step>,
     Samples{"param=[3,4] grad=[3,4] moment1=[3,4] moment2=[3,4]>0 step=float32[]>0 "
             "weight_decay=0.01; "
             "param=[3,4] grad=[3,4] moment1=wide[3,4] moment2=wide[3,4]>0 moment2_max=wide[3,4]>0 "
             "step=float32[]>0 rate_factor=float32[] grad_scale=float32[]>0 found_inf=float32[]",
             "param=[2048,1024] grad=[2048,1024] moment1=[2048,1024] moment2=[2048,1024]>0 "
             "step=float32[]>0 weight_decay=0.01"},
     Schema::kUpdatesInPlace},
    {kSince1_1, kTorchTraining, kFused,
     "unscale_and_check(Tensor x, Tensor inverse_scale, Tensor found_inf) "
     "-> (Tensor out, Tensor found_inf_out)",
     "`x * inverse_scale`. `found_inf_out` is 1 if `x` holds a NaN or an infinity, and otherwise "
     "`found_inf`. The scale and the flag are each one float32.",
     infer<kFloats, describe_unscale_and_check>,
     Samples{"x=[3,4] inverse_scale=float32[] found_inf=float32[]",
             "x=[2048,1024] inverse_scale=float32[] found_inf=float32[]"},
     Schema::kUpdatesInPlace},
    {kSince1_1, kTorchTraining, kComposite,
     "update_loss_scale(Tensor scale, Tensor good_steps, Tensor found_inf, Scalar growth = 2, "
     "Scalar backoff = 0.5, int interval = 2000) -> (Tensor scale_out, Tensor good_steps_out)",
     "Unless the float32 `found_inf` is 0, it multiplies `scale` by `backoff` and resets the int32 "
     "`good_steps`. Otherwise it counts a good step. When the count reaches `interval` it is "
     "reset, and `scale` is multiplied by `growth` if the product is finite. Each tensor is one "
     "element.",
     infer<kFloats, describe_update_loss_scale>,
     Samples{"scale=[] good_steps=int32[]<3 found_inf=float32[] interval=3",
             "scale=[] good_steps=int32[]<3 found_inf=float32[]"},
     Schema::kUpdatesInPlace},
    {kSince1_0, kPaddleTraining, kComposite,
     "sgd(Tensor param, Tensor learning_rate, Tensor grad, Tensor? master_param, "
     "bool multi_precision = false) -> (Tensor param_out, Tensor? master_param_out)",
     "`param - learning_rate * grad`, where the rate is one element of any float dtype. With "
     "`multi_precision` the wide "
     "`master_param` is updated instead, and `param_out` is that, rounded.",
     infer<kFloats, describe_sgd>,
     Samples{
         "param=[3,4] learning_rate=[1] grad=[3,4]; "
         "param=[3,4] learning_rate=wide[1] grad=[3,4] master_param=wide[3,4] multi_precision=true",
         "param=[2048,1024] learning_rate=wide[1] grad=[2048,1024]"},
     Schema::kElementwise},
    {kSince1_0, kPaddleTraining, kFused,
     "adam(Tensor param, Tensor grad, Tensor learning_rate, Tensor moment1, Tensor moment2, "
     "Tensor? moment2_max, Tensor beta1_pow, Tensor beta2_pow, Tensor? master_param, "
     "Tensor? skip_update, Scalar beta1 = 0.9, Scalar beta2 = 0.999, Scalar epsilon = 1e-8, "
     "bool lazy_mode = false, int64 min_row_size_to_use_multithread = 1000, "
     "bool multi_precision = false, bool use_global_beta_pow = false, bool amsgrad = false) "
     "-> (Tensor param_out, Tensor moment1_out, Tensor moment2_out, Tensor? moment2_max_out, "
     "Tensor? beta1_pow_out, Tensor? beta2_pow_out, Tensor? master_param_out)",
     "Updates the wide moments `m` and `v`, and subtracts `learning_rate * m / (1 - beta1_pow) / "
     "(sqrt(v / (1 - beta2_pow)) + epsilon)`. With `amsgrad`, the running maximum of `v` is kept "
     "and used. The rate and the powers are each one element of any float dtype. A power is "
     "multiplied by its beta unless "
     "`use_global_beta_pow`. `multi_precision` is as for `sgd`. If the bool `skip_update` holds, "
     "each output copies its input. `lazy_mode` and the row size are ignored.",
     infer<kFloats, describe_adam>,
     Samples{
         "param=[3,4] grad=[3,4] learning_rate=wide[1] moment1=wide[3,4] moment2=wide[3,4] "
         "moment2_max=wide[3,4] beta1_pow=wide[1] beta2_pow=wide[1] skip_update=bool[1] beta1=0.5 "
         "amsgrad=true",
         "param=[2048,1024] grad=[2048,1024] learning_rate=wide[1] moment1=wide[2048,1024] "
         "moment2=wide[2048,1024] beta1_pow=wide[1] beta2_pow=wide[1]"},
     Schema::kElementwise},
};

}  // namespace

OpRows optimizer_ops() { return rows_of(kOptimizerOps); }

}  // namespace pdplug
