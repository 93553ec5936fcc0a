// An op is a plain CPython type, because nanobind would gather its keywords in a dict on each call.
#include "op.hpp"

#include <structmember.h>

#include "call.hpp"
#include "common/op_info.hpp"
#include "plain_call.hpp"
#include "small_vector.hpp"

namespace pdplug::python {
namespace {

struct OpObject {
  PyObject base;
  vectorcallfunc vectorcall;
  const PD_OpInfo* info;
  PyObject* keywords;  // interned: the inputs, the attributes, "out" and "device"
};

PyTypeObject* op_type = nullptr;
PyObject* out_keyword = nullptr;

OpObject& as_op(PyObject* self) { return *reinterpret_cast<OpObject*>(self); }

size_t keyword_position(const OpObject& op, PyObject* keyword) {
  const Py_ssize_t count = PyTuple_GET_SIZE(op.keywords);
  for (Py_ssize_t i = 0; i < count; ++i) {
    if (PyTuple_GET_ITEM(op.keywords, i) == keyword) return i;
  }
  for (Py_ssize_t i = 0; i < count; ++i) {
    if (PyUnicode_Compare(PyTuple_GET_ITEM(op.keywords, i), keyword) == 0) return i;
  }
  throw_python(PyExc_TypeError, "there is no argument '", text_of(keyword), "' in ",
               op.info->signature);
}

[[gnu::noinline]] PyObject* vectorcall_op(PyObject* self, PyObject* const* values,
                                          size_t flagged_count, PyObject* keywords) noexcept try {
  const OpObject& op = as_op(self);
  const size_t declared = op.info->input_count + op.info->attr_count;
  const auto positional = static_cast<size_t>(PyVectorcall_NARGS(flagged_count));
  if (positional > declared) {
    throw_python(PyExc_TypeError, "got ", positional, " positional arguments for ",
                 op.info->signature);
  }
  SmallVector<PyObject*, 16> arguments(declared + 2, nullptr);
  std::copy_n(values, positional, arguments.begin());
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i) {
    PyObject* keyword = PyTuple_GET_ITEM(keywords, i);
    if (std::exchange(arguments[keyword_position(op, keyword)], values[positional + i]))
      throw_python(PyExc_TypeError, "'", text_of(keyword), "' is given twice in ", op.info->name);
  }
  return call_op(*op.info, arguments.data(), arguments[declared], arguments[declared + 1])
      .release()
      .ptr();
} catch (...) {
  set_python_error_from_exception();
  return nullptr;
}

// For an op that has plain calls. Those are spelt `op(inputs...)` or `op(inputs..., out=tensor)`.
template <size_t InputCount>
[[gnu::flatten]] PyObject* vectorcall_plain_op(PyObject* self, PyObject* const* values,
                                               size_t flagged_count, PyObject* keywords) noexcept {
  const bool has_out =
      keywords && Py_SIZE(keywords) == 1 && PyTuple_GET_ITEM(keywords, 0) == out_keyword;
  if (PyVectorcall_NARGS(flagged_count) == InputCount && (has_out || !keywords)) {
    PyObject* out = has_out ? values[InputCount] : nullptr;
    PyObject* result = try_plain_call<InputCount>(*as_op(self).info, values, out);
    if (result != Py_NotImplemented) return result;
  }
  return vectorcall_op(self, values, flagged_count, keywords);
}

vectorcallfunc entry_for(const PD_OpInfo& op) {
  constexpr vectorcallfunc kByInputCount[] = {vectorcall_op, vectorcall_plain_op<1>,
                                              vectorcall_plain_op<2>, vectorcall_plain_op<3>};
  const bool has_plain_calls =
      op.output_count == 1 && op.input_count < std::size(kByInputCount) && !op_info::has_lists(op);
  return kByInputCount[has_plain_calls ? op.input_count : 0];
}

void deallocate_op(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Py_XDECREF(as_op(self).keywords);
  type->tp_free(self);
  Py_DECREF(type);
}

PyObject* op_repr(PyObject* self) {
  return PyUnicode_FromFormat("<pdplug op %s>", as_op(self).info->signature);
}

PyObject* op_name(PyObject* self, void*) { return PyUnicode_FromString(as_op(self).info->name); }
PyObject* op_doc(PyObject* self, void*) {
  const PD_OpInfo& op = *as_op(self).info;
  return PyUnicode_FromFormat("%s%s%s", op.signature, *op.summary ? "\n\n" : "", op.summary);
}

nb::object make_op_type() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(OpObject, vectorcall), READONLY, nullptr}, {}};
  static PyGetSetDef properties[] = {{"__name__", op_name, nullptr, nullptr, nullptr},
                                     {"__doc__", op_doc, nullptr, nullptr, nullptr},
                                     {}};
  PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                         {Py_tp_dealloc, reinterpret_cast<void*>(deallocate_op)},
                         {Py_tp_repr, reinterpret_cast<void*>(op_repr)},
                         {Py_tp_members, members},
                         {Py_tp_getset, properties},
                         {}};
  PyType_Spec spec{"pdplug._core.Op", sizeof(OpObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE |
                       Py_TPFLAGS_DISALLOW_INSTANTIATION,
                   slots};
  return owned(PyType_FromSpec(&spec));
}

nb::object find_op(const nb::str& name) {
  PD_Status status = C_SUCCESS;
  const PD_OpInfo* info = PD_GetOp(text_of(name), &status);
  if (!info) throw_python(PyExc_AttributeError, PD_GetLastErrorMessage());
  nb::list keywords;
  const auto add = [&](const char* text) {
    keywords.append(owned(PyUnicode_InternFromString(text)));
  };
  for (size_t i = 0; i < info->input_count + info->attr_count; ++i) {
    const std::string declared = info->args[i]->name;
    add((declared == "out" || declared == "device" ? declared + "_" : declared).c_str());
  }
  add("out");
  add("device");

  nb::object result = owned(op_type->tp_alloc(op_type, 0));
  OpObject& op = as_op(result.ptr());
  op.vectorcall = entry_for(*info);
  op.info = info;
  op.keywords = owned(PyList_AsTuple(keywords.ptr())).release().ptr();
  return result;
}

nb::list op_names() {
  nb::list names;
  while (const PD_OpInfo* op = PD_GetOpAt(names.size())) names.append(op->name);
  return names;
}

}  // namespace

void bind_ops(nb::module_& module) {
  op_type = reinterpret_cast<PyTypeObject*>(make_op_type().release().ptr());
  out_keyword = owned(PyUnicode_InternFromString("out")).release().ptr();
  module.attr("Op") = nb::handle(reinterpret_cast<PyObject*>(op_type));
  module.def("find_op", find_op);
  module.def("op_names", op_names);
}

}  // namespace pdplug::python
