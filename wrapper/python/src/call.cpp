#include "call.hpp"

#include "attributes.hpp"
#include "common/op_info.hpp"
#include "names.hpp"
#include "operands.hpp"
#include "tensor.hpp"

namespace pdplug::python {
namespace {

bool is_given(PyObject* argument) { return argument && argument != Py_None; }
bool is_sequence(PyObject* object) { return PyTuple_Check(object) || PyList_Check(object); }

class OpCall {
 public:
  explicit OpCall(const PD_OpInfo& op) : op_(op), attributes_(op) {}
  OpCall(const OpCall&) = delete;
  OpCall& operator=(const OpCall&) = delete;
  ~OpCall() {
    for (PD_Tensor* handle : made_) PD_DeleteTensor(handle);
  }

  nb::object run(PyObject* const* arguments, PyObject* out, PyObject* device) {
    for (size_t i = 0; i < op_.input_count; ++i) add_input(*op_.args[i], arguments[i]);
    for (size_t i = op_.input_count; i < op_.input_count + op_.attr_count; ++i) {
      if (is_given(arguments[i])) attributes_.add(*op_.args[i], arguments[i]);
    }
    add_outputs(out);
    PD_Place* place = is_given(device) ? to_place(device).handle() : nullptr;
    operands_.acquire(op_.name);
    make_handles();
    {
      // With no input, only the attributes say how much work there is.
      const WithoutGil unlocked(operands_.may_take_long() || op_.input_count == 0);
      pd::checked(PD_CallOp, op_.name, place, handles_.data(), op_.input_count, attributes_.data(),
                  attributes_.size(), handles_.data() + op_.input_count, op_.output_count);
    }
    nb::object result = results();
    operands_.hand_back();
    return result;
  }

 private:
  // An input or an output. A null object is an input left out, or an output to be made.
  struct Slot {
    PyObject* object;
    size_t operand_count;
    bool is_list;
  };

  nb::tuple keep_items(PyObject* sequence) {
    return nb::borrow<nb::tuple>(kept_.emplace_back(owned(PySequence_Tuple(sequence))));
  }

  void add_tensors(const PD_ArgInfo& declared, PyObject* object, bool written) {
    if (!is_given(object)) return slots_.push_back({nullptr, 0, false});
    if (!op_info::is_list(declared)) {
      operands_.add(object, declared.name, written);
      return slots_.push_back({object, 1, false});
    }
    if (!is_sequence(object)) {
      throw_python(PyExc_TypeError, "op '", op_.name, "': '", declared.name,
                   "' must be a list of tensors, got ", class_name(object));
    }
    const nb::tuple items = keep_items(object);
    for (const nb::handle item : items) operands_.add(item.ptr(), declared.name, written);
    slots_.push_back({object, items.size(), true});
  }

  void add_input(const PD_ArgInfo& declared, PyObject* object) {
    if (!is_given(object) && !op_info::is_optional(declared))
      throw_python(PyExc_TypeError, "the input '", declared.name, "' is missing in ",
                   op_.signature);
    add_tensors(declared, object, false);
  }

  void add_outputs(PyObject* out) {
    const bool several = is_given(out) && op_.output_count != 1;
    const nb::object items = several && is_sequence(out) ? keep_items(out) : nb::object();
    if (several && (!items.is_valid() || nb::len(items) != op_.output_count)) {
      throw_python(PyExc_TypeError, "out must be a tuple of ", op_.output_count, " tensors for ",
                   op_.signature);
    }
    for (size_t i = 0; i < op_.output_count; ++i) {
      const PD_ArgInfo& declared = op_info::output(op_, i);
      PyObject* object = several ? PyTuple_GET_ITEM(items.ptr(), i) : out;
      if (!is_given(object) && op_info::is_list(declared)) {
        throw_python(PyExc_TypeError, "op '", op_.name, "': the output '", declared.name,
                     "' is a list, so its tensors must be given in out");
      }
      add_tensors(declared, object, true);
    }
  }

  PD_Tensor* keep(PD_Tensor* handle) {
    pd::Tensor held(handle);
    made_.push_back(handle);
    return held.release();
  }

  void make_handles() {
    size_t next = 0;
    for (const Slot& slot : slots_) {
      if (slot.is_list) {
        SmallVector<PD_Tensor*> items;
        while (items.size() < slot.operand_count) items.push_back(operands_.handle(next++));
        handles_.push_back(keep(pd::checked(PD_NewTensorList, items.data(), items.size())));
      } else if (slot.object) {
        handles_.push_back(operands_.handle(next++));
      } else {
        handles_.push_back(handles_.size() < op_.input_count ? nullptr : keep(PD_NewTensor()));
      }
    }
  }

  nb::object output(size_t index) {
    const size_t position = op_.input_count + index;
    if (PyObject* given = slots_[position].object) return nb::borrow(given);
    PD_Tensor*& made = *std::find(made_.begin(), made_.end(), handles_[position]);
    pd::Tensor result(std::exchange(made, nullptr));
    if (result.dtype() == PD_DTYPE_UNDEFINED) return nb::none();
    if (operands_.is_borrowed_by(result)) {
      const WithoutGil unlocked(operands_.may_take_long());
      result = result.copy_to(result.place());
    }
    return to_python(std::move(result));
  }

  nb::object results() {
    if (op_.output_count == 0) return nb::none();
    if (op_.output_count == 1) return output(0);
    nb::list all;
    for (size_t i = 0; i < op_.output_count; ++i) all.append(output(i));
    return owned(PyList_AsTuple(all.ptr()));
  }

  const PD_OpInfo& op_;
  std::vector<nb::object> kept_;
  Attributes attributes_;
  Operands operands_;
  SmallVector<Slot> slots_;
  SmallVector<PD_Tensor*> handles_;
  SmallVector<PD_Tensor*> made_;
};

}  // namespace

nb::object call_op(const PD_OpInfo& op, PyObject* const* arguments, PyObject* out,
                   PyObject* device) {
  return OpCall(op).run(arguments, out, device);
}

}  // namespace pdplug::python
