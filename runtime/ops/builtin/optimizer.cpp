// One step of an optimizer. Callers give the inputs as the outputs, to update in place.
#include "ops/builtin/definition.hpp"

namespace pdplug {
namespace {

Input one_float(Input input) { return input.of(kFloats).with_elements(1); }

// An optimizer keeps its state wide.
Input state_of(Input param, Input state) {
  return state.of(widened(param.dtype())).shaped(param.dims());
}

void describe_sgd(const OpArguments& op) {
  const Input param = op.input(0).of(kFloats);
  one_float(op.input(1));
  op.input(2).like(param);
  op.describe_like(0, param);
  if (op.attr(0).flag()) op.describe_like(1, state_of(param, op.needed_input(3, op.attr(0))));
}

void describe_adam(const OpArguments& op) {
  const Input param = op.input(0).of(kFloats);
  const Setting multi_precision = op.attr(5);
  const Setting amsgrad = op.attr(7);
  op.input(1).like(param);
  one_float(op.input(2));
  op.input(9).of(kBool).with_elements(1);
  op.describe_like(0, param);
  op.describe_like(1, state_of(param, op.input(3)));
  op.describe_like(2, state_of(param, op.input(4)));
  if (amsgrad.flag()) op.describe_like(3, state_of(param, op.needed_input(5, amsgrad)));
  for (const size_t i : {0, 1}) {
    const Input power = one_float(op.input(6 + i));
    if (!op.attr(6).flag()) op.describe_like(4 + i, power);
  }
  if (multi_precision.flag())
    op.describe_like(6, state_of(param, op.needed_input(8, multi_precision)));
}

constexpr Definition kOptimizerOps[] = {
    {kPaddleTraining,
     "sgd(Tensor param, Tensor learning_rate, Tensor grad, Tensor? master_param, "
     "bool multi_precision = false) -> (Tensor param_out, Tensor? master_param_out)",
     "`param - learning_rate * grad`, where the rate is one element of any float dtype. With "
     "`multi_precision` the wide "
     "`master_param` is updated instead, and `param_out` is that, rounded.",
     infer<describe_sgd>, Schema::kElementwise},
    {kPaddleTraining,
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
     infer<describe_adam>, Schema::kElementwise},
};

}  // namespace

Definitions optimizer_ops() { return all_of(kOptimizerOps); }

}  // namespace pdplug
