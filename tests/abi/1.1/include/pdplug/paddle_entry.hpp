// The entry point through which PaddlePaddle loads a plugin. PD_CPP_PLUGIN includes it; a plugin in
// C compiles in paddle_entry.cpp.
#ifndef PDPLUG_PADDLE_ENTRY_HPP
#define PDPLUG_PADDLE_ENTRY_HPP

#include <pdplug/detail/paddle_device.hpp>
#include <pdplug/detail/paddle_functions.hpp>
#include <pdplug/detail/paddle_second_image.hpp>

#include <stdexcept>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

// Paddle's own fallback loses what an op writes through a view, so it must raise instead.
inline void turn_fallback_off() {
  if (bool* flag = fallback_flag()) *flag = false;
  std::fprintf(
      stderr,
      "pdplug: warning: plugin '%s' does not know this release of Paddle, so an op that it "
      "has no kernel for raises; use `pdplug paddle-folder` of a newer pdplug\n",
      plugin_name);
}

inline void load_or_throw(const PD_PluginDescriptor& plugin, const char* path,
                          CustomRuntimeParams& host) {
  if (!find_library())
    throw std::runtime_error("InitPlugin was called, but Paddle's libphi_core.so is not loaded");
  if (!plugin.bind(lookup)) {  // pdplug is using this image
    if (std::strncmp(path, "/proc/", 6) == 0)
      throw std::runtime_error("even a copy of its own is bound to another host");
    return in_second_image<decltype(InitPlugin)>(path, "InitPlugin")(&host);
  }

  // The plugin gets a table of the size that it was built for, whatever the size of this Paddle's.
  own_table.size = sizeof own_table;
  CustomRuntimeParams params{};
  params.size = sizeof params;
  params.interface = &own_table;
  registrations().params = &params;
  plugin.init(&params);
  registrations().params = nullptr;
  if (last_code != PD_ERROR_NONE) throw std::runtime_error(last_message);
  if (!params.device_type) throw std::runtime_error("it has no device");
  warn_of_kernels();
  log_calls_if_asked();

  give_table(*host.interface);
  add_downloads(params.device_type);
  if (is_known_release(*host.interface)) {
    add_fallbacks(params.device_type);
  } else {
    turn_fallback_off();
  }
  name_device(host, params.device_type,
              params.sub_device_type ? params.sub_device_type : plugin.version);
  if (host.size == sizeof host) host.pir_default_passes = params.pir_default_passes;
}

// Leaves `host.device_type` unset if anything goes wrong, and Paddle then skips the plugin.
[[gnu::cold]] inline void load(const PD_PluginDescriptor& plugin, CustomRuntimeParams& host) {
  Dl_info self{};
  const char* path = dladdr(&plugin, &self) != 0 ? self.dli_fname : "";
  plugin_name = plugin.name ? plugin.name : path;
  try {
    load_or_throw(plugin, path, host);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "pdplug: plugin '%s' is not loaded: %s\n", plugin_name, error.what());
  }
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#define PD_DETAIL_PADDLE_ENTRY()                                      \
  PD_DETAIL_ONCE void InitPlugin(CustomRuntimeParams* params) {       \
    ::pd::detail::paddle::load(*pdplug_plugin_descriptor(), *params); \
  }                                                                   \
  struct pd_detail_needs_semicolon

#endif
