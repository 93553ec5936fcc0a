// Listing the plugins that this process has loaded, and the kernels that they have for each op.
#pragma once

#include <pdplug/place.hpp>

#include <map>
#include <set>
#include <string>
#include <vector>

namespace common {

using Plugins = std::vector<const PD_PluginInfo*>;
Plugins loaded_plugins();

// The device type is "sim" for the device "sim:0", and "cpu" for the host.
std::string device_type_of(pd::Place place);
std::string device_type_of(const PD_KernelInfo& kernel);

// The dtypes of an op's kernels, by device type. PD_DTYPE_UNDEFINED stands for a kernel that takes
// every dtype.
using KernelDtypes = std::map<std::string, std::set<PD_DataType>>;

// Of ops that share a name, the built-in one comes first.
struct OpsByName {
  bool operator()(const PD_OpInfo* a, const PD_OpInfo* b) const;
};
using OpSummaries = std::map<const PD_OpInfo*, KernelDtypes, OpsByName>;

// Returns every op, with the kernels that `plugins` have for it.
OpSummaries summarise_ops(const Plugins& plugins);

}  // namespace common
