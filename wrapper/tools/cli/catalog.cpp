#include "catalog.hpp"

#include <algorithm>

#include "common/abi_version.hpp"
#include "common/arithmetic_words.hpp"
#include "common/text.hpp"
#include "console.hpp"

namespace cli {
namespace {

using common::Json;

std::vector<std::string> dtype_names(const std::set<PD_DataType>& dtypes) {
  if (dtypes.count(PD_DTYPE_UNDEFINED)) return {"any"};
  std::vector<std::string> names;
  names.reserve(dtypes.size());
  for (const PD_DataType dtype : dtypes) names.emplace_back(PD_DataTypeGetName(dtype));
  return names;
}

const char* level_name(const PD_OpInfo& op) {
  switch (op.level) {
    case PD_OP_LEVEL_CORE:
      return "core";
    case PD_OP_LEVEL_COMPOSITE:
      return "composite";
    case PD_OP_LEVEL_FUSED:
      return "fused";
    default:
      return "";
  }
}

std::vector<std::string> flag_names(const PD_OpInfo& op) {
  std::vector<std::string> names;
  if ((op.flags & PD_OP_ELEMENTWISE) != 0) names.emplace_back("elementwise");
  if ((op.flags & PD_OP_UPDATES_IN_PLACE) != 0) names.emplace_back("updates_in_place");
  return names;
}

// In the order of loading.
std::vector<const PD_KernelInfo*> composites_of(const PD_OpInfo& op) {
  std::vector<const PD_KernelInfo*> found;
  for (const PD_PluginInfo* plugin : common::loaded_plugins()) {
    std::copy_if(plugin->composites, plugin->composites + plugin->composite_count,
                 std::back_inserter(found), [&](auto* each) { return each->definition == &op; });
  }
  return found;
}

Json composites_json(const PD_OpInfo& op) {
  std::vector<Json> items;
  for (const PD_KernelInfo* composite : composites_of(op)) {
    items.push_back(Json::object({{"device_type", composite->device_type},
                                  {"dtype", dtype_names({composite->dtype})[0]},
                                  {"needs", composite->needs}}));
  }
  return Json::array(items);
}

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

void load_named_plugins(const std::vector<std::string>& plugins) {
  for (const std::string& plugin : plugins) pd::load_plugin(plugin);
}

void load_findable_plugins() {
  try {
    pd::checked(PD_LoadAllPlugins);
  } catch (const pd::Error& error) {
    for (const std::string_view refusal : common::split_lines(error.what())) print_warning(refusal);
  }
}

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

Json ops_json(const common::OpSummaries& ops) {
  std::vector<Json> items;
  for (const auto& [op, kernels] : ops) {
    Json::Members by_type;
    for (const auto& [type, dtypes] : kernels)
      by_type.emplace_back(type, Json::array(dtype_names(dtypes)));
    items.push_back(Json::object(
        {{"name", op->name},
         {"qualified_name", op->qualified_name},
         {"signature", op->signature},
         {"summary", op->summary},
         {"tier", op->tier},
         {"dtypes", Json::object(by_type)},
         {"composites", composites_json(*op)},
         {"since", common::AbiVersion{op->tier == 0 ? 0U : PD_ABI_MAJOR, op->since_minor}.json()},
         {"level", level_name(*op)},
         {"flags", Json::array(flag_names(*op))},
         {"defined_dtypes", Json::array(dtype_names({op->dtypes, op->dtypes + op->dtype_count}))},
         {"samples", op->samples}}));
  }
  return Json::array(items);
}

std::string ops_text(const common::OpSummaries& ops) {
  std::set<std::string_view> shared_names;
  for (const auto& [op, kernels] : ops) {
    if (pd::checked(PD_GetOp, op->name) != op) shared_names.insert(op->name);
  }
  std::string text;
  for (const auto& [op, kernels] : ops) {
    std::vector<std::vector<std::string>> rows;
    rows.reserve(kernels.size());
    for (const auto& [type, dtypes] : kernels)
      rows.push_back({type, common::join(dtype_names(dtypes))});
    if (!composites_of(*op).empty())
      rows.push_back({"composite", "where the device has its needs"});
    if (rows.empty()) rows.push_back({"no kernels"});
    std::string heading = op->signature;
    if (shared_names.count(op->name)) heading.replace(0, heading.find('('), op->qualified_name);
    text += common::printable(heading) + "\n" + common::table(rows, "  ");
  }
  return text;
}

}  // namespace cli
