// Paddle's header for kernels, over pdplug's; see docs/paddle-abi.md.
#ifndef PDPLUG_COMPAT_ALL_H
#define PDPLUG_COMPAT_ALL_H

#include <paddle/phi/backends/device_ext.h>
#include <pdplug/detail/phi/registration.h>

// Paddle's header brings these in, and sources count on it.
#include <algorithm>
#include <cassert>
#include <functional>
#include <iostream>
#include <tuple>
#include <typeindex>

#endif
