// Running an op on Python arguments.
#pragma once

#include "interpreter.hpp"

namespace pdplug::python {

bool takes_list(const PD_ArgInfo& declared);

// `arguments` has an entry for each input and attribute. Null stands for any that was not given.
nb::object call_op(const PD_OpInfo& op, PyObject* const* arguments, PyObject* out,
                   PyObject* device);

}  // namespace pdplug::python
