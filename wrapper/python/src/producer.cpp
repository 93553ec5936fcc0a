#include "producer.hpp"

#include "names.hpp"
#include "streams.hpp"

namespace pdplug::python {
namespace {

// The GIL guards all of this. Each type is held, so that no other can take its address.
struct KnownType {
  PyTypeObject* type;
  Producer producer;
};
constexpr size_t kKnownTypeCount = 16;
KnownType known_types[kKnownTypeCount];
size_t next_known_type = 0;

// Descriptors of torch.Tensor, held for good.
struct TorchQueries {
  PyObject* requires_grad;
  PyObject* is_conj;
  PyObject* is_neg;
} torch_queries;

// The class `module.name` if `type` derives from it, or else null. Imports nothing.
nb::object base_class(PyTypeObject* type, const char* module, const char* name) {
  PyObject* imported = PyDict_GetItemString(PyImport_GetModuleDict(), module);
  const nb::object base = imported ? nb::getattr(imported, name, nb::none()) : nb::none();
  const bool derives = PyType_Check(base.ptr()) &&
                       PyType_IsSubtype(type, reinterpret_cast<PyTypeObject*>(base.ptr()));
  return derives ? base : nb::object();
}

const DLPackExchangeAPI* find_exchange_api(nb::handle type) {
  const nb::object capsule = nb::getattr(type, kExchangeApiAttribute, nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), kExchangeApiCapsule)) return nullptr;
  const auto* header = static_cast<const DLPackExchangeAPIHeader*>(
      PyCapsule_GetPointer(capsule.ptr(), kExchangeApiCapsule));
  while (header && header->version.major != DLPACK_MAJOR_VERSION) header = header->prev_api;
  const auto* api = reinterpret_cast<const DLPackExchangeAPI*>(header);
  return api && api->managed_tensor_from_py_object_no_sync && api->current_work_stream ? api
                                                                                       : nullptr;
}

[[gnu::cold]] Producer learn(PyTypeObject* type) {
  Producer producer{find_exchange_api(reinterpret_cast<PyObject*>(type))};
  if (base_class(type, "numpy", "ndarray").is_valid()) producer.library = Producer::Library::kNumPy;
  if (const nb::object base = base_class(type, "torch", "Tensor"); base.is_valid()) {
    producer.library = Producer::Library::kPyTorch;
    const auto hold = [&](const char* name) { return nb::getattr(base, name).release().ptr(); };
    if (!torch_queries.is_neg)
      torch_queries = {hold("requires_grad"), hold("is_conj"), hold("is_neg")};
  }
  Py_INCREF(type);
  KnownType& slot = known_types[next_known_type++ % kKnownTypeCount];
  Py_XDECREF(std::exchange(slot, {type, producer}).type);
  return producer;
}

bool is_true(PyObject* result) { return owned(result).is(Py_True); }

void check_exchange(int result, const char* function) {
  if (result == 0) return;
  if (PyErr_Occurred()) throw nb::python_error();
  throw_python(PyExc_BufferError, "the producer's ", function, " failed and gave no reason");
}

}  // namespace

void ReleaseManaged::operator()(DLManagedTensorVersioned* managed) const noexcept {
  const nb::error_scope pending;
  if (managed->deleter) managed->deleter(managed);
}

Producer Producer::of(nb::handle tensor) {
  PyTypeObject* type = Py_TYPE(tensor.ptr());
  for (const KnownType& known : known_types) {
    if (known.type == type) return known.producer;
  }
  return learn(type);
}

void Producer::check_plain(nb::handle tensor, uint8_t dtype_code) const {
  if (library != Library::kPyTorch) return;
  PyObject* self = tensor.ptr();
  const auto [requires_grad, is_conj, is_neg] = torch_queries;
  if (is_true(PyObject_Vectorcall(is_neg, &self, 1, nullptr)))
    throw_python(PyExc_BufferError, "the PyTorch tensor is lazily negated; use resolve_neg()");
  if (dtype_code == kDLComplex && is_true(PyObject_Vectorcall(is_conj, &self, 1, nullptr)))
    throw_python(PyExc_BufferError, "the PyTorch tensor is lazily conjugated; use resolve_conj()");
  if (dtype_code == kDLInt || dtype_code == kDLUInt || dtype_code == kDLBool) return;
  if (is_true(Py_TYPE(requires_grad)->tp_descr_get(requires_grad, self, nullptr))) {
    throw_python(PyExc_BufferError,
                 "the PyTorch tensor requires a gradient, which pdplug cannot give; use detach()");
  }
}

DLTensor Producer::borrow(nb::handle tensor) const {
  DLTensor view{};
  check_exchange(api->dltensor_from_py_object_no_sync(tensor.ptr(), &view), "export");
  check_plain(tensor, view.dtype.code);
  return view;
}

ManagedPtr Producer::take(nb::handle tensor) const {
  DLManagedTensorVersioned* result = nullptr;
  const int failed = api->managed_tensor_from_py_object_no_sync(tensor.ptr(), &result);
  check_exchange(failed || !result, "export");
  ManagedPtr managed(result);
  if (managed->version.major != DLPACK_MAJOR_VERSION) {
    throw_python(PyExc_BufferError, "the tensor is of DLPack version ", managed->version.major, ".",
                 managed->version.minor, "; only major version 1 is supported");
  }
  check_plain(tensor, managed->dl_tensor.dtype.code);
  return managed;
}

PD_Stream Producer::work_stream(DLDevice device, pd::Place place) const {
  void* stream = nullptr;
  check_exchange(api->current_work_stream(device.device_type, device.device_id, &stream),
                 "current_work_stream");
  return canonical_stream(place, stream);
}

pd::Place place_of(DLDevice device) {
  if (device.device_type == kDLCPU) return host_place();
  return exchanging([&] {
    return with_installed_plugins(PD_ERROR_UNSUPPORTED, [&] {
      return pd::Place(pd::checked(PD_PlaceFromDLPack, device.device_type, device.device_id));
    });
  });
}

}  // namespace pdplug::python
