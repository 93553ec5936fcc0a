#include "loader/loader.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "core/fork.hpp"
#include "device/dlpack.hpp"
#include "loader/search.hpp"
#include "loader/shared_object.hpp"

namespace pdplug {
namespace {

using fork_locks::loading;

Published<std::vector<const Plugin*>> plugins;

// A program can count on the index of a plugin that it has loaded. So the bundled composites, which
// load without being asked for, join the list only once they are.
enum class Listing : uint8_t { kNow, kWhenAskedFor };
const Plugin* unlisted = nullptr;

const Plugin& listed(const Plugin* plugin) {
  if (plugin != unlisted) return *plugin;
  auto list = plugins.draft();
  list->value.push_back(plugin);
  plugins.publish(std::move(list));
  return *std::exchange(unlisted, nullptr);
}

template <class Matches>
const Plugin* find_loaded(Matches&& matches) {
  for (const Plugin* plugin : plugins.get()) {
    if (matches(*plugin)) return plugin;
  }
  return unlisted && matches(*unlisted) ? unlisted : nullptr;
}

// The plugins being loaded, innermost first.
struct InProgress {
  explicit InProgress(std::string_view path) : path(path), outer(innermost) {
    for (const InProgress* load = outer; load; load = load->outer) {
      if (load->path == path)
        fail(PD_ERROR_PLUGIN, "it needs itself, or a plugin that needs it, in order to load");
    }
    innermost = this;
  }
  ~InProgress() { innermost = outer; }

