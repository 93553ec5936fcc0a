#include "producer.hpp"

#include "names.hpp"
#include "numpy_array.hpp"
#include "streams.hpp"
#include "torch_adapter.hpp"
#include "torch_tensor.hpp"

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

[[gnu::cold, gnu::noinline]] Producer learn(nb::handle tensor) {
  PyTypeObject* type = Py_TYPE(tensor.ptr());
  Producer producer{find_exchange_api(tensor.type())};
  if (base_class(type, "numpy", "ndarray").is_valid()) {
    producer.library = Producer::Library::kNumPy;
    producer.is_readable_array = knows_array_layout();
  }
  if (const nb::object base = base_class(type, "torch", "Tensor"); base.is_valid()) {
    producer.library = Producer::Library::kPyTorch;
    learn_torch_methods(base);
  }
  Py_INCREF(type);
  KnownType& slot = known_types[next_known_type++ % kKnownTypeCount];
  Py_XDECREF(std::exchange(slot, {type, producer}).type);
  return producer;
}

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

Memory memory_of(const DLTensor& view, bool read_only) {
  const auto [code, bits, lanes] = view.dtype;
  PD_Status status = C_SUCCESS;
  const PD_DataType dtype = PD_DataTypeFromDLPack(code, bits, lanes, &status);
  if (status != C_SUCCESS) throw_python(PyExc_BufferError, PD_GetLastErrorMessage());
  void* data = view.data ? static_cast<char*>(view.data) + view.byte_offset : nullptr;
  const uint32_t flags = read_only ? PD_TENSOR_READ_ONLY : 0;
  return {dtype, flags, view.ndim, view.shape, view.strides, data};
}

Producer Producer::of(nb::handle tensor) {
  PyTypeObject* type = Py_TYPE(tensor.ptr());
  for (const KnownType& known : known_types) {
    if (known.type == type) return known.producer;
  }
  return learn(tensor);
}

void Producer::check_plain(nb::handle tensor, uint8_t dtype_code) const {
  if (library == Library::kPyTorch) check_plain_torch(tensor, dtype_code);
}

void Producer::note_write(nb::handle tensor) const {
  if (library == Library::kPyTorch) bump_torch_version(tensor);
}

DLTensor Producer::describe(nb::handle tensor) const {
  DLTensor view{};
  check_exchange(api->dltensor_from_py_object_no_sync(tensor.ptr(), &view), "export");
  return view;
}

DLTensor Producer::borrow(nb::handle tensor) const {
  const DLTensor view = describe(tensor);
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
  if (library == Library::kPyTorch) {
    if (const auto displaced = displaced_torch_stream(device))
      return canonical_stream(place, *displaced);
  }
  void* stream = nullptr;
  check_exchange(api->current_work_stream(device.device_type, device.device_id, &stream),
                 "current_work_stream");
  return canonical_stream(place, stream);
}

pd::Place place_of(DLDevice device) {
  if (device.device_type == kDLCPU) return host_place();
  device = as_numbered_in_runtime(device);
  return exchanging([&] {
    return with_installed_plugins(PD_ERROR_UNSUPPORTED, [&] {
      return pd::Place(pd::checked(PD_PlaceFromDLPack, device.device_type, device.device_id));
    });
  });
}

}  // namespace pdplug::python
