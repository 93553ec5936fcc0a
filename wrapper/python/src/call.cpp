#include "call.hpp"

#include <array>
#include <forward_list>
#include <vector>

namespace pdplug::python {
namespace {

// The handles of a call's inputs and then its outputs, for an op with one output and no list.
template <size_t InputCount>
class Arguments {
 public:
  Arguments(const PD_OpInfo& op, PyObject* out) : out_(out), operands_(op.name) {}
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments() {
    if (!is_given(out_)) PD_DeleteTensor(handles_.back());
  }

  static constexpr size_t input_count() { return InputCount; }
  static constexpr size_t output_count() { return 1; }
  Operands& operands() { return operands_; }
  PD_Tensor** handles() { return handles_.data(); }
  PyObject* out(size_t) const { return out_; }
  void add(const PD_ArgInfo& declared, PyObject* object, bool written, PD_Tensor*& handle) {
    operands_.add(object, declared.name, written, handle);
  }
  void add_new_output(const PD_ArgInfo&, PD_Tensor*& handle) { handle = pd::Tensor().release(); }
  void make_lists() {}

 private:
  std::array<PD_Tensor*, InputCount + 1> handles_{};
  PyObject* out_;
  Operands operands_;
};

// The same for any op.
template <>
class Arguments<kAnyArguments> {
 public:
  Arguments(const PD_OpInfo& op, PyObject* out)
      : op_(op),
        handles_(op.input_count + op.output_count, nullptr),
        out_(out),
        operands_(op.name) {
    if (!is_given(out) || op.output_count == 1) return;
    if (is_sequence(out)) outs_ = owned(PySequence_Tuple(out));
    if (!outs_.is_valid() || nb::len(outs_) != op.output_count) {
      throw_python(PyExc_TypeError, "out must be a tuple of ", op.output_count, " tensors for ",
                   op.signature);
    }
  }
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments() {
    for (PD_Tensor** made : made_) PD_DeleteTensor(*made);
  }

  size_t input_count() const { return op_.input_count; }
  size_t output_count() const { return op_.output_count; }
  Operands& operands() { return operands_; }
  PD_Tensor** handles() { return handles_.data(); }
  PyObject* out(size_t index) const {
    return outs_.is_valid() ? PyTuple_GET_ITEM(outs_.ptr(), index) : out_;
  }

  void add(const PD_ArgInfo& declared, PyObject* object, bool written, PD_Tensor*& handle) {
    if (!op_info::is_list(declared)) return operands_.add(object, declared.name, written, handle);
    if (!is_sequence(object)) {
      throw_python(PyExc_TypeError, "op '", op_.name, "': '", declared.name,
                   "' must be a list of tensors, got ", class_name(object));
    }
    List& list = lists_.emplace_front(List{owned(PySequence_Tuple(object)), {}, &handle});
    list.handles.resize(nb::len(list.items));
    for (size_t i = 0; i < list.handles.size(); ++i)
      operands_.add(PyTuple_GET_ITEM(list.items.ptr(), i), declared.name, written, list.handles[i]);
  }

  void add_new_output(const PD_ArgInfo& declared, PD_Tensor*& handle) {
    if (op_info::is_list(declared)) {
      throw_python(PyExc_TypeError, "op '", op_.name, "': the output '", declared.name,
                   "' is a list, so its tensors must be given in out");
    }
    made_.push_back(&handle);
    handle = pd::Tensor().release();
  }

  // Once every tensor has its handle.
  void make_lists() {
    for (List& list : lists_) {
      made_.push_back(list.handle);
      *list.handle = pd::checked(PD_NewTensorList, list.handles.data(), list.handles.size());
    }
  }

 private:
  struct List {
    nb::object items;
    std::vector<PD_Tensor*> handles;
    PD_Tensor** handle;
  };

  const PD_OpInfo& op_;
  SmallVector<PD_Tensor*> handles_;
  SmallVector<PD_Tensor**> made_;  // the handles that this deletes
  std::forward_list<List> lists_;
  PyObject* out_;
  nb::object outs_;
  Operands operands_;  // last, because the tuples above must outlive it
};

// What Python gets for one output: the caller's own `out`, or a new tensor.
template <class AnyArguments>
nb::object output_of(AnyArguments& arguments, size_t index) {
  if (is_given(arguments.out(index))) return nb::borrow(arguments.out(index));
  return new_output(arguments.handles()[arguments.input_count() + index], arguments.operands());
}

}  // namespace

[[gnu::noinline]] nb::object new_output(PD_Tensor*& handle, Operands& operands) {
  pd::Tensor result(std::exchange(handle, nullptr));
  if (result.dtype() == PD_DTYPE_UNDEFINED) return nb::none();
  if (operands.is_borrowed_by(result)) {
    const WithoutGil unlocked(operands.may_take_long());
    result = result.copy_to(result.place());
  }
  return nb::cast(new_tensor(std::move(result)));
}

template <size_t InputCount>
[[gnu::flatten]] nb::object call_op(const OpRequest& request, PyObject* const* inputs,
                                    PyObject* out) {
  const PD_OpInfo& op = request.op;
  Arguments<InputCount> arguments(op, out);
  Operands& operands = arguments.operands();
  const size_t input_count = arguments.input_count();
  const size_t output_count = arguments.output_count();
  PD_Tensor** const handles = arguments.handles();
  PD_Tensor** const outputs = handles + input_count;

#pragma GCC unroll 3
  for (size_t i = 0; i < input_count; ++i) {
    if (is_given(inputs[i])) {
      arguments.add(*op.args[i], inputs[i], op.args[i]->is_written, handles[i]);
    } else if (!op_info::is_optional(*op.args[i])) {
      throw_python(PyExc_TypeError, "the input '", op.args[i]->name, "' is missing in ",
                   op.signature);
    }
  }
  for (size_t i = 0; i < output_count; ++i) {
    if (is_given(arguments.out(i))) {
      arguments.add(op_info::output(op, i), arguments.out(i), true, outputs[i]);
    } else {
      arguments.add_new_output(op_info::output(op, i), outputs[i]);
    }
  }
  operands.acquire();
  arguments.make_lists();
  {
    // With no input, only the attributes say how much work there is.
    const WithoutGil unlocked(operands.may_take_long() || input_count == 0);
    pd::checked(PD_CallOp, request.name, request.place, handles, input_count, request.attrs,
                request.attr_count, outputs, output_count);
  }

  nb::object result;
  if (output_count == 1) {
    result = output_of(arguments, 0);
  } else {
    nb::list all;
    for (size_t i = 0; i < output_count; ++i) all.append(output_of(arguments, i));
    result = output_count == 0 ? nb::none() : owned(PyList_AsTuple(all.ptr()));
  }
  operands.hand_back();
  return result;
}

template nb::object call_op<1>(const OpRequest&, PyObject* const*, PyObject*);
template nb::object call_op<2>(const OpRequest&, PyObject* const*, PyObject*);
template nb::object call_op<3>(const OpRequest&, PyObject* const*, PyObject*);
template nb::object call_op<kAnyArguments>(const OpRequest&, PyObject* const*, PyObject*);

}  // namespace pdplug::python
