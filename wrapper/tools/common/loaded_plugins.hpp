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

struct OpSummary {
  const PD_OpInfo* info = nullptr;
  // The dtypes of the op's kernels, by device type. PD_DTYPE_UNDEFINED stands for a kernel that
  // takes every dtype.
  std::map<std::string, std::set<PD_DataType>> dtypes;
};
using OpSummaries = std::map<std::string, OpSummary>;

// Returns every op by name, with the kernels that `plugins` have for it.
OpSummaries summarise_ops(const Plugins& plugins);

}  // namespace common
