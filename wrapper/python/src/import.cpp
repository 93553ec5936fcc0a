#include "import.hpp"

#include <nanobind/stl/optional.h>

#include <tuple>

#include "capsule.hpp"
#include "names.hpp"
#include "streams.hpp"
#include "tensor.hpp"
#include "torch_adapter.hpp"

namespace pdplug::python {
namespace {

using namespace nb::literals;

// The constant parts of a call to __dlpack__, which are held for good.
struct Protocol {
  PyObject* dlpack;
  PyObject* dlpack_device;
  PyObject* version;
  PyObject* keywords;
  PyObject* keywords_with_copy;
} protocol;

Protocol make_protocol() {
  const auto name = [](const char* text) { return owned(PyUnicode_InternFromString(text)); };
  const auto hold = [](nb::object object) { return object.release().ptr(); };
  return {hold(name("__dlpack__")), hold(name("__dlpack_device__")),
          hold(nb::make_tuple(DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION)),
          hold(nb::make_tuple(name("stream"), name("max_version"))),
          hold(nb::make_tuple(name("stream"), name("max_version"), name("copy")))};
}

template <class Managed>
constexpr bool kVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;

// Whether the runtime made `managed`. Such a tensor needs no Python, and must reach the runtime as
// it is to get back its record of pending work.
template <class Managed>
bool is_our_export(const Managed& managed) {
  static const auto our_deleter = [] {
    const pd::Tensor sample(host_place(), PD_DTYPE_BOOL, {0});
    Managed* exported = nullptr;
    if constexpr (kVersioned<Managed>) {
      exported = sample.to_dlpack();
    } else {
      exported = sample.to_dlpack_legacy();
    }
    const auto deleter = exported->deleter;
    deleter(exported);
    return deleter;
  }();
  return managed.deleter == our_deleter;
}

// The runtime may let go of a tensor on any thread, and after Python has ended. It gets a proxy
// whose deleter makes that safe for the producer.
template <class Managed>
void release_proxy(Managed* proxy) {
  const std::unique_ptr<Managed> freed(proxy);
  release_with_gil(
      [](void* owner) {
        auto* original = static_cast<Managed*>(owner);
        if (original->deleter) original->deleter(original);
      },
      proxy->manager_ctx);
}

template <class Managed>
pd::Tensor take_back_export(Managed* managed) {
  const WithoutGil unlocked;  // the runtime looks at the original, which may wait for a copy
  const DLDevice in_python = managed->dl_tensor.device;
  managed->dl_tensor.device = as_numbered_in_runtime(in_python);
  try {
    return pd::Tensor::from_dlpack(managed);
  } catch (const pd::Error&) {
    managed->dl_tensor.device = in_python;
    throw;
  }
}

// On failure `managed` is still the caller's.
template <class Managed>
pd::Tensor adopt(Managed* managed, Copy copy) {
  bool readable = true;
  if constexpr (kVersioned<Managed>) {
    readable = managed->version.major == DLPACK_MAJOR_VERSION;
    if (readable && copy == Copy::kNever) refuse_if_copied(*managed);
  }
  if (readable && is_torch_deleter(reinterpret_cast<const void*>(managed->deleter)) &&
      managed->dl_tensor.device.device_type == kDLExtDev) {
    if (std::optional<pd::Tensor> tensor = share_with_torch(managed->dl_tensor)) {
      managed->deleter(managed);
      return std::move(*tensor);
    }
  }
  return exchanging([&] {
    if (!readable || (!managed->deleter && managed->dl_tensor.device.device_type != kDLExtDev))
      return pd::Tensor::from_dlpack(managed);
    if (is_our_export(*managed)) return take_back_export(managed);
    auto proxy = std::make_unique<Managed>(*managed);
    proxy->dl_tensor.device = as_numbered_in_runtime(managed->dl_tensor.device);
    proxy->manager_ctx = managed;
    proxy->deleter = release_proxy<Managed>;
    pd::Tensor tensor = pd::Tensor::from_dlpack(proxy.get());
    std::ignore = proxy.release();
    return tensor;
  });
}

// The legacy form cannot say whether its library allows writes.
pd::Tensor adopt_as_read_only(DLManagedTensor* legacy, Copy copy) {
  if (is_our_export(*legacy)) return adopt(legacy, copy);
  const auto release = [](DLManagedTensorVersioned* self) {
    auto* original = static_cast<DLManagedTensor*>(self->manager_ctx);
    delete self;
    if (original->deleter) original->deleter(original);
  };
  auto flagged = std::make_unique<DLManagedTensorVersioned>(
      DLManagedTensorVersioned{{DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                               legacy,
                               release,
                               DLPACK_FLAG_BITMASK_READ_ONLY,
                               legacy->dl_tensor});
  pd::Tensor tensor = adopt(flagged.get(), copy);
  std::ignore = flagged.release();
  return tensor;
}

// A refused capsule keeps its name, so its own destructor releases the tensor.
template <class Managed>
std::optional<pd::Tensor> consume(PyObject* capsule, Copy copy,
                                  pd::Tensor (*take)(Managed*, Copy) = adopt<Managed>) {
  using Names = CapsuleNames<Managed>;
  if (PyCapsule_IsValid(capsule, Names::kUsed))
    throw_python(PyExc_ValueError, "the DLPack capsule has been used; each can be imported once");
  if (!PyCapsule_IsValid(capsule, Names::kFresh)) return std::nullopt;
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Names::kFresh));
  // Renamed first, so that no other thread can take it meanwhile.
  PyCapsule_SetName(capsule, Names::kUsed);
  try {
    return take(managed, copy);
  } catch (...) {
    PyCapsule_SetName(capsule, Names::kFresh);
    throw;
  }
}

pd::Tensor import_capsule(nb::handle capsule, Copy copy) {
  if (auto tensor = consume<DLManagedTensorVersioned>(capsule.ptr(), copy))
    return std::move(*tensor);
  if (auto tensor = consume<DLManagedTensor>(capsule.ptr(), copy)) return std::move(*tensor);
  throw_python(PyExc_TypeError, "expected a DLPack capsule, got ", text_of(nb::repr(capsule)));
}

nb::object ask_for_capsule(nb::handle object, nb::handle stream, Copy copy) {
  PyObject* const arguments[] = {object.ptr(), stream.ptr(), protocol.version, Py_False};
  PyObject* keywords = copy == Copy::kNever ? protocol.keywords_with_copy : protocol.keywords;
  if (PyObject* capsule = PyObject_VectorcallMethod(protocol.dlpack, arguments, 1, keywords))
    return nb::steal(capsule);
  // A producer from before DLPack 1.0 knows no keyword but `stream`.
  if (!PyErr_ExceptionMatches(PyExc_TypeError)) throw nb::python_error();
  PyErr_Clear();
  const nb::object method = object.attr("__dlpack__");
  return stream.is_none() ? method() : method("stream"_a = stream);
}

// NumPy does not export ml_dtypes' types, so those cross as integers of the same size.
pd::Tensor import_numpy(nb::handle array, Copy copy) {
  try {
    return import_capsule(ask_for_capsule(array, nb::none(), copy), copy);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_BufferError)) throw;
    const nb::object bits = python_function("pdplug._numpy", "bits_of")(array);
    if (bits.is_none()) throw;
    return reinterpreted(import_tensor(bits, copy), to_dtype(array.attr("dtype")));
  }
}

