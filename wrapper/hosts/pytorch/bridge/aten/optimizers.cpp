// Fused Adam and AdamW, and the kernels of GradScaler.
//
// A fused optimizer keeps a step counter on the device for each parameter, and advances them all
// with _foreach_add_. So that this is one launch, and not one for each counter, the first step
// moves the counters side by side into one storage.
#include "mapping.hpp"

namespace bridge::optimizers {
namespace {

using Tensors = std::vector<Tensor>;

bool is_counter(const Tensor& x) {
  return x.dim() == 0 && x.scalar_type() == at::kFloat && x.device().type() == kDeviceType &&
         x.has_storage() && !x.is_neg() && !x.requires_grad();
}

// Moves only the counters that no other tensor shares memory with, so no view can notice.
void pack_counters(const Tensors& counters) {
  Tensors loose;
  for (const Tensor& counter : counters) {
    if (is_counter(counter) && counter.storage().use_count() == 1 &&
        counter.storage().nbytes() == sizeof(float) &&
        counter.unsafeGetTensorImpl()->allow_tensor_metadata_change()) {
      loose.push_back(counter);
    }
  }
  // A recorded move would be repeated at each replay, from the old values.
  if (loose.size() < 2 || checked(PD_PlaceIsRecording, place_of(loose[0].device()))) return;
  Tensors rows;
  for (const Tensor& counter : loose) rows.push_back(reshaped(counter, {1}));
  const Tensor packed = builtin("concat", {rows});
  for (size_t i = 0; i < loose.size(); ++i) {
    loose[i].unsafeGetTensorImpl()->set_storage_keep_dtype(packed.storage());
    loose[i].unsafeGetTensorImpl()->set_storage_offset(static_cast<int64_t>(i));
  }
}

// Calls `update` on one view for each run of counters that lie side by side.
void for_each_run(const Tensors& counters, c10::function_ref<void(const Tensor&)> update) {
  int64_t length = 0;
  for (size_t i = 0; i < counters.size(); ++i) {
    const Tensor& first = counters[i - length++];
    const bool goes_on = i + 1 < counters.size() && counters[i + 1].is_alias_of(first) &&
                         counters[i + 1].storage_offset() == first.storage_offset() + length;
    if (!goes_on) update(view_of(first, {std::exchange(length, 0)}, {1}));
    if (!counters[i].is_inference()) counters[i].unsafeGetTensorImpl()->bump_version();
  }
}

// These two kernels leave any other lists to PyTorch's loop over the tensors. They are not made by
// `map`, which would refuse a list of tensors on several devices.

void foreach_add_number(const c10::OperatorHandle& op, Stack* stack) {
  const Values arguments = torch::jit::last(stack, 2);
  const Tensors targets = arguments[0].toTensorVector();
  if (!std::ranges::all_of(targets, is_counter))
    return op.callBoxedForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd, *stack);
  for_each_run(targets, [&](const Tensor& run) { run.add_(arguments[1].toScalar()); });
  torch::jit::drop(stack, 2);
}

// A step that GradScaler skips is taken back by subtracting one tensor from every counter.
void foreach_subtract(const c10::OperatorHandle& op, Stack* stack) {
  const Values arguments = torch::jit::last(stack, 3);
  const Tensors targets = arguments[0].toTensorVector();
  const Tensors amounts = arguments[1].toTensorVector();
  bool is_one_amount =
      !amounts.empty() && targets.size() == amounts.size() && is_counter(amounts[0]);
  for (size_t i = 0; is_one_amount && i < targets.size(); ++i) {
    is_one_amount = is_counter(targets[i]) && amounts[i].is_same(amounts[0]) &&
                    !targets[i].is_alias_of(amounts[0]);
  }
  if (!is_one_amount)
    return op.callBoxedForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd, *stack);
  for_each_run(targets, [&](const Tensor& run) { run.sub_(amounts[0], arguments[2].toScalar()); });
  torch::jit::drop(stack, 3);
}

void require_one_float32(const Tensor& x) {
  require(!x.defined() || (x.numel() == 1 && x.scalar_type() == at::kFloat && !x.is_cpu()));
}

// If the tensors fill their memory in one order, such as channels-last, they become vectors, which
// no kernel needs a copy of. The first must be defined.
Results in_memory_order(Results tensors) {
  const Tensor first = tensors[0];
  const auto is_alike = [&](const Tensor& x) {
    return !x.defined() || x.strides() == first.strides();
  };
  if (first.is_contiguous() || !first.is_non_overlapping_and_dense() ||
      !std::ranges::all_of(tensors, is_alike)) {
    return tensors;
  }
  for (Tensor& x : tensors) x = x.defined() ? view_of(x, {x.numel()}, {1}) : x;
  return tensors;
}

