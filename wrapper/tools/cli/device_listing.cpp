#include "device_listing.hpp"

#include <algorithm>

#include "common/arithmetic_words.hpp"
#include "common/text.hpp"
#include "console.hpp"

namespace cli {
namespace {

using common::Json;

// One faulty device must not hide the others.
std::string description_of(pd::Place place) {
  try {
    return place.description();
  } catch (const pd::Error& error) {
    print_warning(error.what());
    return "";
  }
}

std::string plugin_of(const std::string& device_type) {
  for (const PD_PluginInfo* plugin : common::loaded_plugins()) {
    // The host belongs to the runtime, so the CPU plugin is known by its name alone.
    if (device_type == (device_type == "cpu" ? plugin->name : plugin->device_type))
      return plugin->name;
  }
  return "";
}

// Without get_properties the runtime would start the device for its memory, which a listing must
// not do: a GPU would get a context.
bool gives_properties(const std::string& device_type) {
  const common::Plugins plugins = common::loaded_plugins();
  return device_type == "cpu" || std::any_of(plugins.begin(), plugins.end(), [&](auto* plugin) {
           return plugin->device_type == device_type && plugin->device_extension->get_properties;
         });
}

void add_properties(DeviceSummary& device, pd::Place place) {
  try {
    if (gives_properties(device.type)) device.properties = place.properties();
#define PD_ADD_IF_IT_HAS(dtype, name, size) \
  if (place.has_dtype(dtype)) device.dtypes.emplace_back(name);
    PD_FOR_EACH_DTYPE(PD_ADD_IF_IT_HAS)
#undef PD_ADD_IF_IT_HAS
  } catch (const pd::Error& error) {
    print_warning(error.what());
  }
}

}  // namespace

std::vector<DeviceSummary> loaded_devices() {
  std::vector<DeviceSummary> devices;
  for (const pd::Place place : pd::places()) {
    const std::string type = common::device_type_of(place);
    devices.push_back({place.name(), type, plugin_of(type), description_of(place)});
    add_properties(devices.back(), place);
    for (const PD_PluginInfo* plugin : common::loaded_plugins()) {
      if (plugin->name == devices.back().plugin) devices.back().arithmetic = plugin->arithmetic;
    }
  }
  return devices;
}

std::vector<std::string> property_lines(const DeviceSummary& device) {
  const PD_DeviceProperties& known = device.properties;
  std::vector<std::string> figures;
  if (known.total_memory) figures.push_back(std::to_string(known.total_memory >> 20U) + " MiB");
  if (known.compute_units) figures.push_back(common::counted(known.compute_units, "compute unit"));
  if (known.major || known.minor) {
    figures.push_back("architecture " + std::to_string(known.major) + "." +
                      std::to_string(known.minor));
  }
  std::vector<std::string> lines;
  if (!figures.empty()) lines.push_back(common::join(figures));
  constexpr size_t kDtypesPerLine = 9;
  for (size_t i = 0; i < device.dtypes.size(); ++i) {
    if (i % kDtypesPerLine == 0) lines.emplace_back(i == 0 ? "dtypes:" : "       ");
    lines.back() += " " + device.dtypes[i];
  }
  if (device.arithmetic != 0)
    lines.push_back("arithmetic: " + common::join(common::arithmetic_nouns(device.arithmetic)));
  return lines;
}

Json devices_json(const std::vector<DeviceSummary>& devices) {
  std::vector<Json> items;
  items.reserve(devices.size());
  for (const DeviceSummary& device : devices) {
    items.push_back(
        Json::object({{"name", device.name},
                      {"device_type", device.type},
                      {"plugin", device.plugin},
                      {"description", device.description},
                      {"total_memory", device.properties.total_memory},
                      {"compute_units", device.properties.compute_units},
                      {"major", device.properties.major},
                      {"minor", device.properties.minor},
                      {"dtypes", Json::array(device.dtypes)},
                      {"arithmetic", Json::array(common::arithmetic_keys(device.arithmetic))}}));
  }
  return Json::array(items);
}

}  // namespace cli
