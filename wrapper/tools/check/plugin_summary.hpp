// A summary of a plugin's devices, ops and kernels. A child process loads the plugin and sends the
// summary back, so that a plugin that crashes cannot take the command with it.
//
// A built-in op is one that pdplug defines, and has a tier of 1 or more. An "own op" is one that
// the plugin defines, and has the tier 0.
#pragma once

#include <pdplug/catalog.h>
#include <pdplug/place.hpp>

#include <set>

#include "check/result.hpp"
#include "common/abi_version.hpp"

namespace check {

struct CustomCase;

// One kernel or composite, for one of the dtypes that it takes.
struct KernelEntry {
  static constexpr size_t kComposite = SIZE_MAX;

  size_t index;  // in PD_PluginInfo::kernels, or kComposite
  std::string op;
  PD_DataType dtype;
  uint32_t tier;      // 0 for the plugin's own op
  std::string label;  // "add float32"
  bool has_device;
  std::vector<const CustomCase*> custom_cases{};  // if there are any, they replace the kit's cases
};

struct BuiltInOp {
  uint32_t tier = 0;
  uint32_t level = 0;
  // The first of float32, bool, int64 and int8 that it takes.
  PD_DataType usual_dtype = PD_DTYPE_UNDEFINED;
  std::string signature;
  std::set<PD_DataType> dtypes;  // those of the CPU plugin's kernels
};

struct PluginSummary {
  std::string load_error;  // empty if the plugin loads; if not, nothing else is known
  std::string name;
  std::string version;
  std::string path;
  common::AbiVersion abi;
  uint32_t arithmetic = 0;  // the PD_ARITHMETIC_* bits that its kernels are held to
  std::string device_type;
  std::vector<std::string> devices;
  std::string no_device_reason;
  std::vector<KernelEntry> kernels;  // sorted by tier, op and dtype; no reference kernels
  // The composites that the plugin's device, or else the host, runs for want of a kernel. Those
  // that the plugin itself defines are among `kernels` too.
  std::vector<KernelEntry> composites;
  std::vector<std::string> set_aside;        // signatures of kernels that do not match their op
  std::set<std::string> ops_without_schema;  // they have kernels, but no inference
  std::set<std::string> own_ops;
  std::set<std::string> ops_without_kernels;
  std::map<std::string, BuiltInOp> built_in;

  // Whether the plugin defines a device type, but found no such device.
  bool lacks_hardware() const { return !device_type.empty() && devices.empty(); }
};

PluginSummary summarise_plugin(const std::string& plugin, double timeout);

// Says that the plugin has no kernel for `op` in `dtype`. It names the `dtypes` that the op does
// have, or if there are none, an op that may have been meant.
std::string no_kernel_message(const PluginSummary& summary, const std::string& op,
                              const std::string& dtype, const std::vector<std::string>& dtypes);

// These two are for a process that has loaded the plugin. They give what an entry stands for, and
// where that runs.
const PD_KernelInfo& kernel_of(const PD_PluginInfo& plugin, const KernelEntry& entry);
pd::Place place_for(const PD_PluginInfo& plugin, const PD_KernelInfo& kernel);

bool is_for_host(const PD_KernelInfo& kernel);

// Whether `layout` is an order of the dims, such as NHWC.
inline bool is_dim_order(PD_DataLayout layout) {
  return layout != PD_LAYOUT_ANY && layout != PD_LAYOUT_STRIDED;
}

// Call this only in a process that has loaded the op's plugin.
bool has_inference(const PD_OpInfo& op);

// Returns the plugin's kernel that gives the right results for `kernel`, which is for an own op, or
// null if there is none. docs/check.md says how a plugin provides one.
const PD_KernelInfo* reference_kernel(const PD_PluginInfo& plugin, const PD_KernelInfo& kernel,
                                      PD_DataType dtype);

// Returns "add" for "pdplug::add", and for "add".
inline std::string unqualified_name(const std::string& op) { return op.substr(op.rfind(':') + 1); }

// Returns "add" for the signature "add(...)".
inline std::string op_name_in(const std::string& signature) {
  return signature.substr(0, signature.find('('));
}

}  // namespace check
