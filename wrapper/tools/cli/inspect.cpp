// pdplug inspect
#include "commands.hpp"
#include "common/abi_version.hpp"
#include "common/arithmetic_words.hpp"
#include "common/child_process.hpp"
#include "common/text.hpp"
#include "console.hpp"
#include "device_listing.hpp"
#include "op_listing.hpp"

namespace cli {
namespace {

using common::Json;

struct PluginReport {
  const PD_PluginInfo& info;
  std::vector<DeviceSummary> devices;
  common::OpSummaries ops;
};

PluginReport load_and_describe(const std::string& path_or_name) {
  const common::OpSummaries built_in = common::summarise_ops({});
  PluginReport report{pd::load_plugin(path_or_name), {}, {}};
  for (const DeviceSummary& device : loaded_devices()) {
    if (device.plugin == report.info.name) report.devices.push_back(device);
  }
  // A new op with no kernels at all is taken to be this plugin's, not that of one it depends on.
  const common::OpSummaries all = common::summarise_ops(common::loaded_plugins());
  for (const auto& [op, dtypes] : common::summarise_ops({&report.info})) {
    if (!dtypes.empty() || (!built_in.count(op) && all.at(op).empty()))
      report.ops.emplace(op, dtypes);
  }
  return report;
}

// Returns the optional members that a device has, or with `present` false those that it lacks. They
// are named as in a C++ device class, so a misspelt member shows as lacking.
std::vector<std::string> capabilities(const PD_PluginInfo& info, bool present) {
  if (!info.device_table) return {};
  const C_DeviceInterface& table = *info.device_table;
  const PD_DeviceExtension& extension = *info.device_extension;
  const std::pair<const char*, bool> members[] = {
      {"count", table.get_device_count},
      {"describe", extension.describe},
      {"get_device_properties", extension.get_properties},
      {"device_has_dtype", extension.has_dtype},
      {"set_current", table.set_device},
      {"current", table.get_device},
      {"dlpack_device_type", extension.dlpack_device_type},
      {"copy_within", table.memory_copy_d2d},
      {"copy_to_peer", table.memory_copy_p2p},
      {"set_bytes", table.device_memory_set},
      {"create_stream", table.create_stream},
      {"wait_event", table.stream_wait_event},
      {"event_is_done", table.query_event},
      {"create_timing_event", extension.create_timing_event},
      {"stream_is_done", table.query_stream},
      {"stream_is_capturing", extension.stream_is_capturing},
      {"report_stream_failure", extension.report_stream_failure},
      {"has_null_stream", extension.has_null_stream},
      {"begin_capture", extension.begin_capture},
      {"copy_to_device_async", table.async_memory_copy_h2d},
      {"copy_to_host_async", table.async_memory_copy_d2h},
      {"copy_within_async", table.async_memory_copy_d2d},
      {"copy_to_peer_async", table.async_memory_copy_p2p},
      {"create_communicator", extension.create_communicator},
      {"all_to_all", extension.all_to_all},
      {"allocate_pinned", table.host_memory_allocate},
      {"allocate_async", extension.stream_allocate},
      {"memory_info", table.device_memory_stats}};
  std::vector<std::string> names;
  for (const auto& [name, found] : members) {
    if (found == present) names.emplace_back(name);
  }
  return names;
}

void add_capability_rows(std::vector<std::vector<std::string>>& rows, const char* label,
                         const std::vector<std::string>& names) {
  constexpr size_t kPerRow = 5;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i % kPerRow == 0) rows.push_back({i == 0 ? label : "", ""});
    rows.back()[1] += (i % kPerRow == 0 ? "" : " ") + names[i];
  }
}

std::vector<std::string> set_aside(const PD_PluginInfo& info) {
  return {info.set_aside, info.set_aside + info.set_aside_count};
}

std::string plugin_json(const PluginReport& report) {
  const PD_PluginInfo& info = report.info;
  const Json json =
      Json::object({{"name", info.name},
                    {"version", info.version},
                    {"path", info.path},
                    {"abi", common::AbiVersion{info.abi_major, info.abi_minor}.json()},
                    {"device_type", info.device_type},
                    {"devices", devices_json(report.devices)},
                    {"no_device_reason", info.no_device_reason},
                    {"arithmetic", Json::array(common::arithmetic_keys(info.arithmetic))},
                    {"capabilities", Json::array(capabilities(info, true))},
                    {"kernel_count", info.kernel_count},
                    {"set_aside", Json::array(set_aside(info))},
                    {"ops", ops_json(report.ops)}});
  return json.text() + "\n";
}

std::string plugin_text(const PluginReport& report) {
  const PD_PluginInfo& info = report.info;
  std::vector<std::vector<std::string>> rows;
  rows.push_back({"name", info.name});
  rows.push_back({"version", info.version});
  rows.push_back({"path", info.path});
  rows.push_back({"ABI", common::AbiVersion{info.abi_major, info.abi_minor}.text()});
  for (const DeviceSummary& device : report.devices) {
    rows.push_back({"device", device.name + "  " + device.description});
    for (const std::string& line : property_lines(device)) rows.push_back({"", line});
  }
  if (report.devices.empty()) {
    const std::string reason = info.no_device_reason;
    rows.push_back({"devices", reason.empty() ? "none" : "none: " + reason});
    if (info.arithmetic != 0)
      rows.push_back({"arithmetic", common::join(common::arithmetic_nouns(info.arithmetic))});
  }
  add_capability_rows(rows, "has", capabilities(info, true));
  add_capability_rows(rows, "lacks", capabilities(info, false));
  rows.push_back({"kernels", std::to_string(info.kernel_count)});
  if (info.composite_count > 0)
    rows.push_back({"composites", std::to_string(info.composite_count)});
  for (const std::string& signature : set_aside(info)) rows.push_back({"set aside", signature});
  return common::table(rows) + (report.ops.empty() ? "" : "\n") + ops_text(report.ops);
}

}  // namespace

void inspect_plugin(const InspectOptions& options) {
  const auto describe = [&] {
    const PluginReport report = load_and_describe(options.plugin);
    return options.json ? plugin_json(report) : plugin_text(report);
  };
  try {
    print(common::run_in_child(describe, std::chrono::duration<double>(options.timeout)));
  } catch (const common::ChildLost& lost) {
    pd::fail(PD_ERROR_PLUGIN, "cannot load the plugin ", options.plugin, ": ", lost.what());
  }
}

}  // namespace cli
