#include "dispatch/launch.hpp"

#include "device/stream_set.hpp"
#include "device/tracked_storage.hpp"
#include "dispatch/composite.hpp"
#include "dispatch/fallback.hpp"

namespace pdplug {
namespace {

// A device's kernel has failed with PD_ERROR_UNSUPPORTED. Other steps can fail with that code too.
struct Refusal : Error {
  explicit Refusal(const Error& reason) : Error(reason) {}
};

template <class Body>
void noting_refusal(const Device& device, Body&& body) try {
  body();
} catch (const Error& error) {
  if (error.code() == PD_ERROR_UNSUPPORTED && !device.is_host()) throw Refusal(error);
  throw;
}

// A composite queues nothing itself. Each call that it makes is ordered like any other.
[[gnu::noinline]] void run_composite(const Call& call, Device& device, Tensors inputs,
                                     Tensors outputs) {
  Stream& stream = device.streams().current();
  noting_refusal(device, [&] {
    const RunningComposite running(call);
    detail::invoke_kernel(call, *stream.context(), stream.native(), inputs, outputs);
  });
}

}  // namespace

bool outputs_overlap(Tensors outputs) {
  bool overlap = false;
  size_t position = 0;
  for_each_tensor(outputs, [&](const Tensor& output) {
    size_t other_position = 0;
    for_each_tensor(outputs, [&](const Tensor& other) {
      overlap |= other_position++ < position && (&other == &output || other.may_overlap(output));
    });
    ++position;
  });
  return overlap;
}

template <class Inputs, class Outputs>
[[gnu::noinline, gnu::flatten]] void run_kernel(const Call& call, const Plan& plan, Inputs inputs,
                                                Outputs outputs) {
  if (!plan.device)
    return detail::invoke_kernel(call, *plan.host_context, nullptr, inputs, outputs);
  Device& device = *plan.device;
  if (call.kernel.is_composite()) return run_composite(call, device, inputs, outputs);
  Stream& stream = device.streams().current();
  const auto for_each_access = [&](auto&& visit) {
    for_each_tensor(inputs, [&](const Tensor& input) { visit(*input.storage(), Access::kRead); });
    for_each_tensor(outputs, [&](const Tensor& output) {
      if (output.storage()) visit(*output.storage(), Access::kWrite);
    });
    // An op that writes an input goes through temporaries.cpp, which passes plain Tensors.
    if constexpr (std::is_same_v<Inputs, Tensors>) {
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (call.schema().inputs[i].is_written) visit(*inputs[i]->storage(), Access::kWrite);
      }
    }
  };
  queue_in_order(stream, for_each_access, [&] {
    const trace::Time begin = trace::is_on() ? trace::begin_work(stream) : trace::Time();
    noting_refusal(device, [&] {
      detail::invoke_kernel(call, *stream.context(), stream.native(), inputs, outputs);
    });
    const Schema* composite = RunningComposite::note_launch();
    if (trace::is_on()) trace::add_call(call, composite, device, inputs, outputs, begin);
  });
}

// It is the kernel that allocates, as under Paddle, so one that forgets to fails in both hosts.
template <class Inputs, class Outputs>
[[gnu::noinline]] void detail::launch_into_blank_outputs(const Call& call, const Plan& plan,
                                                         Inputs inputs, Outputs outputs) {
  const auto for_each_blank = [&](auto&& visit) {
    const OutputPlan* next = plan.outputs.data();
    for_each_tensor(outputs, [&](Tensor& output) {
      const OutputPlan& planned = *next++;
      if (planned.target == OutputPlan::Target::kBlank) visit(output, planned);
    });
  };
  try {
    for_each_blank([](Tensor& output, const OutputPlan& planned) {
      output.reset(planned.dtype, planned.dims, nullptr, planned.numel, 0, planned.layout);
    });
    run_kernel(call, plan, inputs, outputs);
    for_each_blank([](const Tensor& output, const OutputPlan&) { check_allocated(output); });
  } catch (...) {
    for_each_blank([](Tensor& output, const OutputPlan&) { output.replace(Tensor()); });
    throw;
  }
}

template void run_kernel(const Call&, const Plan&, Tensors, Tensors);
template void run_kernel(const Call&, const Plan&, FixedTensors<1>, FixedTensors<1>);
template void run_kernel(const Call&, const Plan&, FixedTensors<2>, FixedTensors<1>);
template void detail::launch_into_blank_outputs(const Call&, const Plan&, Tensors, Tensors);
template void detail::launch_into_blank_outputs(const Call&, const Plan&, FixedTensors<1>,
                                                FixedTensors<1>);
template void detail::launch_into_blank_outputs(const Call&, const Plan&, FixedTensors<2>,
                                                FixedTensors<1>);

[[gnu::noinline]] void detail::plan_and_launch(const Call& call, Tensors inputs, Tensors outputs) {
  Arena arena;
  const Plan plan = make_plan(call, inputs, outputs, arena);
  PlanCache::add(call, inputs, outputs, plan);
  launch(call, plan, inputs, outputs);
}

void detail::rethrow_with_context(const Call& call) {
  rethrow_in("op ", quote(call.schema().name), " on ", call.device.name, " (plugin ",
             quote(call.kernel.plugin), ")");
}

const Kernel& detail::next_kernel_or_rethrow(const Call& call) try {
  try {
    throw;
  } catch (const Refusal& refusal) {
    const Kernel* kernel =
        kernel_after_refusal(call.kernel, call.device, call.dtype, refusal.what());
    if (!kernel) throw;
    return *kernel;
  }
} catch (...) {
  rethrow_with_context(call);
}

void detail::fall_back_or_rethrow(const Call& call, Tensors inputs, Tensors outputs) {
  const Kernel& kernel = next_kernel_or_rethrow(call);
  Arena arena;
  run(Call(kernel, call.device, call.attrs, call.dtype, arena), inputs, outputs);
}

bool run_unless_refused(const Call& call, Tensors inputs, Tensors outputs) try {
  detail::find_plan_and_launch(call, inputs, outputs);
  return true;
} catch (...) {
  detail::next_kernel_or_rethrow(call);
  return false;
}

}  // namespace pdplug
