#include "op_listing.hpp"

#include <algorithm>

#include "common/abi_version.hpp"
#include "common/text.hpp"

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

}  // namespace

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
