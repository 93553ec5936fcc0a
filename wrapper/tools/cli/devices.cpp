// pdplug devices
#include "commands.hpp"
#include "common/text.hpp"
#include "console.hpp"
#include "device_listing.hpp"
#include "loading.hpp"

namespace cli {
namespace {

using common::Json;

common::Plugins plugins_without_devices() {
  common::Plugins plugins;
  for (const PD_PluginInfo* plugin : common::loaded_plugins()) {
    if (*plugin->device_type && plugin->device_count == 0) plugins.push_back(plugin);
  }
  return plugins;
}

std::string device_list_json() {
  std::vector<Json> unavailable;
  for (const PD_PluginInfo* plugin : plugins_without_devices()) {
    unavailable.push_back(Json::object({{"device_type", plugin->device_type},
                                        {"plugin", plugin->name},
                                        {"reason", plugin->no_device_reason}}));
  }
  const Json report = Json::object(
      {{"devices", devices_json(loaded_devices())}, {"unavailable", Json::array(unavailable)}});
  return report.text() + "\n";
}

std::string device_list_text() {
  std::vector<std::vector<std::string>> rows;
  for (const DeviceSummary& device : loaded_devices()) {
    std::vector<std::string> lines = property_lines(device);
    if (!device.description.empty() || lines.empty())
      lines.insert(lines.begin(), device.description);
    for (size_t i = 0; i < lines.size(); ++i) rows.push_back({i == 0 ? device.name : "", lines[i]});
  }
  for (const PD_PluginInfo* plugin : plugins_without_devices()) {
    const std::string reason = plugin->no_device_reason;
    rows.push_back({plugin->device_type, reason.empty() ? "no devices" : "no devices: " + reason});
  }
  return common::table(rows);
}

}  // namespace

void list_devices(const ListOptions& options) {
  load_named_plugins(options.plugins);
  load_findable_plugins();
  print(options.json ? device_list_json() : device_list_text());
}

}  // namespace cli
