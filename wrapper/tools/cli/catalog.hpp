// Loading plugins, and describing what they hold, for the subcommands to share.
#pragma once

#include <pdplug/place.hpp>

#include <map>
#include <set>

#include "json.hpp"

namespace cli {

using Plugins = std::vector<const PD_PluginInfo*>;

// A refusal is a failure here, because the user asked for these.
void load_named_plugins(const std::vector<std::string>& plugins);
// A refusal is only a warning here.
void load_findable_plugins();
Plugins loaded_plugins();

struct DeviceSummary {
  std::string name;
  std::string type;
  std::string plugin;  // empty for the host when there is no CPU plugin
  std::string description;
};
std::string device_type_of(pd::Place place);
std::string device_type_of(const PD_KernelInfo& kernel);
std::vector<DeviceSummary> loaded_devices();
Json devices_json(const std::vector<DeviceSummary>& devices);

struct OpSummary {
  const PD_OpInfo* info = nullptr;
  // By device type. PD_DTYPE_UNDEFINED stands for a kernel that takes every dtype.
  std::map<std::string, std::set<PD_DataType>> dtypes;
};
using OpSummaries = std::map<std::string, OpSummary>;

// Every op by name, with the kernels that `plugins` have for it.
OpSummaries summarise_ops(const Plugins& plugins);
Json ops_json(const OpSummaries& ops);
std::string ops_text(const OpSummaries& ops);

}  // namespace cli