pd::Tensor import_by_exchange(const Producer& producer, nb::handle object, Copy copy) {
  ManagedPtr managed = producer.take(object);
  const DLDevice device = managed->dl_tensor.device;
  if (producer.is_adapted(device)) {
    std::optional<pd::Tensor> tensor = share_with_torch(managed->dl_tensor);
    return tensor ? std::move(*tensor) : import_managed(std::move(managed), copy);
  }
  pd::Tensor tensor = import_managed(std::move(managed), copy);
  if (const pd::Place place = tensor.place(); place != host_place())
    order_streams(place, producer.work_stream(device, place), tensor.stream());
  return tensor;
}

// Null unless `object` is an unused capsule of this kind, of a version that can be read.
template <class Managed>
const DLTensor* peek_into(nb::handle object) {
  const char* name = CapsuleNames<Managed>::kFresh;
  if (!PyCapsule_IsValid(object.ptr(), name)) return nullptr;
  const auto* managed = static_cast<const Managed*>(PyCapsule_GetPointer(object.ptr(), name));
  if constexpr (kVersioned<Managed>) {
    if (managed->version.major != DLPACK_MAJOR_VERSION) return nullptr;
  }
  return &managed->dl_tensor;
}

DLDevice dlpack_device_of(nb::handle object) {
  if (const DLTensor* view = peek_into<DLManagedTensorVersioned>(object)) return view->device;
  if (const DLTensor* view = peek_into<DLManagedTensor>(object)) return view->device;
  // Any other capsule is refused when it is imported.
  if (PyCapsule_CheckExact(object.ptr())) return {kDLCPU, 0};
  // PyTorch's __dlpack_device__ does not know a plugin's devices.
  if (const Producer producer = Producer::of(object);
      producer.library == Producer::Library::kPyTorch && producer.can_lend(false))
    return producer.describe(object).device;
  if (!has_dlpack(object))
    throw_python(PyExc_TypeError, "expected a tensor with __dlpack__, got ", class_name(object));
  return to_dlpack_device(owned(PyObject_CallMethodNoArgs(object.ptr(), protocol.dlpack_device)));
}

