// Loading plugins, on request or when something that they provide is first needed.
#pragma once

#include "loader/plugin.hpp"

namespace pdplug {

// Looks up a function of the C API by name. capi/src defines this, and the loader passes it to each
// plugin. It must not throw, because plugin code calls it.
PD_AnyFunction find_api_function(std::string_view name) noexcept;

const Plugin& load_plugin(std::string_view path_or_name);
enum class Simulator : uint8_t { kLast, kLeftOut };
void load_all_plugins(Simulator simulator);
void add_plugin_folder(std::string_view folder);
const std::vector<const Plugin*>& loaded_plugins();

// Loads the CPU plugin and the composites at the first call. Either may be absent.
void load_cpu_plugin();
inline std::atomic<bool> cpu_plugin_was_sought{false};
inline void load_cpu_plugin_once() {
  if (!cpu_plugin_was_sought.load(std::memory_order_acquire)) load_cpu_plugin();
}

// These load a plugin if no loaded one has the device.
Device& find_or_load_device(std::string_view name);
Device& find_or_load_dlpack_device(int32_t type, int32_t id);

}  // namespace pdplug
