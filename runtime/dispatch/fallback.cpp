#include "dispatch/fallback.hpp"

#include <cstdlib>
#include <forward_list>

#include "dispatch/call.hpp"
#include "dispatch/copy.hpp"

namespace pdplug {

const Kernel& fallback_kernel(const Op& op, const Device& device, PD_DataType dtype,
                              PD_DataLayout layout) {
  const Kernel* kernel = op.find_kernel(host_device().type(), dtype, layout);
  if (!kernel) op.fail_without_kernel(device, dtype);
  const char* setting = std::getenv("PDPLUG_FALLBACK");
  const std::string_view policy = setting && *setting ? setting : "warn";
  if (policy == "error")
    op.fail_without_kernel(device, dtype, " (PDPLUG_FALLBACK=error forbids the CPU's)");
  if (policy != "warn" && policy != "allow") {
    fail(PD_ERROR_INVALID_ARGUMENT, "PDPLUG_FALLBACK is ", quote(policy),
         "; it must be warn, allow or error");
  }
  if (policy == "warn" && op.first_fallback()) {
    warn(concat("op ", quote(op.schema.name), " has no ", dtype, " kernel on ", device.type().name,
                ", so it runs on the CPU (PDPLUG_FALLBACK=allow silences this)"));
  }
  return *kernel;
}

void Call::run_on_host(Tensors inputs, Tensors outputs) const {
  std::forward_list<Tensor> kept;
  const auto on_host = [&](Tensors arguments, auto&& counterpart) {
    std::vector<Tensor*> mapped;
    for (Tensor* argument : arguments) {
      std::vector<Tensor*> items;
      for_each_tensor(argument, [&](Tensor& tensor) {
        items.push_back(&kept.emplace_front(counterpart(tensor)));
      });
      if (argument && argument->is_list()) kept.emplace_front().make_list(items);
      mapped.push_back(argument ? &kept.front() : nullptr);
    }
    return mapped;
  };
  const bool writes_view = kernel_.schema->has(Schema::kWritesView);
  const auto host_inputs =
      on_host(inputs, [](const Tensor& input) { return to(input, {&host_device()}); });
  const auto host_outputs = on_host(outputs, [&](const Tensor& output) {
    Tensor blank;
    if (output.storage()) output.check_writable();
    if (output.storage() && output.place() != &device_) {
      fail(PD_ERROR_INVALID_ARGUMENT, "an output is on ", output.place()->name,
           ", but the call runs on ", device_.name);
    }
    if (!kernel_.schema->infer()) blank.describe(output.dtype(), output.dims());
    return blank;
  });
  Call(kernel_, host_device(), attrs_).run_adapted(host_inputs, host_outputs);

  std::vector<const Tensor*> computed;
  for_each_tensor(host_outputs, [&](const Tensor& result) { computed.push_back(&result); });
  auto next = computed.begin();
  for_each_tensor(outputs, [&](Tensor& output) {
    const Tensor& result = **next++;
    if (!output.storage()) {
      output = to(result, {&device_});
    } else if (output.dtype() != result.dtype()) {
      fail(PD_ERROR_WRONG_TYPE, "an output is ", output.dtype(), ", but its result is ",
           result.dtype());
    } else {
      copy(writes_view
               ? output.with_geometry(result.dims(), result.strides().data(), result.offset())
               : output,
           result, Blocking::kYes);
    }
  });
}

}  // namespace pdplug
