#include "dispatch/fallback.hpp"

#include <cstdlib>
#include <set>

#include "core/fork.hpp"
#include "dispatch/composite.hpp"
#include "trace/missed_kernels.hpp"

namespace pdplug {
namespace {

constexpr const char* kForbidden = " (PDPLUG_FALLBACK=error forbids the CPU's)";

PerProcess<std::set<std::string, std::less<>>> warned_ops;

// False if falling back is forbidden. `explain` says why the device cannot run the op.
template <class Explain>
bool apply_policy(std::string_view op, Explain&& explain) {
  const char* setting = std::getenv("PDPLUG_FALLBACK");
  const std::string_view policy = setting && *setting ? setting : "warn";
  if (policy == "error") return false;
  if (policy == "report") {
    report_missed_kernels_at_exit();
  } else if (policy == "warn") {
    if (!warned_ops.lock()->emplace(op).second) return true;
    warn(concat("op ", quote(op), explain(),
                ", so it runs on the CPU (PDPLUG_FALLBACK=allow silences this, and =report ranks "
                "what was missed)"));
  } else if (policy != "allow") {
    fail(PD_ERROR_INVALID_ARGUMENT, "PDPLUG_FALLBACK is ", quote(policy),
         "; it must be warn, allow, report or error");
  }
  return true;
}

std::string has_no_kernel(const Device& device, PD_DataType dtype) {
  return concat(" has no ", kernel_words(dtype), " on ", device.type().name);
}

std::string what_composite_lacks(const Op& op, const Device& device, PD_DataType dtype) {
  const std::string unmet = unmet_needs(op, device.type(), dtype);
  return unmet.empty() ? "" : concat(" (its composite needs these kernels: ", unmet, ")");
}

const Op& qualified_op(const Schema& definition) {
  return find_op(definition.info().qualified_name);
}

// The host's kernel for the op, or else a composite that runs there. Null if it has neither.
const Kernel* host_kernel(const Op& op, PD_DataType dtype, PD_DataLayout layout) {
  const DeviceType& host = host_device().type();
  if (const Kernel* kernel = op.find_kernel(host, dtype, layout)) return kernel;
  const Kernel* composite = find_composite(op, host, dtype);
  return composite && composite->on_host ? composite->on_host : composite;
}

}  // namespace

const Kernel& fallback_kernel(const Op& op, const Device& device, PD_DataType dtype,
                              PD_DataLayout layout) {
  const Schema* definition = op.definition_on(device.type());
  const Kernel* kernel = host_kernel(definition ? qualified_op(*definition) : op, dtype, layout);
  const auto lacks = [&] { return what_composite_lacks(op, device, dtype); };
  if (!kernel) {
    const Kernel* namesake = op.find_kernel(host_device().type(), dtype, layout);
    op.fail_without_kernel(device, dtype,
                           namesake
                               ? concat(" (the CPU's kernel in plugin ", quote(namesake->plugin),
                                        " is for another op of that name)")
                               : lacks());
  }
  if (!apply_policy(op.schema.name, [&] { return has_no_kernel(device, dtype) + lacks(); }))
    op.fail_without_kernel(device, dtype, lacks() + kForbidden);
  return *kernel;
}

const Kernel* kernel_after_refusal(const Kernel& refuser, const Device& device, PD_DataType dtype,
                                   std::string_view reason) {
  const Op& op = qualified_op(*refuser.schema);
  if (!refuser.is_composite()) {
    if (const Kernel* composite = find_composite(op, device.type(), dtype)) return composite;
  }
  const Kernel* kernel = host_kernel(op, dtype, PD_LAYOUT_NCHW);
  const auto explain = [&] {
    return concat(" was refused by its ",
                  refuser.is_composite() ? "composite" : kernel_words(dtype), " on ",
                  device.type().name, " (", reason, ")");
  };
  return kernel && apply_policy(op.schema.name, explain) ? kernel : nullptr;
}

void permit_fallback(std::string_view op, const Device& device, PD_DataType dtype) {
  // A framework may map an op, and yet not every call of it.
  const auto explain = [&] { return has_no_kernel(device, dtype) + " for these arguments"; };
  if (!apply_policy(op, explain))
    fail(PD_ERROR_UNSUPPORTED, "op ", quote(op), explain(), kForbidden);
}

void count_fallback(std::string_view op, Device& device, PD_DataType dtype, double seconds) {
  count_missed_kernel(op, device.type().name, dtype, seconds);
  if (trace::is_on()) trace::add_fallback(op, device, dtype, seconds);
}

}  // namespace pdplug