  std::string_view path;
  const InProgress* outer;
  static inline const InProgress* innermost = nullptr;
};

std::string resolve(std::string_view plugin) {
  std::optional<std::string> path =
      is_plugin_path(plugin) ? std::string(plugin) : find_plugin_file(plugin);
  if (!path) {
    fail(PD_ERROR_NOT_FOUND, "there is no plugin ", quote(plugin), " in ", join(plugin_folders()),
         suggestion(plugin, findable_plugin_names()));
  }
  std::error_code error;
  const std::filesystem::path full = std::filesystem::canonical(*path, error);
  if (error)
    fail(PD_ERROR_NOT_FOUND, "cannot load the plugin ", *path, ": ", system_reason(error.value()));
  return full;
}

// Binds the plugin's table of functions to ours. Returns false if another host has bound it
// already.
bool bind_functions(const PD_PluginDescriptor& descriptor) {
  static const char* missing;
  missing = nullptr;
  const auto lookup = [](const char* name) {
    const PD_AnyFunction function = name ? find_api_function(name) : nullptr;
    if (!function && !missing) missing = name;
    return function;
  };
  if (!descriptor.bind || descriptor.bind(lookup)) return true;
  if (missing)
    fail(PD_ERROR_PLUGIN, "it needs the function ", missing, ", which ABI ", PD_ABI_MAJOR, ".",
         PD_ABI_MINOR, " does not have");
  return false;
}

PD_PluginDescriptor read_descriptor(void* handle) {
  const auto entry = reinterpret_cast<decltype(&pdplug_plugin_descriptor)>(
      dlsym(handle, "pdplug_plugin_descriptor"));
  if (!entry) {
    const auto init = reinterpret_cast<decltype(&InitPlugin)>(dlsym(handle, "InitPlugin"));
    if (!init)
      fail(PD_ERROR_PLUGIN,
           "it exports neither pdplug_plugin_descriptor nor InitPlugin; is PD_PLUGIN missing from "
           "its source?");
    return {sizeof(PD_PluginDescriptor), PD_ABI_MAJOR, 0, nullptr, "", nullptr, init};
  }
  const PD_PluginDescriptor* descriptor = entry();
  if (!descriptor) fail(PD_ERROR_PLUGIN, "its descriptor is null");
  if (descriptor->abi_major != PD_ABI_MAJOR || descriptor->abi_minor > PD_ABI_MINOR) {
    fail(PD_ERROR_PLUGIN, "it needs ABI ", descriptor->abi_major, ".", descriptor->abi_minor,
         ", but this runtime has ABI ", PD_ABI_MAJOR, ".", PD_ABI_MINOR);
  }
  if (descriptor->size < offsetof(PD_PluginDescriptor, init) + sizeof descriptor->init) {
    fail(PD_ERROR_PLUGIN, "its descriptor has only ", descriptor->size, " bytes");
  }
  return *descriptor;
}

// A lack of memory is no fault of the plugin's, and the same load may work later.
bool is_lack_of_memory(const Error& error) { return error.code() == PD_ERROR_OUT_OF_MEMORY; }

// If the plugin is not found, this does nothing: the caller reports what was missing.
void load_for_device_type(std::string_view type) {
  if (find_device_type(type)) return;
  const std::lock_guard lock(loading);
  if (!find_device_type(type) && find_plugin_file(type)) load_plugin(type);
}

const Plugin& load(std::string_view path_or_name, Listing listing) {
  const std::lock_guard lock(loading);
  // The host's own kernels go first, so that a duplicate of one is refused, not the CPU plugin.
  load_cpu_plugin_once();
  const std::string path = resolve(path_or_name);
  try {
    if (const Plugin* known = find_loaded([&](auto& each) { return each.info().path == path; }))
      return listed(known);
    const InProgress in_progress(path);
    auto plugin = std::make_unique<Plugin>(path);
    plugin->open(open_shared_object);
    if (const Plugin* linked =
            find_loaded([&](auto& each) { return each.handle() == plugin->handle(); }))
      return listed(linked);  // under another name
    if (!bind_functions(read_descriptor(plugin->handle()))) {
      plugin->open(open_second_image);
      if (!bind_functions(read_descriptor(plugin->handle())))
        fail(PD_ERROR_PLUGIN, "even a copy of its own is bound to another host in this process");
    }
    plugin->initialise(read_descriptor(plugin->handle()));
    for (const std::string& backend : plugin->other_backends()) load_for_device_type(backend);

    auto list = plugins.draft();
    list->value.push_back(plugin.get());
    plugin->commit();
    if (listing == Listing::kNow) {
      plugins.publish(std::move(list));
    } else {
      unlisted = plugin.get();
    }
    return *plugin.release();
  } catch (const Error& error) {
    fail(is_lack_of_memory(error) ? error.code() : PD_ERROR_PLUGIN, "cannot load the plugin ", path,
         ": ", error.what());
  }
}

}  // namespace

const Plugin& load_plugin(std::string_view path_or_name) {
  return load(path_or_name, Listing::kNow);
}

void load_all_plugins(Simulator simulator) {
  std::vector<std::string> names = findable_plugin_names();
  if (const auto sim = std::find(names.begin(), names.end(), "sim"); sim != names.end()) {
    std::rotate(sim, sim + 1, names.end());
    if (simulator == Simulator::kLeftOut) names.pop_back();
  }
  std::vector<std::string> failures;
  PD_ErrorCode code = PD_ERROR_PLUGIN;
  for (const std::string& name : names) {
    try {
      load_plugin(name);
    } catch (const Error& error) {
      failures.emplace_back(error.what());
      if (is_lack_of_memory(error)) code = error.code();
    }
  }
  if (!failures.empty()) fail(code, join(failures, "\n"));
}

void add_plugin_folder(std::string_view folder) {
  const std::lock_guard lock(loading);
  append_to_search(folder);
}

const std::vector<const Plugin*>& loaded_plugins() { return plugins.get(); }

[[gnu::noinline]] void load_cpu_plugin() {
  const std::lock_guard lock(loading);
  static bool begun = false;
  if (std::exchange(begun, true)) return;
  try {
    if (find_plugin_file("cpu")) load_plugin("cpu");
    if (find_plugin_file("composite")) load("composite", Listing::kWhenAskedFor);
  } catch (...) {
    begun = false;
    throw;
  }
  cpu_plugin_was_sought.store(true, std::memory_order_release);
}

Device& find_or_load_device(std::string_view name) {
  const std::string_view type = name.substr(0, name.find(':'));
  load_for_device_type(type);
  if (!find_device_type(type)) {
    std::vector<std::string> types = findable_plugin_names();
    for (const Device* device : all_devices()) types.push_back(device->type().name);
    std::sort(types.begin(), types.end());
    types.erase(std::unique(types.begin(), types.end()), types.end());
    fail(PD_ERROR_NOT_FOUND, "there is no device ", quote(name),
         " (the device types and plugins are ", join(types), "; a plugin is found as ",
         "libpdplug_NAME.so in ", join(plugin_folders()), ")", suggestion(type, types));
  }
  return find_device(name);
}

Device& find_or_load_dlpack_device(int32_t type, int32_t id) {
  if (Device* device = find_dlpack_device(type, id)) return *device;
  std::string remark;
  try {
    // kDLExtDev ids count the devices that are already loaded, so loading a plugin cannot resolve
    // one.
    if (type != kDLExtDev) load_all_plugins(Simulator::kLeftOut);
  } catch (const Error& error) {
    if (is_lack_of_memory(error)) throw;
    remark = concat(" (", error.what(), ")");
  }
  if (Device* device = find_dlpack_device(type, id)) return *device;
  fail(PD_ERROR_UNSUPPORTED, "no plugin has the DLPack device of type ", type, " and id ", id,
       remark);
}

}  // namespace pdplug
