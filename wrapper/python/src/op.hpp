// The callable objects in pdplug.ops.
#pragma once

#include "interpreter.hpp"

namespace pdplug::python {

void bind_ops(nb::module_& module);

}  // namespace pdplug::python
