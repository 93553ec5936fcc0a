// One step of an optimizer. Callers give the inputs as the outputs, to update in place.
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

constexpr OpRow kOptimizerOps[] = {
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
