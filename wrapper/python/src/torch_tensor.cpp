#include "torch_tensor.hpp"

namespace pdplug::python {
namespace {

// Held for good, so that a call looks up no attribute.
struct TorchMethods {
  PyObject* requires_grad;
  PyObject* is_conj;
  PyObject* is_neg;
  PyObject* increment_version;
} torch_methods;

nb::object call_on(PyObject* function, nb::handle tensor) {
  PyObject* self = tensor.ptr();
  return owned(PyObject_Vectorcall(function, &self, 1, nullptr));
}

}  // namespace

void learn_torch_methods(nb::handle tensor_class) {
  if (torch_methods.is_neg) return;
  const auto hold = [&](const char* name) {
    return nb::getattr(tensor_class, name).release().ptr();
  };
  torch_methods = {hold("requires_grad"), hold("is_conj"), hold("is_neg"),
                   python_function("torch.autograd.graph", "increment_version").release().ptr()};
}

void bump_torch_version(nb::handle tensor) { call_on(torch_methods.increment_version, tensor); }

void check_plain_torch(nb::handle tensor, uint8_t dtype_code) {
  if (call_on(torch_methods.is_neg, tensor).is(Py_True))
    throw_python(PyExc_BufferError, "the PyTorch tensor is lazily negated; use resolve_neg()");
  if (dtype_code == kDLComplex && call_on(torch_methods.is_conj, tensor).is(Py_True))
    throw_python(PyExc_BufferError, "the PyTorch tensor is lazily conjugated; use resolve_conj()");
  if (dtype_code == kDLInt || dtype_code == kDLUInt || dtype_code == kDLBool) return;
  PyObject* property = torch_methods.requires_grad;
  if (owned(Py_TYPE(property)->tp_descr_get(property, tensor.ptr(), nullptr)).is(Py_True)) {
    throw_python(PyExc_BufferError,
                 "the PyTorch tensor requires a gradient, which pdplug cannot give; use detach()");
  }
}

}  // namespace pdplug::python
