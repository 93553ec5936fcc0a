// The entry point through which PaddlePaddle loads a plugin. PD_CPP_PLUGIN includes it; a plugin in
// C compiles in paddle_entry.cpp.
#ifndef PDPLUG_PADDLE_ENTRY_HPP
#define PDPLUG_PADDLE_ENTRY_HPP

#include <pdplug/detail/paddle_device.hpp>
#include <pdplug/detail/paddle_functions.hpp>

namespace pd::detail::paddle {

// Leaves `host.device_type` unset if anything goes wrong, and Paddle then skips the plugin.
PD_HIDDEN inline void load(const PD_PluginDescriptor& plugin, CustomRuntimeParams& host) {
  const auto give_up = [&](const char* reason) {
    std::fprintf(stderr, "pdplug: plugin '%s' is not loaded: %s\n", plugin.name, reason);
  };
  if (!find_library())
    return give_up("InitPlugin was called, but Paddle's libphi_core.so is not in this process");
  if (!plugin.bind(lookup))
    return give_up(
        "pdplug has already loaded this file in this process; give each host its own copy");

  // The plugin gets a table of the size that it was built for, whatever the size of this Paddle's.
  own_table.size = sizeof own_table;
  CustomRuntimeParams params{};
  params.size = sizeof params;
  params.interface = &own_table;
  try {
    plugin.init(&params);
  } catch (const std::exception& error) {
    return give_up(error.what());
  }
  if (last_code != PD_ERROR_NONE) return give_up(last_message);
  if (!params.device_type) return give_up("it has no device");

  give_table(*host.interface);
  host.version = {0, 1, 1};
  host.device_type = params.device_type;
  host.sub_device_type = params.sub_device_type ? params.sub_device_type : plugin.version;
}

}  // namespace pd::detail::paddle

#define PD_PADDLE_ENTRY()                                             \
  void InitPlugin(CustomRuntimeParams* params) {                      \
    ::pd::detail::paddle::load(*pdplug_plugin_descriptor(), *params); \
  }                                                                   \
  struct pd_detail_needs_semicolon

#endif
