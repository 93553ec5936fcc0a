// The functions for plugins and their devices.
#pragma once

#include "interpreter.hpp"

namespace pdplug::python {

void bind_devices(nb::module_& module);

}  // namespace pdplug::python
