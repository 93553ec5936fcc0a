#include "common/loaded_plugins.hpp"

#include <tuple>

namespace common {

Plugins loaded_plugins() {
  Plugins plugins;
  while (const PD_PluginInfo* plugin = PD_GetPluginAt(plugins.size())) plugins.push_back(plugin);
  return plugins;
}

std::string device_type_of(pd::Place place) {
  const std::string name = place.name();
  return name.substr(0, name.find(':'));
}

// The runtime also takes Paddle's spelling of the host.
std::string device_type_of(const PD_KernelInfo& kernel) {
  return std::string_view(kernel.device_type) == "CPU" ? "cpu" : kernel.device_type;
}

bool OpsByName::operator()(const PD_OpInfo* a, const PD_OpInfo* b) const {
  const auto order = [](const PD_OpInfo* op) {
    return std::tuple(std::string_view(op->name), op->tier == 0,
                      std::string_view(op->qualified_name));
  };
  return order(a) < order(b);
}

OpSummaries summarise_ops(const Plugins& plugins) {
  OpSummaries ops;
  for (size_t i = 0; const PD_OpInfo* op = PD_GetOpAt(i); ++i) ops.try_emplace(op);
  for (const PD_PluginInfo* plugin : plugins) {
    for (size_t i = 0; i < plugin->kernel_count; ++i) {
      const PD_KernelInfo& kernel = *plugin->kernels[i];
      ops[kernel.definition][device_type_of(kernel)].insert(kernel.dtype);
    }
  }
  return ops;
}

}  // namespace common
