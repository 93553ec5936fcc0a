#include "check/plugin_summary.hpp"

#include <pdplug/span.hpp>

#include <algorithm>

#include "check/cases.hpp"
#include "check/record.hpp"
#include "check/supervisor.hpp"
#include "common/child_process.hpp"
#include "common/loaded_plugins.hpp"
#include "common/suggestion.hpp"

namespace check {
namespace {

// It is float32 for a plugin's own op.
PD_DataType usual_dtype(const PD_OpInfo& op) {
  for (const PD_DataType dtype : {PD_DTYPE_FLOAT32, PD_DTYPE_BOOL, PD_DTYPE_INT64, PD_DTYPE_INT8}) {
    if (std::count(op.dtypes, op.dtypes + op.dtype_count, dtype) > 0) return dtype;
  }
  return PD_DTYPE_FLOAT32;
}

bool is_reference_for(const PD_KernelInfo& candidate, const PD_KernelInfo& kernel) {
  if (kernel.definition->tier != 0 || !is_for_host(candidate)) return false;
  return candidate.op == std::string(kernel.op) + (is_for_host(kernel) ? "_reference" : "");
}

pd::Span<const PD_KernelInfo*> kernels_of(const PD_PluginInfo& plugin) {
  return {plugin.kernels, plugin.kernel_count};
}

// A kernel that is registered for any dtype is tried with the dtypes that its op is defined for or
// that the CPU has. Dtypes for which the plugin has a kernel of their own are left out.
std::set<PD_DataType> dtypes_to_try(const PD_PluginInfo& plugin, const PD_KernelInfo& kernel,
                                    const common::OpSummaries& ops) {
  if (kernel.dtype != PD_DTYPE_UNDEFINED) return {kernel.dtype};
  const auto& by_type = ops.at(kernel.definition);
  std::set<PD_DataType> dtypes;
  if (const auto host = by_type.find("cpu"); host != by_type.end()) dtypes = host->second;
  dtypes.erase(PD_DTYPE_UNDEFINED);
  const PD_OpInfo& op = *kernel.definition;
  dtypes.insert(op.dtypes, op.dtypes + op.dtype_count);
  if (dtypes.empty()) dtypes = {usual_dtype(op)};
  for (const PD_KernelInfo* other : kernels_of(plugin)) {
    if (other->definition == kernel.definition && is_for_host(*other) == is_for_host(kernel))
      dtypes.erase(other->dtype);
  }
  return dtypes;
}

bool device_is_present(const PD_KernelInfo& kernel) {
  PD_Status status = C_SUCCESS;
  return is_for_host(kernel) || PD_GetPlace(kernel.device_type, &status) != nullptr;
}

std::string describe_kernels(const PD_PluginInfo& plugin, const common::OpSummaries& ops) {
  std::vector<const PD_KernelInfo*> of_own_ops;
  for (const PD_KernelInfo* kernel : kernels_of(plugin)) {
    if (kernel->definition->tier == 0) of_own_ops.push_back(kernel);
  }
  // With no device, the CPU's kernel is what runs, and is no reference for the composite.
  if (*plugin.device_type)
    of_own_ops.insert(of_own_ops.end(), plugin.composites,
                      plugin.composites + plugin.composite_count);
  std::string bytes;
  for (size_t i = 0; i < plugin.kernel_count; ++i) {
    const PD_KernelInfo& kernel = *plugin.kernels[i];
    const auto relies_on_it = [&](const auto* other) { return is_reference_for(kernel, *other); };
    if (std::any_of(of_own_ops.begin(), of_own_ops.end(), relies_on_it)) continue;
    if (kernel.definition->output_count > 0 && !has_inference(*kernel.definition))
      bytes += packed({"schemaless", kernel.op});
    for (const PD_DataType dtype : dtypes_to_try(plugin, kernel, ops)) {
      std::string label = std::string(kernel.op) + " " + PD_DataTypeGetName(dtype);
      if (is_dim_order(kernel.layout))
        label += std::string(" ") + PD_DataLayoutGetName(kernel.layout);
      bytes += packed({"kernel", std::to_string(i), kernel.op, std::to_string(dtype),
                       std::to_string(kernel.definition->tier), label,
                       device_is_present(kernel) ? "present" : ""});
    }
  }
  return bytes;
}

pd::Place place_of(const PD_PluginInfo& plugin) {
  return *plugin.device_type ? pd::Place(plugin.device_type) : pd::Place::host();
}

std::string describe_composites(const PD_PluginInfo& plugin) {
  std::string bytes;
  if (*plugin.device_type && plugin.device_count == 0) return bytes;
  const pd::Span<const PD_KernelInfo*> own(plugin.composites, plugin.composite_count);
  for (size_t i = 0; const PD_OpInfo* first = PD_GetOpAt(i); ++i) {
    const PD_OpInfo& op = *pd::checked(PD_GetOpOn, first->name, place_of(plugin).handle());
    std::set<PD_DataType> dtypes(op.dtypes, op.dtypes + op.dtype_count);
    dtypes.insert(usual_dtype(op));
    for (const PD_DataType dtype : dtypes) {
      const PD_KernelInfo* kernel =
          pd::checked(PD_GetKernelOn, op.qualified_name, place_of(plugin).handle(), dtype);
      if (!kernel || !kernel->needs) continue;
      Record record{"composite",
                    std::to_string(KernelEntry::kComposite),
                    op.name,
                    std::to_string(dtype),
                    std::to_string(op.tier),
                    std::string(op.name) + " " + PD_DataTypeGetName(dtype),
                    "present"};
      bytes += packed(record);
      record[0] = "kernel";
      if (std::count(own.begin(), own.end(), kernel) > 0) bytes += packed(record);
    }
  }
  return bytes;
}

// The ops from the index `first` on are those that loading the plugin added. Some may be of a
// plugin that it needed.
std::string describe_own_ops(const PD_PluginInfo& plugin, size_t first) {
  std::string bytes;
  for (size_t i = first; const PD_OpInfo* op = PD_GetOpAt(i); ++i) {
    if (op->tier != 0 || !common::starts_with(op->qualified_name, plugin.name + std::string("::")))
      continue;
    const auto is_for_it = [&](const auto* kernel) {
      return std::string_view(kernel->op) == op->name;
    };
    const bool has_kernel =
        std::any_of(plugin.kernels, plugin.kernels + plugin.kernel_count, is_for_it) ||
        std::any_of(plugin.composites, plugin.composites + plugin.composite_count, is_for_it);
    if (!has_kernel) bytes += packed({"no kernels", op->name});
    if (!has_kernel || has_inference(*op)) bytes += packed({"own op", op->name});
  }
  return bytes;
}

// A plugin that adds kernels to another plugin's device inherits what that one declares.
uint32_t arithmetic_of_kernels(const PD_PluginInfo& plugin) {
  uint32_t flags = plugin.arithmetic;
  for (const PD_KernelInfo* kernel : kernels_of(plugin))
    flags |= declared_arithmetic(*kernel, common::device_type_of(*kernel));
  return flags;
}

std::string load_and_encode_summary(const std::string& path_or_name) {
  size_t earlier_ops = 0;
  while (PD_GetOpAt(earlier_ops)) ++earlier_ops;
  const PD_PluginInfo& plugin = pd::load_plugin(path_or_name);
  std::string bytes = packed({"plugin", plugin.name, plugin.version, plugin.path,
                              plugin.device_type, plugin.no_device_reason});
  bytes += packed({"abi", std::to_string(plugin.abi_major), std::to_string(plugin.abi_minor)});
  bytes += packed({"arithmetic", std::to_string(arithmetic_of_kernels(plugin))});
  bytes += describe_own_ops(plugin, earlier_ops);
  for (const pd::Place place : pd::places()) {
    if (common::device_type_of(place) == plugin.device_type)
      bytes += packed({"device", place.name()});
  }
  for (size_t i = 0; i < plugin.set_aside_count; ++i)
    bytes += packed({"set aside", plugin.set_aside[i]});
  const common::OpSummaries ops = common::summarise_ops(common::loaded_plugins());
  for (const auto& [op, dtypes] : ops) {
    if (op->tier == 0) continue;
    Record record{"op",
                  op->name,
                  std::to_string(op->tier),
                  std::to_string(op->level),
                  std::to_string(usual_dtype(*op)),
                  op->signature};
    if (const auto host = dtypes.find("cpu"); host != dtypes.end()) {
      for (const PD_DataType dtype : host->second) record.push_back(std::to_string(dtype));
    }
    bytes += packed(record);
  }
  return bytes + describe_kernels(plugin, ops) + describe_composites(plugin);
}

void apply_record(PluginSummary& summary, const Record& record) {
  const auto number = [&](size_t i) { return static_cast<uint32_t>(std::stoul(record.at(i))); };
  const std::string& kind = record.at(0);
  if (kind == "plugin") {
    size_t i = 0;
    for (std::string* field : {&summary.name, &summary.version, &summary.path, &summary.device_type,
                               &summary.no_device_reason})
      *field = record.at(++i);
  }
  if (kind == "abi") summary.abi = {number(1), number(2)};
  if (kind == "arithmetic") summary.arithmetic = number(1);
  if (kind == "device") summary.devices.push_back(record.at(1));
  if (kind == "set aside") summary.set_aside.push_back(record.at(1));
  if (kind == "schemaless") summary.ops_without_schema.insert(record.at(1));
  if (kind == "own op") summary.own_ops.insert(record.at(1));
  if (kind == "no kernels") summary.ops_without_kernels.insert(record.at(1));
  if (kind == "op") {
    BuiltInOp& op = summary.built_in[record.at(1)] = {
        number(2), number(3), static_cast<PD_DataType>(number(4)), record.at(5), {}};
    for (size_t i = 6; i < record.size(); ++i)
      op.dtypes.insert(static_cast<PD_DataType>(number(i)));
  }
  if (kind == "kernel" || kind == "composite") {
    (kind == "kernel" ? summary.kernels : summary.composites)
        .push_back({std::stoul(record.at(1)), record.at(2), static_cast<PD_DataType>(number(3)),
                    number(4), record.at(5), !record.at(6).empty()});
  }
}

}  // namespace

const PD_KernelInfo& kernel_of(const PD_PluginInfo& plugin, const KernelEntry& entry) {
  if (entry.index != KernelEntry::kComposite) return *plugin.kernels[entry.index];
  return *pd::checked(PD_GetKernelOn, entry.op.c_str(), place_of(plugin).handle(), entry.dtype);
}

pd::Place place_for(const PD_PluginInfo& plugin, const PD_KernelInfo& kernel) {
  return *kernel.device_type ? pd::Place(kernel.device_type) : place_of(plugin);
}

bool is_for_host(const PD_KernelInfo& kernel) { return common::device_type_of(kernel) == "cpu"; }

// This calls inference with no arguments. An op without inference reports PD_ERROR_UNSUPPORTED
// before the arguments are looked at.
bool has_inference(const PD_OpInfo& op) {
  PD_Status status = C_SUCCESS;
  PD_InferOp(op.qualified_name, nullptr, 0, nullptr, 0, nullptr, 0, &status);
  return status == C_SUCCESS || PD_GetLastErrorCode() != PD_ERROR_UNSUPPORTED;
}

const PD_KernelInfo* reference_kernel(const PD_PluginInfo& plugin, const PD_KernelInfo& kernel,
                                      PD_DataType dtype) {
  for (const PD_KernelInfo* candidate : kernels_of(plugin)) {
    if (is_reference_for(*candidate, kernel) &&
        (candidate->dtype == dtype || candidate->dtype == PD_DTYPE_UNDEFINED))
      return candidate;
  }
  return nullptr;
}

std::string no_kernel_message(const PluginSummary& summary, const std::string& op,
                              const std::string& dtype, const std::vector<std::string>& dtypes) {
  const std::string start = "the plugin " + common::quote(summary.name) + " has no ";
  const std::string kernel = "kernel for " + common::quote(op);
  if (!dtypes.empty()) return start + dtype + " " + kernel + "; it has " + common::join(dtypes);
  if (summary.built_in.count(op) > 0) return start + kernel;
  std::vector<std::string_view> ops;
  for (const std::vector<KernelEntry>* entries : {&summary.kernels, &summary.composites}) {
    for (const KernelEntry& entry : *entries) ops.emplace_back(entry.op);
  }
  return start + kernel + common::suggestion(unqualified_name(op), ops);
}

PluginSummary summarise_plugin(const std::string& plugin, double timeout) {
  PluginSummary summary;
  std::string answer;
  try {
    answer = common::run_in_child([&] { return load_and_encode_summary(plugin); },
                                  std::chrono::duration<double>(time_to_load(timeout)));
  } catch (const common::ChildLost& lost) {
    summary.load_error = "cannot load the plugin " + plugin + ": " + lost.what();
  } catch (const std::runtime_error& error) {
    summary.load_error = error.what();
  }
  std::string_view rest = answer;
  while (const std::optional<Record> record = take_record(rest)) apply_record(summary, *record);
  if (summary.no_device_reason.empty()) summary.no_device_reason = "its plugin found no hardware";

  // The tier is unsigned, so subtracting 1 puts the plugin's own ops last.
  const auto order = [](const KernelEntry& kernel) {
    return std::tuple(kernel.tier - 1, std::string_view(kernel.op), kernel.dtype, kernel.index);
  };
  for (std::vector<KernelEntry>* entries : {&summary.kernels, &summary.composites}) {
    std::sort(entries->begin(), entries->end(),
              [&](const KernelEntry& a, const KernelEntry& b) { return order(a) < order(b); });
  }
  return summary;
}

}  // namespace check
