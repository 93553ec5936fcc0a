// Launching: running a planned call on its tensors' memory. What depends on addresses and streams
// is decided here: whether tensors overlap, and what must wait for what.
#pragma once

#include "device/recorder.hpp"
#include "dispatch/pending_outputs.hpp"
#include "dispatch/plan_cache.hpp"

struct PD_KernelContext {
  PD_KernelArgs args;
  pdplug::Attrs attrs;

  pdplug::Tensors inputs() const { return {args.inputs, args.input_count}; }
  pdplug::Tensors outputs() const { return {args.outputs, args.output_count}; }
};

namespace pdplug {

// Whether the kernel would overwrite `input` while it still reads it.
inline bool overwrites(const Call& call, const Tensor& output, const Tensor& input) {
  if (PD_LIKELY(!output.may_overlap(input))) return false;
  return !call.schema().has(Schema::kElementwise) ||
         (&output != &input && !output.same_elements(input));
}

// Whether some output meets another, or is the same handle.
bool outputs_overlap(Tensors outputs);

// Runs the kernel on tensors that suit it, in order with other work on their storage.
template <class Inputs, class Outputs>
void run_kernel(const Call& call, const Plan& plan, Inputs inputs, Outputs outputs);

// In temporaries.cpp: the launch for tensors that the kernel cannot take as they are. It serves for
// any others too, and is the only launch that looks for a recorder.
void launch_through_temporaries(const Call& call, const Plan& plan, Tensors inputs,
                                Tensors outputs);

namespace detail {

template <class Inputs, class Outputs>
[[gnu::always_inline]] inline PD_KernelContext kernel_context(const Call& call,
                                                              PD_DeviceContext* device,
                                                              C_Stream stream, Inputs inputs,
                                                              Outputs outputs) {
  const auto views = [](Tensors tensors) {
    return reinterpret_cast<const PD_TensorView* const*>(tensors.data());
  };
  return {{sizeof(PD_KernelArgs), device, stream, inputs.size(), inputs.data(), views(inputs),
           outputs.size(), outputs.data(), views(outputs)},
          call.attrs};
}

// The innermost step of every launch. `outputs` are those of the context.
template <class Outputs>
[[gnu::always_inline]] inline void enter_kernel(void (*kernel)(PD_KernelContext*),
                                                PD_KernelContext& context, Outputs outputs) {
  keeping_in_place(outputs, [&] { FailureScope::run(PD_ERROR_KERNEL, [&] { kernel(&context); }); });
}

template <class Inputs, class Outputs>
[[gnu::always_inline]] inline void invoke_kernel(const Call& call, PD_DeviceContext& device,
                                                 C_Stream stream, Inputs inputs, Outputs outputs) {
  PD_KernelContext context = kernel_context(call, &device, stream, inputs, outputs);
  enter_kernel(call.kernel.run, context, outputs);
}

template <class Inputs, class Outputs>
void launch_into_blank_outputs(const Call& call, const Plan& plan, Inputs inputs, Outputs outputs);

template <class Inputs, class Outputs>
[[gnu::always_inline]] inline void launch(const Call& call, const Plan& plan, Inputs inputs,
                                          Outputs outputs) {
  constexpr bool kHasOneOutput = std::is_same_v<Outputs, FixedTensors<1>>;
  bool needs_temporaries = plan.needs_temporaries || recorders_exist();
  for_each_tensor(outputs, [&](const Tensor& output) {
    for_each_tensor(inputs, [&](const Tensor& input) {
      if (overwrites(call, output, input)) needs_temporaries = true;
    });
  });
  if (!kHasOneOutput && plan.outputs.size() > 1 && outputs_overlap(outputs))
    fail(PD_ERROR_INVALID_ARGUMENT, "two of the outputs overlap");
  if (needs_temporaries) return launch_through_temporaries(call, plan, inputs, outputs);
  if (plan.has_blank_outputs) return launch_into_blank_outputs(call, plan, inputs, outputs);
  if (plan.device) return run_kernel(call, plan, inputs, outputs);
  invoke_kernel(call, *plan.host_context, nullptr, inputs, outputs);
}

void plan_and_launch(const Call& call, Tensors inputs, Tensors outputs);

template <class Inputs, class Outputs>
[[gnu::always_inline]] inline void find_plan_and_launch(const Call& call, Inputs inputs,
                                                        Outputs outputs) {
  CachedPlan* cached = PlanCache::find(call, inputs, outputs);
  if (!cached) return plan_and_launch(call, inputs, outputs);
  struct Pin {
    uint32_t& launches;
    ~Pin() { --launches; }
  } const pin{++cached->launches};
  launch(call, cached->plan, inputs, outputs);
}

// Throws the exception in flight again, naming the op and the device.
[[noreturn]] void rethrow_with_context(const Call& call);

// For the exception in flight. If a device's kernel has refused the call, gives the composite or
// the host's kernel that is next. Otherwise throws it again, naming the op and the device.
[[gnu::cold]] const Kernel& next_kernel_or_rethrow(const Call& call);
[[gnu::cold]] void fall_back_or_rethrow(const Call& call, Tensors inputs, Tensors outputs);

}  // namespace detail

// Plans the call, unless this thread has a plan for it, and launches it.
// The arguments are `Tensors`, or else one or two inputs and one output as `FixedTensors`.
template <class Inputs, class Outputs>
[[gnu::always_inline]] inline void run(const Call& call, Inputs inputs, Outputs outputs) {
  try {
    detail::find_plan_and_launch(call, inputs, outputs);
  } catch (...) {
    detail::fall_back_or_rethrow(call, inputs, outputs);
  }
}

// The same, but where the call would fall back because its kernel refuses it, this returns false.
bool run_unless_refused(const Call& call, Tensors inputs, Tensors outputs);

}  // namespace pdplug
