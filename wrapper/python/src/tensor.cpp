#include "tensor.hpp"

#include <nanobind/stl/optional.h>

#include "export.hpp"
#include "names.hpp"
#include "operands.hpp"

namespace pdplug::python {
namespace {

PyObject* tensor_type = nullptr;

nb::object tuple_of(pd::Shape values) {
  nb::object tuple = owned(PyTuple_New(static_cast<Py_ssize_t>(values.size())));
  for (size_t i = 0; i < values.size(); ++i)
    PyTuple_SET_ITEM(tuple.ptr(), i, nb::int_(values[i]).release().ptr());
  return tuple;
}

// One integer stands for a list of one.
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

pd::Tensor make_empty(nb::handle shape, nb::handle dtype, nb::handle device) {
  const std::vector<int64_t> dims = to_integers(shape);
  const pd::DataType type = to_dtype(dtype);
  const pd::Place place = to_place(device);
  const WithoutGil unlocked(place != host_place());
  return {place, type, dims};
}

nb::object copy_into(const pd::Tensor& self, nb::handle source, bool non_blocking) {
  nb::object target = nb::find(self);
  Operands operands;
  operands.add(target.ptr(), "self", true);
  operands.add(source.ptr(), "source", false);
  operands.acquire("copy_");
  {
    const WithoutGil unlocked(operands.may_take_long());
    pd::TensorMut(operands.handle(0)).copy_from(pd::TensorRef(operands.handle(1)), non_blocking);
  }
  operands.hand_back();
  return target;
}

void bind_properties(nb::class_<pd::Tensor>& tensor_class) {
  using Self = const pd::Tensor&;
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
          "readonly", [](Self self) { return self.is_read_only(); }, "Whether writes are refused.")
      .def_prop_ro(
          "is_pinned", [](Self self) { return self.is_pinned(); },
          "Whether this is host memory that a device can copy in the background.")
      .def_prop_ro(
          "is_contiguous", [](Self self) { return self.is_contiguous(); },
          "Whether the elements are in row-major order with no gaps.");
}

void bind_methods(nb::class_<pd::Tensor>& tensor_class) {
  using namespace nb::literals;
  using Self = const pd::Tensor&;
  tensor_class.def("copy_", copy_into, "source"_a, "non_blocking"_a = false,
                   "Writes the values of any DLPack tensor of the same shape, and returns self.");
  tensor_class.def(
      "as_strided",
      [](Self self, nb::handle shape, nb::handle strides, std::optional<int64_t> offset) {
        return self.as_strided(to_integers(shape), to_integers(strides), offset);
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
  tensor_class.def("__repr__", [](Self self) {
    return python_function("pdplug._repr", "describe")(nb::find(self));
  });
}

}  // namespace

const pd::Tensor* own_tensor(nb::handle object) {
  const bool ours = object.type().is(tensor_type) && nb::inst_ready(object);
  return ours ? nb::inst_ptr<pd::Tensor>(object) : nullptr;
}

pd::Tensor shared(pd::TensorRef tensor) {
  pd::Tensor result;
  pd::TensorMut(result).share_data_with(tensor);
  return result;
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
  nb::class_<pd::Tensor> tensor_class(
      module, "Tensor", nb::is_final(),
      "Strided memory on a device. Get one from from_dlpack, empty or an op.");
  tensor_class.attr("__module__") = "pdplug";
  tensor_type = tensor_class.ptr();
  bind_properties(tensor_class);
  bind_methods(tensor_class);
  bind_to(tensor_class);
  bind_export(tensor_class);
  bind_exchange_api(tensor_class);

  module.def("empty", make_empty, "shape"_a, "dtype"_a = "float32", "device"_a = "cpu",
             "A new row-major tensor whose values are not set.");
  module.def("reinterpret", [](const pd::Tensor& tensor, nb::handle dtype) {
    return reinterpreted(tensor, to_dtype(dtype));
  });
  module.def("to_bytes", [](const pd::Tensor& tensor) {
    pd::require(!may_wait(tensor) && tensor.is_contiguous(), "expected contiguous host memory");
    return nb::bytes(tensor.raw_data(), tensor.size() * PD_DataTypeGetSize(tensor.dtype()));
  });
}

}  // namespace pdplug::python
