// What pdplug.paddle needs to call an op on memory that Paddle owns. Paddle has no DLPack for a
// plugin's device, so its tensors cross by address, and it makes the outputs itself.
#pragma once

#include "interpreter.hpp"

namespace pdplug::python {

void bind_paddle_support(nb::module_& module);

}  // namespace pdplug::python
