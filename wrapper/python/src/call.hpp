// Running an op on Python arguments.
#pragma once

#include "interpreter.hpp"

namespace pdplug::python {

// `arguments` has an entry for each input and attribute. Null stands for any that was not given.
nb::object call_op(const PD_OpInfo& op, PyObject* const* arguments, PyObject* out,
                   PyObject* device);

}  // namespace pdplug::python
