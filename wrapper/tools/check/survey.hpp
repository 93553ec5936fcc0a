// What a plugin holds, learnt from a child process.
#pragma once

#include <pdplug/catalog.h>

#include <set>

#include "check/result.hpp"
#include "common/abi_version.hpp"

namespace check {

// One kernel, for one of the dtypes that it takes.
struct KernelEntry {
  size_t index;  // in PD_PluginInfo::kernels
  std::string op;
  PD_DataType dtype;
  uint32_t tier;      // 0 for the plugin's own op
  std::string label;  // "add float32"
  bool has_device;
};

struct BuiltInOp {
  uint32_t tier = 0;
  std::string signature;
  std::set<PD_DataType> dtypes;  // those of the CPU plugin's kernels
};

struct Survey {
  std::string refusal;  // why it cannot be loaded; all else is then empty
  std::string name;
  std::string version;
  std::string path;
  common::AbiVersion abi;
  std::string device_type;
  std::vector<std::string> devices;
  std::string no_device_reason;
  std::vector<KernelEntry> kernels;  // by tier, op and dtype; references are left out
  std::vector<std::string> set_aside;
  std::set<std::string> ops_without_schema;
  std::set<std::string> own_ops;
  std::set<std::string> ops_without_kernels;
  std::map<std::string, BuiltInOp> built_in;
};

Survey survey_plugin(const std::string& plugin, double timeout);

bool is_for_host(const PD_KernelInfo& kernel);

// Whether it is an order of the dims, such as NHWC.
inline bool names_layout(PD_DataLayout layout) {
  return layout != PD_LAYOUT_ANY && layout != PD_LAYOUT_STRIDED;
}

// In a process that has loaded the op's plugin.
bool has_inference(const char* op);

// In a process that has loaded it: the kernel that gives the right results for one of a plugin's
// own ops, or null.
const PD_KernelInfo* reference_kernel(const PD_PluginInfo& plugin, const PD_KernelInfo& kernel,
                                      PD_DataType dtype);

// A kernel's op, from its signature.
inline std::string op_in(const std::string& signature) {
  return signature.substr(0, signature.find('('));
}

}  // namespace check
