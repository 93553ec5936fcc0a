#include "tensor.hpp"

#include <nanobind/stl/optional.h>

#include "export.hpp"
#include "names.hpp"
#include "operands.hpp"

namespace pdplug::python {
namespace {

// So every instance holds a tensor.
PyObject* refuse_to_instantiate(PyTypeObject*, PyObject*, PyObject*) {
  return PyErr_Format(PyExc_TypeError, "a Tensor comes from from_dlpack, empty or an op");
}

nb::object tuple_of(pd::Shape values) {
  nb::object tuple = owned(PyTuple_New(static_cast<Py_ssize_t>(values.size())));
  for (size_t i = 0; i < values.size(); ++i)
    PyTuple_SET_ITEM(tuple.ptr(), i, nb::int_(values[i]).release().ptr());
  return tuple;
}

TensorObject make_empty(nb::handle shape, nb::handle dtype, nb::handle device) {
  const std::vector<int64_t> dims = to_integers(shape);
  const pd::DataType type = to_dtype(dtype);
  const pd::Place place = to_place(device);
  return new_tensor([&] {
    const WithoutGil unlocked(place != host_place());
    return pd::Tensor(place, type, dims);
  }());
}

[[gnu::flatten]] nb::object copy_into(nb::handle self, nb::handle source, bool non_blocking) {
  PD_Tensor* to = nullptr;
  PD_Tensor* from = nullptr;
  Operands operands("copy_");
  operands.add(source.ptr(), "source", false, from);
  operands.add(self.ptr(), "self", true, to);
  operands.acquire();
  {
    const WithoutGil unlocked(operands.may_take_long());
    pd::TensorMut(to).copy_from(pd::TensorRef(from), non_blocking);
  }
  operands.hand_back();
  return nb::borrow(self);
}

PyObject* general_copy = nullptr;  // copy_into, with nanobind to read its arguments

PyObject* copy_method(PyObject* self, PyObject* const* values, Py_ssize_t count,
                      PyObject* keywords) noexcept try {
  if (count == 1 && !keywords) return copy_into(self, values[0], false).release().ptr();
  const nb::object bound = owned(PyMethod_New(general_copy, self));
  return PyObject_Vectorcall(bound.ptr(), values, count, keywords);
} catch (...) {
  set_python_error_from_exception();
  return nullptr;
}

// A plain CPython method, because nanobind's dispatch costs more than a small copy.
void bind_copy(nb::class_<TensorObject>& tensor_class) {
  using namespace nb::literals;
  static PyMethodDef method{
      "copy_", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(copy_method)),
      METH_FASTCALL | METH_KEYWORDS,
      "copy_($self, /, source, non_blocking=False)\n--\n\n"
      "Writes the values of any DLPack tensor of the same shape, and returns self."};
  tensor_class.def("copy_", copy_into, "source"_a, "non_blocking"_a = false);
  general_copy = nb::getattr(tensor_class, "copy_").release().ptr();
  tensor_class.attr("copy_") =
      owned(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(tensor_class.ptr()), &method));
}

bool truth_of(const TensorObject& tensor) {
  pd::require(tensor.size() == 1, "a tensor of ", tensor.size(),
              " elements is neither true nor false; reduce it to one, or test `is not None`");
  tensor.check_readable();
  const WithoutGil unlocked(may_wait(tensor));
  return *tensor.copy_to(host_place()).to(PD_DTYPE_BOOL).data<bool>();
}

void bind_properties(nb::class_<TensorObject>& tensor_class) {
  using Self = const TensorObject&;
  tensor_class.def_prop_ro(
                  "shape", [](Self self) { return tuple_of(self.shape()); }, "The dims.")
      .def_prop_ro(
          "strides", [](Self self) { return tuple_of(self.strides()); }, "In elements.")
      .def_prop_ro(
          "offset", [](Self self) { return self.offset(); },
          "Bytes from the start of the storage to the first element.")
      .def_prop_ro(
          "dtype", [](Self self) { return PD_DataTypeGetName(self.dtype()); },
          "A name such as 'bfloat16'.")
      .def_prop_ro(
          "device", [](Self self) { return self.place().name(); }, "A name such as 'sim:0'.")
      .def_prop_ro(
          "ndim", [](Self self) { return self.rank(); }, "The number of dims.")
      .def_prop_ro(
          "size", [](Self self) { return self.size(); }, "The number of elements.")
      .def_prop_ro(
          "is_read_only", [](Self self) { return self.is_read_only(); },
          "Whether writes are refused.")
      .def_prop_ro(
          "is_pinned", [](Self self) { return self.is_pinned(); },
          "Whether this is host memory that a device can copy in the background.")
      .def_prop_ro(
          "is_contiguous", [](Self self) { return self.is_contiguous(); },
          "Whether the elements are in row-major order with no gaps.");
}

