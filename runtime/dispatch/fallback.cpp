#include "dispatch/fallback.hpp"

#include <cstdlib>
#include <set>

#include "core/fork.hpp"
#include "trace/missed_kernels.hpp"

namespace pdplug {
namespace {

constexpr const char* kForbidden = " (PDPLUG_FALLBACK=error forbids the CPU's)";

PerProcess<std::set<std::string, std::less<>>> warned_ops;

// False if falling back is forbidden. `refusal` is the reason, if the kernel is there but refused.
bool apply_policy(std::string_view op, const Device& device, PD_DataType dtype,
                  std::optional<std::string_view> refusal = {}) {
  const char* setting = std::getenv("PDPLUG_FALLBACK");
  const std::string_view policy = setting && *setting ? setting : "warn";
  if (policy == "error") return false;
  if (policy == "report") {
    report_missed_kernels_at_exit();
  } else if (policy == "warn") {
    if (!warned_ops.lock()->emplace(op).second) return true;
    warn(concat("op ", quote(op), refusal ? " was refused by its " : " has no ",
                kernel_words(dtype), " on ", device.type().name,
                refusal ? concat(" (", *refusal, ")") : "",
                ", so it runs on the CPU (PDPLUG_FALLBACK=allow silences this, and =report ranks "
                "what was missed)"));
  } else if (policy != "allow") {
    fail(PD_ERROR_INVALID_ARGUMENT, "PDPLUG_FALLBACK is ", quote(policy),
         "; it must be warn, allow, report or error");
  }
  return true;
}

}  // namespace

const Kernel& fallback_kernel(const Op& op, const Device& device, PD_DataType dtype,
                              PD_DataLayout layout) {
  const DeviceType& host = host_device().type();
  const Kernel* kernel = op.find_kernel(host, dtype, layout, op.definition_on(device.type()));
  if (!kernel) {
    const Kernel* namesake = op.find_kernel(host, dtype, layout);
    op.fail_without_kernel(device, dtype,
                           namesake
                               ? concat(" (the CPU's kernel in plugin ", quote(namesake->plugin),
                                        " is for another op of that name)")
                               : "");
  }
  if (!apply_policy(op.schema.name, device, dtype))
    op.fail_without_kernel(device, dtype, kForbidden);
  return *kernel;
}

const Kernel* kernel_after_refusal(const Kernel& refuser, const Device& device, PD_DataType dtype,
                                   std::string_view reason) {
  const Schema& schema = *refuser.schema;
  const Kernel* kernel = find_op(schema.name.c_str())
                             .find_kernel(host_device().type(), dtype, PD_LAYOUT_NCHW, &schema);
  return kernel && apply_policy(schema.name, device, dtype, reason) ? kernel : nullptr;
}

void permit_fallback(std::string_view op, const Device& device, PD_DataType dtype) {
  if (apply_policy(op, device, dtype)) return;
  fail(PD_ERROR_UNSUPPORTED, "op ", quote(op), " has no ", kernel_words(dtype), " on ",
       device.type().name, kForbidden);
}

void count_fallback(std::string_view op, Device& device, PD_DataType dtype, double seconds) {
  count_missed_kernel(op, device.type().name, dtype, seconds);
  if (trace::is_on()) trace::add_fallback(op, device, dtype, seconds);
}

}  // namespace pdplug
