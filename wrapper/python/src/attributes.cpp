#include "attributes.hpp"

#include "names.hpp"

namespace pdplug::python {
namespace {

constexpr const char* kDefaultCapsule = "pdplug.default";

bool is_list(nb::handle value) {
  return PyTuple_Check(value.ptr()) || PyList_Check(value.ptr()) || PyRange_Check(value.ptr());
}

double as_double(const PD_Attr& number) {
  if (number.kind == PD_VALUE_FLOAT) return number.value.f;
  return number.kind == PD_VALUE_UINT ? static_cast<double>(number.value.u)
                                      : static_cast<double>(number.value.i);
}

}  // namespace

nb::object Attributes::default_of(const PD_ArgInfo& declared) {
  if (!declared.default_value) return nb::none();
  return nb::capsule(declared.default_value, kDefaultCapsule);
}

void Attributes::add(const PD_ArgInfo& declared, nb::handle value) {
  PD_Attr attr{declared.name, PD_VALUE_STRING, 0, {}};
  if (PyCapsule_CheckExact(value.ptr()) && PyCapsule_IsValid(value.ptr(), kDefaultCapsule)) {
    attr.kind = PD_VALUE_TEXT;
    attr.value.s = static_cast<const char*>(PyCapsule_GetPointer(value.ptr(), kDefaultCapsule));
  } else if (declared.kind == PD_ARG_TYPE_DATA_TYPE && !PyUnicode_Check(value.ptr())) {
    // The runtime reads a dtype's name as well as we could, and its errors name the attribute.
    attr.kind = PD_VALUE_DATA_TYPE;
    attr.value.i = to_dtype(value);
  } else if (declared.kind == PD_ARG_TYPE_PLACE) {
    attr.value.s = to_place(value).name();
  } else if (value = plain(value); is_list(value)) {
    read_list(attr, value);
    if (attr.count == 0 && declared.kind == PD_ARG_TYPE_LIST_STRING) attr.kind = PD_VALUE_STRINGS;
  } else {
    read_scalar(attr, value);
  }
  attrs_.push_back(attr);
}

// NumPy's and PyTorch's scalars and arrays become Python's numbers and lists.
nb::handle Attributes::plain(nb::handle value) {
  PyObject* object = value.ptr();
  if (PyLong_Check(object) || PyFloat_Check(object) || PyUnicode_Check(object) || is_list(value))
    return value;
  if (nb::hasattr(value, "tolist")) return kept_.emplace_back(value.attr("tolist")());
  if (PyIndex_Check(object)) return kept_.emplace_back(owned(PyNumber_Index(object)));
  return value;
}

void Attributes::read_scalar(PD_Attr& attr, nb::handle value) const {
  PyObject* object = value.ptr();
  if (PyFloat_Check(object)) {
    attr.kind = PD_VALUE_FLOAT;
    attr.value.f = PyFloat_AS_DOUBLE(object);
  } else if (PyUnicode_Check(object)) {
    attr.kind = PD_VALUE_STRING;
    attr.value.s = text_of(value);
  } else if (PyLong_Check(object)) {
    int overflow = 0;
    attr.kind = PyBool_Check(object) ? PD_VALUE_BOOL : PD_VALUE_INT;
    attr.value.i = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow == 0) return;
    attr.kind = PD_VALUE_UINT;
    attr.value.u = PyLong_AsUnsignedLongLong(object);
    if (!PyErr_Occurred()) return;
    PyErr_Clear();
    refuse(PyExc_ValueError, attr, "the integer does not fit in 64 bits");
  } else {
    refuse(
        PyExc_TypeError, attr,
        std::string("expected a real number, a string or a flat list, got ") + class_name(value));
  }
}

void Attributes::read_list(PD_Attr& attr, nb::handle sequence) {
  // Another thread may change a list while the call runs, so the items are held in a tuple.
  const auto items = nb::borrow<nb::tuple>(
      PyTuple_Check(sequence.ptr())
          ? sequence
          : nb::handle(kept_.emplace_back(owned(PySequence_Tuple(sequence.ptr())))));
  List& list = lists_.emplace_front();
  for (const nb::handle value : items) {
    PD_Attr item = attr;
    read_scalar(item, plain(value));
    if (item.kind == PD_VALUE_STRING) {
      list.strings.push_back(item.value.s);
      continue;
    }
    list.floats.push_back(as_double(item));
    if (item.kind == PD_VALUE_INT || item.kind == PD_VALUE_BOOL) list.ints.push_back(item.value.i);
  }
  attr.count = items.size();
  if (list.ints.size() == attr.count) {
    attr.kind = PD_VALUE_INTS;
    attr.value.ints = list.ints.data();
  } else if (list.floats.size() == attr.count) {
    attr.kind = PD_VALUE_FLOATS;
    attr.value.floats = list.floats.data();
  } else if (list.strings.size() == attr.count) {
    attr.kind = PD_VALUE_STRINGS;
    attr.value.strings = list.strings.data();
  } else {
    refuse(PyExc_TypeError, attr, "the list mixes strings and numbers");
  }
}

void Attributes::refuse(PyObject* type, const PD_Attr& attr, const std::string& why) const {
  throw_python(type, "op '", op_.name, "': attribute '", attr.name, "': ", why);
}

}  // namespace pdplug::python
