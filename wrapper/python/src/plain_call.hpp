// The short way to call an op: on a few small host tensors, with no attributes. The call is
// then most of the work. It keeps the GIL, has no streams to order, and makes no handle for them.
#pragma once

#include "interpreter.hpp"

namespace pdplug::python {

// `op` has 1 to 3 inputs, one output and no lists. `out` may be null. The result is as CPython
// wants it. With Py_NotImplemented, which is borrowed, nothing has happened, and the call is one
// for call_op().
template <size_t InputCount>
PyObject* try_plain_call(const PD_OpInfo& op, PyObject* const* inputs, PyObject* out) noexcept;

// The same for `target.copy_(source)`.
PyObject* try_plain_copy(PyObject* target, PyObject* source) noexcept;

}  // namespace pdplug::python
