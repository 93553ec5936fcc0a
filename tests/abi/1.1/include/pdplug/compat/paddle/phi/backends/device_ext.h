// Paddle's header for a device, over pdplug's. Including it makes the file part of a plugin that
// links to no host and loads in both; see docs/paddle-abi.md.
#ifndef PDPLUG_COMPAT_DEVICE_EXT_H
#define PDPLUG_COMPAT_DEVICE_EXT_H

#include <pdplug/detail/phi/names.h>

#include <pdplug/paddle_entry.hpp>

#include <vector>

// The plugin's InitPlugin always gets a table of the size that it was built for.
#define PADDLE_CUSTOM_RUNTIME_CHECK_VERSION(params)                                              \
  (params)->version = {PADDLE_CUSTOM_RUNTIME_MAJOR_VERSION, PADDLE_CUSTOM_RUNTIME_MINOR_VERSION, \
                       PADDLE_CUSTOM_RUNTIME_PATCH_VERSION};

// What the plugin writes as InitPlugin. The exported function of that name is ours.
extern "C" void pdplug_InitPlugin(CustomRuntimeParams* params);

namespace pd::detail::paddle {

// Static constructors cannot call a host yet, so each leaves a function here.
PD_DETAIL_HIDDEN inline std::vector<void (*)()>& deferred() {
  static std::vector<void (*)()> functions;
  return functions;
}

PD_DETAIL_HIDDEN inline void init_and_register(CustomRuntimeParams* params) {
  pdplug_InitPlugin(params);
  for (const auto function : deferred()) function();
}

// Only Paddle calls a profiler's slots, so only under Paddle is there an event to add.
PD_DETAIL_HIDDEN inline void add_trace_event(const char* function, C_Profiler profiler,
                                             void* event) {
  void* python_core = dlopen("libpaddle.so", RTLD_LAZY | RTLD_NOLOAD);
  if (void* add = dlsym(python_core ? python_core : RTLD_DEFAULT, function))
    reinterpret_cast<void (*)(C_Profiler, void*)>(add)(profiler, event);
}

}  // namespace pd::detail::paddle

extern "C" {
PD_DETAIL_HIDDEN inline void profiler_add_runtime_trace_event(C_Profiler profiler, void* event) {
  pd::detail::paddle::add_trace_event(__func__, profiler, event);
}
PD_DETAIL_HIDDEN inline void profiler_add_device_trace_event(C_Profiler profiler, void* event) {
  pd::detail::paddle::add_trace_event(__func__, profiler, event);
}
}

PD_DETAIL_PADDLE_ENTRY();
PD_PLUGIN(nullptr, "", pd::detail::paddle::init_and_register);

#define InitPlugin pdplug_InitPlugin

#endif
