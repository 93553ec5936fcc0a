// Our side of DLPack's C exchange API. Other libraries call these, so no exception may leave one.
#include "export.hpp"
#include "import.hpp"
#include "names.hpp"
#include "streams.hpp"
#include "tensor.hpp"
#include "torch_adapter.hpp"

namespace pdplug::python {
namespace {

template <class Body>
int reporting_to_python(Body&& body) noexcept {
  try {
    exchanging(body);
    return 0;
  } catch (...) {
    set_python_error_from_exception();
    return -1;
  }
}

// The consumer will launch on our current stream, but the tensor's pending work may be on another.
void lend_to_current_stream(const pd::Tensor& tensor) {
  pd::checked(PD_TensorUseOnStream, tensor.handle(), tensor.stream());
}

const pd::Tensor& lent_tensor(void* object) {
  const nb::handle handle(static_cast<PyObject*>(object));
  const TensorObject* tensor = TensorObject::of(handle);
  if (!tensor) throw_python(PyExc_TypeError, "expected a pdplug.Tensor, got ", class_name(handle));
  tensor->check_readable();
  if (may_wait(*tensor)) {
    const WithoutGil unlocked;
    lend_to_current_stream(*tensor);
  }
  return *tensor;
}

pd::Place place_without_gil(DLDeviceType type, int32_t id) {
  const DLDevice device = as_numbered_in_runtime({type, id});
  return pd::Place(pd::checked(PD_PlaceFromDLPack, type, device.device_id));
}

DLManagedTensorVersioned* export_for_python(const pd::Tensor& tensor) {
  DLManagedTensorVersioned* managed = tensor.to_dlpack();
  managed->dl_tensor.device = as_numbered_in_python(managed->dl_tensor.device);
  return managed;
}

int allocate_managed(DLTensor* prototype, DLManagedTensorVersioned** out, void* context,
                     void (*set_error)(void*, const char*, const char*)) noexcept {
  try {
    const auto [code, bits, lanes] = prototype->dtype;
    const pd::Place place =
        place_without_gil(prototype->device.device_type, prototype->device.device_id);
    const pd::Tensor tensor(pd::checked(PD_NewTensorOn, place.handle(),
                                        pd::checked(PD_DataTypeFromDLPack, code, bits, lanes),
                                        prototype->ndim, prototype->shape, nullptr));
    lend_to_current_stream(tensor);
    *out = export_for_python(tensor);
    return 0;
  } catch (const pd::Error& error) {
    const bool no_room = error.code() == PD_ERROR_OUT_OF_MEMORY;
    set_error(context, no_room ? "MemoryError" : "BufferError", error.what());
  } catch (const std::exception& error) {
    set_error(context, "MemoryError", error.what());
  }
  return -1;
}

int managed_from_object(void* object, DLManagedTensorVersioned** out) noexcept {
  return reporting_to_python([&] { *out = export_for_python(lent_tensor(object)); });
}

int managed_to_object(DLManagedTensorVersioned* managed, void** out) noexcept {
  return reporting_to_python([&] {
    *out = to_python(import_managed(ManagedPtr(managed), Copy::kAllowed)).release().ptr();
  });
}

int view_from_object(void* object, DLTensor* out) noexcept {
  return reporting_to_python([&] {
    const pd::Tensor& tensor = lent_tensor(object);
    if (tensor.is_read_only()) {
      throw_python(PyExc_BufferError,
                   "a read-only tensor cannot be lent as a DLTensor, which has no read-only flag");
    }
    pd::checked(PD_TensorFillDLTensor, tensor.handle(), out);
    out->device = as_numbered_in_python(out->device);
  });
}

int current_work_stream(DLDeviceType type, int32_t id, void** out) noexcept {
  try {
    *out = pd::current_stream(place_without_gil(type, id)).handle;
    return 0;
  } catch (const std::exception& error) {
    // This takes no Python object, so its caller may not hold the GIL.
    const nb::gil_scoped_acquire locked;
    PyErr_Format(PyExc_BufferError, "%s", error.what());
    return -1;
  }
}

DLPackExchangeAPI exchange_api = {{{DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, nullptr},
                                  allocate_managed,
                                  managed_from_object,
                                  managed_to_object,
                                  view_from_object,
                                  current_work_stream};

}  // namespace

void bind_exchange_api(nb::class_<TensorObject>& tensor_class) {
  tensor_class.attr(kExchangeApiAttribute) =
      owned(PyCapsule_New(&exchange_api, kExchangeApiCapsule, nullptr));
}

}  // namespace pdplug::python
