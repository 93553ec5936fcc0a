// The entry point through which PaddlePaddle loads a plugin. PD_CPP_PLUGIN includes it; a plugin in
// C compiles in paddle_entry.cpp.
#ifndef PDPLUG_PADDLE_ENTRY_HPP
#define PDPLUG_PADDLE_ENTRY_HPP

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <pdplug/detail/paddle_device.hpp>
#include <pdplug/detail/paddle_functions.hpp>

#include <cerrno>
#include <stdexcept>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

// One image of a plugin serves one host, so a second host gets another, from a copy in memory. The
// copy stays open, since its number is the name by which the dynamic linker knows it.
inline void load_second_image(const char* path, CustomRuntimeParams& host) {
  if (std::strncmp(path, "/proc/", 6) == 0)
    throw std::runtime_error("even a copy of its own is bound to another host");
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  const int copy = file < 0 ? -1 : memfd_create("pdplug", MFD_CLOEXEC);
  ssize_t sent = copy < 0 ? -1 : 1;
  while (sent > 0) sent = sendfile(copy, file, nullptr, size_t{1} << 30U);
  const char* reason = std::strerror(errno);
  if (file >= 0) close(file);
  if (sent == 0) {
    const std::string name = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(copy);
    void* image = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (void* entry = image ? dlsym(image, "InitPlugin") : nullptr)
      return reinterpret_cast<void (*)(CustomRuntimeParams*)>(entry)(&host);
    reason = dlerror();
  }
  if (copy >= 0) close(copy);
  throw std::runtime_error(
      std::string("pdplug is using this file, and a copy for Paddle could not be loaded: ") +
      reason);
}

inline void load_or_throw(const PD_PluginDescriptor& plugin, const char* path,
                          CustomRuntimeParams& host) {
  if (!find_library())
    throw std::runtime_error("InitPlugin was called, but Paddle's libphi_core.so is not loaded");
  if (!plugin.bind(lookup)) return load_second_image(path, host);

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
  host.version = {0, 1, 1};
  host.device_type = params.device_type;
  host.sub_device_type = params.sub_device_type ? params.sub_device_type : plugin.version;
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