void fused_adam(Call& call, bool decoupled) {
  const Tensors params = call[0].toTensorVector(), grads = call[1].toTensorVector();
  const Tensors means = call[2].toTensorVector(), squares = call[3].toTensorVector();
  const Tensors peaks = call[11].toBool() ? call[4].toTensorVector() : Tensors(params.size());
  const Tensors steps = call[5].toTensorVector();
  const double beta1 = call[7].toDouble(), beta2 = call[8].toDouble();
  const Tensor& grad_scale = unbox(call[13], As<Tensor>());
  const Tensor& found_inf = unbox(call[14], As<Tensor>());
  // The learning rate is a number, or a tensor on the CPU or on the device.
  const Tensor given_rate = call[6].isTensor() ? call[6].toTensor() : Tensor();
  const Tensor rate_factor = given_rate.defined() && !given_rate.is_cpu() ? given_rate : Tensor();
  const double rate = rate_factor.defined()  ? 1
                      : given_rate.defined() ? given_rate.item().toDouble()
                                             : call[6].toDouble();

  require(beta1 >= 0 && beta1 < 1 && beta2 >= 0 && beta2 < 1);
  require(!rate_factor.defined() || (rate_factor.numel() == 1 && rate_factor.is_floating_point()));
  require_one_float32(grad_scale);
  require_one_float32(found_inf);
  for (const Tensors* list : {&grads, &means, &squares, &peaks, &steps})
    require(list->size() == params.size());
  for (size_t i = 0; i < params.size(); ++i) {
    require_floats({params[i], grads[i]});
    require_floats({means[i], squares[i], peaks[i]});
    require(steps[i].numel() == 1 && steps[i].is_floating_point());
    for (const Tensor* state : {&grads[i], &means[i], &squares[i], &peaks[i]})
      require(!state->defined() || state->sizes() == params[i].sizes());
  }

  pack_counters(steps);
  for (size_t i = 0; i < params.size(); ++i) {
    const Results t = in_memory_order({params[i], grads[i], means[i], squares[i], peaks[i]});
    builtin_all(
        "adam_step", {t[0], t[1], t[2], t[3], t[4], steps[i], rate_factor, grad_scale, found_inf},
        {rate, beta1, beta2, call[10].toDouble(), call[9].toDouble(), decoupled, call[12].toBool()},
        {t[0], t[2], t[3], t[4].defined() ? Output(t[4]) : output_if(false),
         grad_scale.defined() ? Output(t[1]) : output_if(false)});
  }
}

void unscale(const Tensors& grads, const Tensor& found_inf, const Tensor& inverse_scale) {
  require_one_float32(found_inf);
  require_one_float32(inverse_scale);
  for (const Tensor& grad : grads) require_floats({grad});
  for (const Tensor& grad : grads) {
    const Tensor x = in_memory_order({grad})[0];
    builtin_all("unscale_and_check", {x, inverse_scale, found_inf}, {}, {x, found_inf});
  }
}

void update_scale(const Tensor& scale, const Tensor& good_steps, const Tensor& found_inf,
                  double growth, double backoff, int64_t interval) {
  require_one_float32(scale);
  require_one_float32(found_inf);
  require(good_steps.numel() == 1 && good_steps.scalar_type() == at::kInt && !good_steps.is_cpu());
  require(interval >= 1 && interval <= INT32_MAX);
  builtin_all("update_loss_scale", {scale, good_steps, found_inf}, {growth, backoff, interval},
              {scale, good_steps});
}

const Family kOptimizers([] {
  map_boxed("_fused_adam_ _fused_adam_.tensor_lr", [](Call& call) { fused_adam(call, false); });
  map_boxed("_fused_adamw_ _fused_adamw_.tensor_lr", [](Call& call) { fused_adam(call, true); });
  map("_amp_foreach_non_finite_check_and_unscale_", unscale);
  map("_amp_update_scale_", update_scale);
  using torch::CppFunction;
  torch::Library& library = aten_library(kKey);
  library.impl("_foreach_add_.Scalar", CppFunction::makeFromBoxedFunction<foreach_add_number>());
  library.impl("_foreach_sub_.List", CppFunction::makeFromBoxedFunction<foreach_subtract>());
});

}  // namespace
}  // namespace bridge::optimizers