void bind_methods(nb::class_<TensorObject>& tensor_class) {
  using namespace nb::literals;
  using Self = const TensorObject&;
  tensor_class.def(
      "as_strided",
      [](Self self, nb::handle shape, nb::handle strides, std::optional<int64_t> offset) {
        return self.with_view(self.as_strided(to_integers(shape), to_integers(strides), offset));
      },
      "shape"_a, "strides"_a, "offset"_a = nb::none(),
      "A view of the same storage. Strides count elements, and the offset counts bytes.");
  tensor_class.def(
      "numpy",
      [](Self self) { return python_function("pdplug._numpy", "to_numpy")(nb::find(self)); },
      "A NumPy array, once pending work is done: a view of host memory, or a device's copy.");
  tensor_class.def(
      "__array__",
      [](Self self, nb::handle dtype, nb::handle copy) {
        return python_function("pdplug._numpy", "to_numpy")(nb::find(self), dtype, copy);
      },
      "dtype"_a = nb::none(), "copy"_a = nb::none());
  tensor_class.def("__bool__", truth_of);
  tensor_class.def("__repr__", [](Self self) {
    return python_function("pdplug._repr", "describe")(nb::find(self));
  });
}

}  // namespace

TensorObject::TensorObject(pd::Tensor&& tensor)
    : pd::Tensor(std::move(tensor)), is_quick_(!may_take_long(*this)) {}

void TensorObject::note_write_to_source() const {
  bump_torch_version(torch_source);
  if (const auto recording = Recording::on(place())) recording->use_foreign(torch_source, true);
}

void TensorObject::check_readable() const {
  if (is_readable()) return;
  note_use();
  pd::fail(PD_ERROR_UNSUPPORTED, "reading or exporting a tensor is not possible while calls on ",
           recording_ ? recording_->place : place(),
           " are being recorded, since they run only at a replay; use pdplug's ops on it");
}

TensorObject TensorObject::with_view(pd::Tensor&& view) const {
  TensorObject result(std::move(view));
  result.torch_source = torch_source;
  result.set_recording(recording_);
  return result;
}

std::vector<int64_t> to_integers(nb::handle values) {
  const auto integer = [](nb::handle value) -> int64_t {
    const Py_ssize_t result = PyNumber_AsSsize_t(value.ptr(), PyExc_ValueError);
    if (result == -1 && PyErr_Occurred()) throw nb::python_error();
    return result;
  };
  if (!PySequence_Check(values.ptr())) return {integer(values)};
  std::vector<int64_t> integers;
  for (const nb::handle value : values) integers.push_back(integer(value));
  return integers;
}

nb::object to_python(pd::Tensor&& tensor) { return nb::cast(TensorObject(std::move(tensor))); }

TensorObject new_tensor(pd::Tensor&& tensor, std::optional<pd::Place> source) {
  TensorObject result(std::move(tensor));
  if (!Recording::any_is_active()) return result;
  result.set_recording(Recording::on(result.place()));
  if (source && !result.recording()) result.set_recording(Recording::on(*source));
  return result;
}

pd::Tensor shared(pd::TensorRef tensor) {
  pd::Tensor result;
  pd::TensorMut(result).share_data_with(tensor);
  return result;
}

bool same_storage(const PD_Tensor* first, const PD_Tensor* second) {
  return pd::checked(PD_TensorGetHolder, first) == pd::checked(PD_TensorGetHolder, second);
}

pd::Tensor reinterpreted(pd::TensorRef tensor, pd::DataType dtype) {
  pd::Tensor result = shared(tensor);
  pd::TensorMut(result).set_dtype(dtype);
  return result;
}

bool may_wait(pd::TensorRef tensor) { return tensor.is_pinned() || tensor.place() != host_place(); }

bool may_take_long(pd::TensorRef tensor) {
  return tensor.size() > kMostElementsWithGil || may_wait(tensor);
}

void bind_tensor(nb::module_& module) {
  using namespace nb::literals;
  static const PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(refuse_to_instantiate)},
                                      {}};
  nb::class_<TensorObject> tensor_class(
      module, "Tensor", nb::is_final(), nb::type_slots(slots),
      "Strided memory on a device. Get one from from_dlpack, empty or an op.");
  tensor_class.attr("__module__") = "pdplug";
  TensorObject::python_class = tensor_class.ptr();
  bind_properties(tensor_class);
  bind_methods(tensor_class);
  bind_copy(tensor_class);
  bind_to(tensor_class);
  bind_export(tensor_class);
  bind_exchange_api(tensor_class);

  module.def("empty", make_empty, "shape"_a, "dtype"_a = "float32", "device"_a = "cpu",
             "A new row-major tensor whose values are not set.");
  module.def("reinterpret", [](const TensorObject& tensor, nb::handle dtype) {
    return tensor.with_view(reinterpreted(tensor, to_dtype(dtype)));
  });
  module.def("is_readable", &TensorObject::is_readable);
  module.def("check_readable", &TensorObject::check_readable);
  module.def("to_bytes", [](const TensorObject& tensor) {
    tensor.check_readable();
    pd::require(!may_wait(tensor) && tensor.is_contiguous(), "expected contiguous host memory");
    return nb::bytes(tensor.raw_data(), tensor.size() * PD_DataTypeGetSize(tensor.dtype()));
  });
}

}  // namespace pdplug::python
