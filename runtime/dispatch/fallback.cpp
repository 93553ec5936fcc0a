#include "dispatch/fallback.hpp"

#include <cstdlib>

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
    warn(concat("op ", quote(op.schema.name), " has no ", kernel_words(dtype), " on ",
                device.type().name,
                ", so it runs on the CPU (PDPLUG_FALLBACK=allow silences this)"));
  }
  return *kernel;
}

}  // namespace pdplug
