// An op is a plain CPython type, because nanobind would gather its keywords in a dict on each call.
#include "op.hpp"

#include <structmember.h>

#include "attributes.hpp"
#include "call.hpp"
#include "import.hpp"
#include "names.hpp"

namespace pdplug::python {
namespace {

struct OpObject {
  PyObject base;
  vectorcallfunc vectorcall;
  const PD_OpInfo* info;
  const char* name;     // bare or qualified, as it was asked for
  PyObject* keywords;   // interned: the inputs, the attributes, "out" and "device"
  size_t plugins_seen;  // by has_namesakes()
  PyObject* namesakes;  // the ops of this bare name by qualified name, or null while it is alone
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

nb::object find_op(const nb::str& name);

[[gnu::cold, gnu::noinline]] void look_for_namesakes(OpObject& op) {
  for (; const PD_PluginInfo* plugin = PD_GetPluginAt(op.plugins_seen); ++op.plugins_seen) {
    for (size_t i = 0; i < plugin->kernel_count && !op.namesakes; ++i) {
      const PD_OpInfo* other = plugin->kernels[i]->definition;
      if (other != op.info && std::string_view(other->name) == op.name)
        op.namesakes = nb::dict().release().ptr();
    }
  }
}

// Whether another op has this one's name. Any plugin that is loaded may bring one.
bool has_namesakes(OpObject& op) {
  if (PD_GetPluginAt(op.plugins_seen)) look_for_namesakes(op);
  return op.namesakes != nullptr;
}

// Where a call runs: on its `device`, or else on that of its first tensor. Null is the host.
PD_Place* place_of_call(PyObject* const* values, size_t positional, PyObject* keywords) {
  const size_t count = positional + (keywords ? PyTuple_GET_SIZE(keywords) : 0);
  for (size_t i = positional; i < count; ++i) {
    const std::string_view keyword = text_of(PyTuple_GET_ITEM(keywords, i - positional));
    if (keyword == "device" && is_given(values[i])) return to_place(values[i]).handle();
  }
  for (size_t i = 0; i < count; ++i) {
    nb::object value = nb::borrow(values[i]);
    if (is_sequence(values[i]) && nb::len(value) > 0) value = value[0];
    if (is_tensor_or_capsule(value)) return place_of_tensor(value).handle();
  }
  return nullptr;
}

// The arguments are read by the signature of the op that the name means on the call's device.
[[gnu::cold, gnu::noinline]] nb::object namesake_for(const OpObject& op, PyObject* const* values,
                                                     size_t positional, PyObject* keywords) {
  PD_Place* place = place_of_call(values, positional, keywords);
  const nb::str name(pd::checked(PD_GetOpOn, op.name, place)->qualified_name);
  const auto known = nb::borrow<nb::dict>(op.namesakes);
  if (!known.contains(name)) known[name] = find_op(name);
  return known[name];
}

[[gnu::noinline]] nb::object parse_and_call(const OpObject& op, const char* name,
                                            PyObject* const* values, size_t positional,
                                            PyObject* keywords) {
  const PD_OpInfo& info = *op.info;
  const size_t declared = info.input_count + info.attr_count;
  if (positional > declared)
    throw_python(PyExc_TypeError, "got ", positional, " positional arguments for ", info.signature);
  SmallVector<PyObject*, 16> arguments(declared + 2, nullptr);
  std::copy_n(values, positional, arguments.begin());
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i) {
    PyObject* keyword = PyTuple_GET_ITEM(keywords, i);
    if (std::exchange(arguments[keyword_position(op, keyword)], values[positional + i]))
      throw_python(PyExc_TypeError, "'", text_of(keyword), "' is given twice in ", info.name);
  }
  Attributes attributes(info);
  for (size_t i = info.input_count; i < declared; ++i) {
    if (is_given(arguments[i])) attributes.add(*info.args[i], arguments[i]);
  }
  PyObject* device = arguments[declared + 1];
  PD_Place* place = is_given(device) ? to_place(device).handle() : nullptr;
  return call_op<kAnyArguments>({info, name, attributes.data(), attributes.size(), place},
                                arguments.data(), arguments[declared]);
}

// `InputCount` is as for call_op().
template <size_t InputCount>
PyObject* vectorcall_op(PyObject* self, PyObject* const* values, size_t flagged_count,
                        PyObject* keywords) noexcept try {
  OpObject& op = as_op(self);
  const auto positional = static_cast<size_t>(PyVectorcall_NARGS(flagged_count));
  if (has_namesakes(op)) {
    // The bare name is still the one called, so that two equal claims on it are reported.
    const nb::object meant = namesake_for(op, values, positional, keywords);
    return parse_and_call(as_op(meant.ptr()), op.name, values, positional, keywords)
        .release()
        .ptr();
  }
  if constexpr (InputCount != kAnyArguments) {
    // `op(inputs...)` and `op(inputs..., out=tensor)` need no parsing.
    const bool has_out =
        keywords && Py_SIZE(keywords) == 1 && PyTuple_GET_ITEM(keywords, 0) == out_keyword;
    if (positional == InputCount && (has_out || !keywords)) {
      PyObject* out = has_out ? values[InputCount] : nullptr;
      return call_op<InputCount>({*op.info, op.name}, values, out).release().ptr();
    }
  }
  return parse_and_call(op, op.name, values, positional, keywords).release().ptr();
} catch (...) {
  set_python_error_from_exception();
  return nullptr;
}

vectorcallfunc entry_for(const PD_OpInfo& op) {
  constexpr vectorcallfunc kByInputCount[] = {vectorcall_op<kAnyArguments>, vectorcall_op<1>,
                                              vectorcall_op<2>, vectorcall_op<3>};
  const bool is_fixed =
      op.output_count == 1 && op.input_count < std::size(kByInputCount) && !op_info::has_lists(op);
  return kByInputCount[is_fixed ? op.input_count : 0];
}

void deallocate_op(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Py_XDECREF(as_op(self).keywords);
  Py_XDECREF(as_op(self).namesakes);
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
  const PD_OpInfo* info = pd::checked(PD_GetOp, text_of(name));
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
  op.name = std::string_view(info->name) == text_of(name) ? info->name : info->qualified_name;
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