// Whether the tensor is on a device that no plugin provides.
bool is_out_of_reach(nb::handle object) {
  if (PyCapsule_CheckExact(object.ptr())) return false;
  const DLDevice device = dlpack_device_of(object);
  PD_Status status = C_SUCCESS;
  return !PD_PlaceFromDLPack(device.device_type, device.device_id, &status);
}

pd::Tensor import_host_copy(nb::handle object) {
  Producer::of(object).check_plain(object);
  const nb::object capsule =
      object.attr("__dlpack__")("max_version"_a = nb::handle(protocol.version),
                                "dl_device"_a = nb::make_tuple(int{kDLCPU}, 0));
  return import_capsule(capsule, Copy::kAllowed);
}

TensorObject from_dlpack(nb::handle object, nb::handle device, std::optional<bool> copy) {
  const Copy producer_copy = copy == false ? Copy::kNever : Copy::kAllowed;
  const auto wanted = device.is_none() ? std::nullopt : std::optional(to_place(device));
  pd::Tensor tensor = wanted && copy != false && is_out_of_reach(object)
                          ? import_host_copy(object)
                          : import_tensor(object, producer_copy);
  const pd::Place target = wanted.value_or(tensor.place());
  if (target == tensor.place() && copy != true) {
    if (const TensorObject* own = TensorObject::of(object))
      return own->with_view(std::move(tensor));
    if (const auto recording = Recording::on(target)) recording->use_foreign(object, false);
    TensorObject view(std::move(tensor));
    if (Producer::of(object).library == Producer::Library::kPyTorch)
      view.torch_source = nb::borrow(object);
    return view;
  }
  if (copy == false) refuse_to_copy(tensor.place(), target);
  pd::Tensor copied = [&] {
    const WithoutGil unlocked(target != host_place() || may_take_long(tensor));
    return tensor.copy_to(target);
  }();
  return new_tensor(std::move(copied), tensor.place());
}

}  // namespace

bool has_dlpack(nb::handle object) { return PyObject_HasAttr(object.ptr(), protocol.dlpack) != 0; }

void refuse_if_copied(const DLManagedTensorVersioned& managed) {
  if (managed.flags & DLPACK_FLAG_BITMASK_IS_COPIED)
    throw_python(PyExc_BufferError, "the producer gave a copy where its own memory was needed");
}

void refuse_to_copy(pd::Place from, pd::Place to) {
  throw_python(PyExc_BufferError, "copy is False, but the tensor must be copied from ", from,
               " to ", to);
}

DLDevice to_dlpack_device(nb::handle pair) {
  const auto number = [&](size_t index) {
    const nb::object item = pair[index];
    // Some libraries give None for the id of the CPU.
    return item.is_none() ? 0 : PyLong_AsLong(item.ptr());
  };
  if (PyTuple_Check(pair.ptr()) && nb::len(pair) == 2) {
    const long type = number(0);
    const long id = PyErr_Occurred() ? 0 : number(1);
    if (PyErr_Occurred()) throw nb::python_error();
    if (type == static_cast<int32_t>(type) && id == static_cast<int32_t>(id))
      return {static_cast<DLDeviceType>(type), static_cast<int32_t>(id)};
  }
  throw_python(PyExc_TypeError, "expected a DLPack device as (type, id), got ",
               text_of(nb::repr(pair)));
}

pd::Place place_of_tensor(nb::handle object) { return place_of(dlpack_device_of(object)); }

pd::Tensor import_managed(ManagedPtr managed, Copy copy) {
  pd::Tensor tensor = adopt(managed.get(), copy);
  std::ignore = managed.release();
  return tensor;
}

pd::Tensor import_tensor(nb::handle object, Copy copy) {
  if (const TensorObject* own = TensorObject::of(object)) {
    own->note_use();
    return shared(*own);
  }
  if (PyCapsule_CheckExact(object.ptr())) return import_capsule(object, copy);
  const Producer producer = Producer::of(object);
  if (producer.api) return import_by_exchange(producer, object, copy);
  if (producer.library == Producer::Library::kNumPy) return import_numpy(object, copy);
  producer.check_plain(object);
  const nb::object stream = stream_to_dlpack(pd::current_stream(place_of_tensor(object)));
  const nb::object capsule = ask_for_capsule(object, stream, copy);
  if (producer.library != Producer::Library::kPyTorch) {
    if (auto tensor = consume(capsule.ptr(), copy, adopt_as_read_only)) return std::move(*tensor);
  }
  return import_capsule(capsule, copy);
}

void bind_import(nb::module_& module) {
  protocol = make_protocol();
  module.def("from_dlpack", from_dlpack, nb::arg().none(), nb::kw_only(), "device"_a = nb::none(),
             "copy"_a = nb::none(),
             "A Tensor on the memory of any DLPack tensor or capsule.\n\n"
             "It is copied if `device` is another one or `copy` is True. With `copy=False`, a\n"
             "tensor that would need a copy raises BufferError.");
}

}  // namespace pdplug::python
