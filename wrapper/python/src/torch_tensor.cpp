#include "torch_tensor.hpp"

#include <dlfcn.h>

namespace pdplug::python {
namespace {

// Descriptors of torch.Tensor, held for good.
struct TorchMethods {
  PyObject* requires_grad;
  PyObject* is_conj;
  PyObject* is_neg;
} torch_methods;

// An at::Tensor is one pointer, to a c10::TensorImpl.
struct TorchObject {
  PyObject head;
  const void* impl;
};

struct TorchFunctions {
  void (*describe)(const void* const* tensor, DLTensor* view);
  bool (*requires_grad)(const void* impl);
  void (*bump_version)(const void* const* tensor);
  bool (*is_conj)(const void* const* tensor);
  bool (*is_neg)(const void* const* tensor);
} torch_functions;

template <class Function>
bool find_function(void* library, const char* symbol, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, symbol));
  return function != nullptr;
}

bool is_true(PyObject* result) { return owned(result).is(Py_True); }

}  // namespace

void learn_torch_methods(nb::handle tensor_class) {
  const auto hold = [&](const char* name) {
    return nb::getattr(tensor_class, name).release().ptr();
  };
  if (!torch_methods.is_neg)
    torch_methods = {hold("requires_grad"), hold("is_conj"), hold("is_neg")};
}

bool learn_torch_functions(nb::handle tensor, const DLPackExchangeAPI& api) {
  // `_cdata` is the address of the TensorImpl, so it shows whether that is where we expect it.
  const nb::object address = nb::getattr(tensor, "_cdata", nb::none());
  if (static_cast<size_t>(Py_TYPE(tensor.ptr())->tp_basicsize) < sizeof(TorchObject)) return false;
  const void* impl = reinterpret_cast<const TorchObject*>(tensor.ptr())->impl;
  if (!address.equal(nb::int_(reinterpret_cast<uintptr_t>(impl)))) return false;
  if (torch_functions.is_neg) return true;

  Dl_info place{};
  if (!dladdr(reinterpret_cast<void*>(api.current_work_stream), &place)) return false;
  // It is never closed, as the functions are kept.
  void* library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  // A mangled name holds the types of the parameters, so a function that has changed is not found.
  return library &&
         find_function(library, "_ZN2at17toDLPackNonOwningERKNS_6TensorEP8DLTensor",
                       torch_functions.describe) &&
         find_function(library, "_ZNK3c1010TensorImpl13requires_gradEv",
                       torch_functions.requires_grad) &&
         find_function(library, "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE",
                       torch_functions.bump_version) &&
         find_function(library, "_ZN2at6native7is_conjERKNS_6TensorE", torch_functions.is_conj) &&
         find_function(library, "_ZN2at6native6is_negERKNS_6TensorE", torch_functions.is_neg);
}

bool describe_torch(nb::handle tensor, DLTensor& view) noexcept try {
  torch_functions.describe(&reinterpret_cast<const TorchObject*>(tensor.ptr())->impl, &view);
  return true;
} catch (const std::exception&) {
  return false;
}

void bump_torch_version(nb::handle tensor, bool by_functions) {
  if (!by_functions) {
    python_function("torch.autograd.graph", "increment_version")(tensor);
    return;
  }
  try {
    torch_functions.bump_version(&reinterpret_cast<const TorchObject*>(tensor.ptr())->impl);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // A tensor that was made in inference mode has no version, and autograd never saves one.
  }
}

void check_plain_torch(nb::handle tensor, uint8_t dtype_code, bool by_functions) {
  PyObject* self = tensor.ptr();
  const void* const* impl = &reinterpret_cast<const TorchObject*>(self)->impl;
  const auto ask = [&](bool (*function)(const void* const*), PyObject* method) {
    return by_functions ? function(impl) : is_true(PyObject_Vectorcall(method, &self, 1, nullptr));
  };
  if (ask(torch_functions.is_neg, torch_methods.is_neg))
    throw_python(PyExc_BufferError, "the PyTorch tensor is lazily negated; use resolve_neg()");
  if (dtype_code == kDLComplex && ask(torch_functions.is_conj, torch_methods.is_conj))
    throw_python(PyExc_BufferError, "the PyTorch tensor is lazily conjugated; use resolve_conj()");
  if (dtype_code == kDLInt || dtype_code == kDLUInt || dtype_code == kDLBool) return;
  PyObject* property = torch_methods.requires_grad;
  if (by_functions ? torch_functions.requires_grad(*impl)
                   : is_true(Py_TYPE(property)->tp_descr_get(property, self, nullptr))) {
    throw_python(PyExc_BufferError,
                 "the PyTorch tensor requires a gradient, which pdplug cannot give; use detach()");
  }
}

}  // namespace pdplug::python
