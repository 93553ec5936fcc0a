// The adapter, through which Paddle runs a plugin on the pdplug runtime.
//
// Paddle's C API has the same names as ours. So the adapter links to neither: as in a plugin, each
// PD_ function is a jump through a table, which here is filled from the runtime. Paddle's functions
// are called through PD_DETAIL_PADDLES.
#include <pdplug/pdplug.h>

#include <pdplug/detail/paddle_device.hpp>
#include <pdplug/detail/paddle_second_image.hpp>

#include <filesystem>
#include <set>

#include "adapter/device.hpp"
#include "adapter/device_types.hpp"
#include "adapter/kernels.hpp"
#include "adapter/sparse.hpp"

PD_PLUGIN("paddle adapter", "", nullptr);

// Called once for each plugin of a folder, by Paddle's importing thread. `plugin` is as for
// PD_LoadPlugin. A failure is printed, and leaves `host` so that Paddle skips the device. Loaders
// in vendors' wheels call this, so it must never change.
extern "C" PD_DETAIL_EXPORT void pdplug_paddle_load(CustomRuntimeParams* host, const char* plugin);

// Whether Paddle has got that device type from pdplug_paddle_load. pdplug.paddle asks.
extern "C" PD_DETAIL_EXPORT bool pdplug_paddle_has_device(const char* device_type);

namespace pd::paddle_adapter {
namespace {

std::set<std::string> given_device_types;

const char* own_path() {
  Dl_info self{};
  return dladdr(reinterpret_cast<void*>(own_path), &self) != 0 ? self.dli_fname : "";
}

// The adapter is in LIBDIR/pdplug/paddle.
std::filesystem::path beside_adapter(const char* path) {
  return (std::filesystem::absolute(own_path()).parent_path() / path).lexically_normal();
}

// A runtime that the process already has is the one that its Python package uses.
void open_runtime() {
  static void* runtime = nullptr;
  runtime = dlopen("libpdplug.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (!runtime) runtime = dlopen(beside_adapter("../../libpdplug.so.1").c_str(), RTLD_NOW);
  if (!runtime) throw std::runtime_error(std::string(dlerror()) + "; install pdplug again");
  if (!pd_detail_bind(
          [](auto name) { return reinterpret_cast<PD_AnyFunction>(dlsym(runtime, name)); }))
    throw std::runtime_error(
        "the process has loaded an older pdplug runtime than the adapter's; run `pdplug "
        "paddle-folder` again, with the pdplug that the program imports");
}

const PD_PluginInfo& load_composites() {
  for (size_t i = 0; const PD_PluginInfo* loaded = PD_GetPluginAt(i); ++i) {
    if (std::string_view(loaded->name) == "paddle") return *loaded;
  }
  checked(PD_LoadPlugin, "cpu");  // which brings the built-in ops' composites
  return *checked(PD_LoadPlugin, beside_adapter("composites.so").c_str());
}

const PD_PluginInfo& load_vendors(const char* path) try {
  return *checked(PD_LoadPlugin, path);
} catch (const Error& error) {
  if (error.code() != PD_ERROR_NOT_FOUND) throw;
  fail(error.code(), error.what(), "; if it has moved, run `pdplug paddle-folder` again");
}

void load(CustomRuntimeParams& host, const char* path) {
  // The device's callbacks get no data, so an image of the adapter serves one plugin.
  static bool is_taken = false;
  if (is_taken) {
    return glue::in_second_image<decltype(pdplug_paddle_load)>(own_path(), "pdplug_paddle_load")(
        &host, path);
  }
  if (!glue::find_library()) throw std::runtime_error("Paddle's libphi_core.so is not loaded");
  if (!glue::is_known_release(*host.interface)) {
    throw std::runtime_error(
        "this release of Paddle is not one that this pdplug knows, which are 3.0 to 3.3; install "
        "one of those, or a newer pdplug");
  }
  open_runtime();
  const PD_PluginInfo& composites = load_composites();
  const PD_PluginInfo& plugin = load_vendors(path);
  require(plugin.device_table != nullptr,
          "it has kernels but no device; name the plugin that has the device");
  require(plugin.device_count > 0, "it finds no device of the type '", plugin.device_type,
          "': ", *plugin.no_device_reason ? plugin.no_device_reason : "check its driver");
  check_against_other_devices(plugin.device_type);

  is_taken = true;
  glue::plugin_name = plugin.name;
  give_device(plugin, *host.interface);
  give_kernels(plugin, composites, host.interface->size == sizeof(C_DeviceInterface));
  refuse_sparse_ops(plugin.device_type);
  glue::name_device(host, plugin.device_type, plugin.version);
}

}  // namespace
}  // namespace pd::paddle_adapter

void pdplug_paddle_load(CustomRuntimeParams* host, const char* plugin) {
  try {
    pd::paddle_adapter::load(*host, plugin);
    if (host->device_type) pd::paddle_adapter::given_device_types.insert(host->device_type);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "pdplug: plugin '%s' is not loaded in Paddle: %s\n", plugin, error.what());
  }
}

bool pdplug_paddle_has_device(const char* device_type) {
  return pd::paddle_adapter::given_device_types.count(device_type) > 0;
}
