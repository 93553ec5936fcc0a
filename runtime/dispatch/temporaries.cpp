// The launch for tensors that the kernel cannot take as they are. It gets temporaries instead, and
// the caller's outputs get the results afterwards. Falling back to the host is one such case.
#include "copy/copy.hpp"
#include "device/allocate.hpp"
#include "dispatch/fallback.hpp"
#include "dispatch/launch.hpp"
#include "verify/verify.hpp"

namespace pdplug {
namespace {

class TemporariesLaunch {
 public:
  TemporariesLaunch(const Call& call, const Plan& plan, Recorder* recorder)
      : call_(call), plan_(plan), recorder_(recorder) {}

  void run(Tensors given_inputs, Tensors given_outputs) {
    const Schema& schema = call_.schema();
    const OutputPlan* next_output = plan_.outputs.data();
    const Tensors outputs = map_arguments(
        "output", schema.outputs, given_outputs, arena_, temporaries_,
        [&](Tensor& output, size_t, size_t) { return kernel_output(output, *next_output++); });
    const InputPlan* next_input = plan_.inputs.data();
    const Tensors inputs =
        map_arguments("input", schema.inputs, given_inputs, arena_, temporaries_,
                      [&](Tensor& input, size_t index, size_t) {
                        return kernel_input(input, index, *next_input++, given_inputs, outputs);
                      });

    if (plan_.is_verified && !recorder_ && verify::is_on()) {
      verify::run_and_verify(call_, plan_, inputs, outputs);
    } else if (!recorder_ || !recorder_->take_kernel(call_, inputs, outputs)) {
      run_kernel<Tensors, Tensors>(call_, plan_, inputs, outputs);
    }

    for (const auto& [given, dense] : written_copies_) copy(given, *dense, Blocking::kNo);
    pending_.commit(call_.falls_back() ? &call_.device : nullptr, PD_ERROR_INVALID_ARGUMENT);
    for (size_t i = 0; i < given_outputs.size(); ++i) {
      const ArgDef& def = call_.kernel.args.outputs[i];
      if (def.names_layout())
        for_each_tensor(given_outputs[i], [&](Tensor& output) { output.set_layout(def.layout); });
    }
  }

 private:
  // Whether the kernel would overwrite input `index`, through another argument, as it reads it.
  bool is_overwritten(const Tensor& input, size_t index, Tensors inputs, Tensors outputs) const {
    const Schema& schema = call_.schema();
    const bool is_written = schema.inputs[index].is_written;
    bool overwritten = false;
    for (size_t i = 0; i < outputs.size(); ++i) {
      for_each_tensor(outputs[i], [&](const Tensor& output) {
        if (is_written && output.may_overlap(input))
          fail(PD_ERROR_INVALID_ARGUMENT, "the op writes it, and it overlaps an output");
        overwritten |= overwrites(call_, output, input) &&
                       !(schema.updates(i, index) && output.dtype() == input.dtype() &&
                         output.same_elements(input));
      });
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (i == index || !schema.inputs[i].is_written || !inputs[i]->may_overlap(input)) continue;
      if (is_written)
        fail(PD_ERROR_INVALID_ARGUMENT, "the op writes both it and ", quote(schema.inputs[i].name),
             ", which overlap");
      overwritten = true;
    }
    return overwritten;
  }

  Tensor* kernel_input(Tensor& given, size_t index, const InputPlan& plan, Tensors inputs,
                       Tensors outputs) {
    const ArgDef& def = call_.kernel.args.inputs[index];
    const bool is_written = call_.schema().inputs[index].is_written;
    if (is_written) given.check_writable();
    Tensor* input = &given;
    if (const auto view = plan.needs_layout_view ? given.in_layout(def.layout) : std::nullopt)
      input = &temporaries_.emplace_front(*view);
    if (is_overwritten(*input, index, inputs, outputs) || plan.needs_copy) {
      Tensor& dense =
          temporaries_.emplace_front(make_tensor(call_.kernel_device(), plan.dtype, input->dims()));
      dense.set_layout(input->layout());
      copy(dense, *input, Blocking::kNo);
      if (is_written) written_copies_.emplace_back(*input, &dense);
      input = &dense;
    }
    if (input != &given && given.lod()) input->set_lod(*given.lod());
    return input;
  }

  Tensor* kernel_output(Tensor& output, const OutputPlan& plan) {
    using Target = OutputPlan::Target;
    if (plan.target == Target::kNone) return nullptr;
    if (plan.target == Target::kInPlace) return &output;
    if (plan.target == Target::kView) {
      Tensor& whole = output.storage() ? temporaries_.emplace_front(output)
                                       : allocate_temporary(output, plan, call_.device);
      Tensor& view = with_view(whole, plan);
      if (!call_.falls_back()) return &view;
      return &with_view(allocate_temporary(view, plan, host_device()), plan);
    }
    Tensor& temporary = pending_.temporary_for(output);
    temporary.describe(plan.dtype, call_.infers ? plan.dims : output.dims());
    temporary.set_layout(plan.layout);
    return &temporary;
  }

  // A temporary for `output`, with enough new storage for the planned view.
  Tensor& allocate_temporary(Tensor& output, const OutputPlan& plan, Device& device) {
    const int64_t bytes = bytes_for_view(plan);
    Tensor& temporary = pending_.temporary_for(output);
    temporary.describe(plan.dtype, {});
    allocate(temporary, device, bytes);
    return temporary;
  }

  const Call& call_;
  const Plan& plan_;
  Recorder* recorder_;
  SmallList<Tensor> temporaries_;
  // Each input that the op writes, with the copy that the kernel got in its place.
  std::vector<std::pair<Tensor, const Tensor*>> written_copies_;
  PendingOutputs pending_;
  Arena arena_;
};

}  // namespace

[[gnu::noinline]] void launch_through_temporaries(const Call& call, const Plan& plan,
                                                  Tensors inputs, Tensors outputs) {
  std::shared_ptr<Recorder> recorder;
  if (recorders_exist()) {
    recorder = recorder_for(call.device);
    if (recorder && recorder->take_call(call, plan, inputs, outputs)) return;
    for_each_tensor(inputs, check_has_values);
    for_each_tensor(outputs, check_has_values);
  }
  const auto launch = [&] { TemporariesLaunch(call, plan, recorder.get()).run(inputs, outputs); };
  call.falls_back() ? run_fallback(call.schema().name, call.device, call.dtype, launch) : launch();
}

}  // namespace pdplug
