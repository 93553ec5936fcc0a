// Describing the devices of the loaded plugins, as text and as JSON.
#pragma once

#include "common/json.hpp"
#include "common/loaded_plugins.hpp"

namespace cli {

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

}  // namespace cli
