// See PD_SetFrameworkHooks.
#pragma once

#include <pdplug/device_context.h>

namespace pdplug {

// Null on a thread that no framework has lent any to.
inline thread_local const PD_FrameworkHooks* framework_hooks = nullptr;

}  // namespace pdplug
