// Running an op on Python's tensors.
#pragma once

#include "common/op_info.hpp"
#include "operands.hpp"

namespace pdplug::python {

// All of a call but its tensors.
struct OpRequest {
  const PD_OpInfo& op;
  const char* name;  // as the user gave it, bare or qualified
  const PD_Attr* attrs = nullptr;
  size_t attr_count = 0;
  PD_Place* place = nullptr;
};

inline bool is_given(PyObject* argument) { return argument && argument != Py_None; }
inline bool is_sequence(PyObject* object) { return PyTuple_Check(object) || PyList_Check(object); }

// What Python gets for an output that the runtime has made. Takes over `handle`.
nb::object new_output(PD_Tensor*& handle, Operands& operands);

// The call is compiled once for any op, and once more for each small number of inputs, for ops with
// one output and no list. There its loops unroll, which makes a small call cheaper.
inline constexpr size_t kAnyArguments = SIZE_MAX;

// `inputs` has an entry for each input. Null or None stands for one that is left out, or for no
// `out`.
template <size_t InputCount>
nb::object call_op(const OpRequest& request, PyObject* const* inputs, PyObject* out);

}  // namespace pdplug::python
