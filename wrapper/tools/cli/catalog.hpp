// Loading plugins, and printing their devices and ops, for the subcommands to share.
#pragma once

#include "common/json.hpp"
#include "common/loaded_plugins.hpp"

namespace cli {

// Fails if one of them cannot be loaded, because the user asked for these.
void load_named_plugins(const std::vector<std::string>& plugins);
// Loads every plugin on the search path, and only warns of those that cannot be loaded.
void load_findable_plugins();

struct DeviceSummary {
  std::string name;
  std::string type;
  std::string plugin;  // empty for the host when there is no CPU plugin
  std::string description;
  PD_DeviceProperties properties{};
  std::vector<std::string> dtypes{};
  uint32_t arithmetic = 0;  // the PD_ARITHMETIC_* bits that its plugin declares
};
std::vector<DeviceSummary> loaded_devices();
// Lines for the figures that are known, for the dtypes, and for any declared arithmetic.
std::vector<std::string> property_lines(const DeviceSummary& device);
common::Json devices_json(const std::vector<DeviceSummary>& devices);

common::Json ops_json(const common::OpSummaries& ops);
std::string ops_text(const common::OpSummaries& ops);

}  // namespace cli
