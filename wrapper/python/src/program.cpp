#include "program.hpp"

#include <nanobind/stl/string_view.h>

#include <tuple>

#include "call.hpp"
#include "interrupts.hpp"

namespace pdplug::python {
namespace {

// As resize_ and an assignment to `data` do, after which the recorded memory may have been freed.
void refuse_if_moved(const ForeignUse& use) {
  if (!use.address) return;
  if (memory_of(Producer::of(use.tensor).describe(use.tensor), false).data == use.address) return;
  throw_python(PyExc_ValueError,
               "a PyTorch tensor that the program keeps has been given other memory since it was "
               "recorded; record the function again, or make that tensor an input");
}

// The handles of outputs that a replay makes. Each is deleted unless it has been taken.
struct NewOutputs {
  ~NewOutputs() {
    for (PD_Tensor** handle : handles) PD_DeleteTensor(*handle);
  }
  SmallVector<PD_Tensor**> handles;
};

nb::dict stats_as_dict(const ProgramObject& program) {
  const PD_ProgramStats stats = program.stats();
  nb::dict result;
  result["inputs"] = stats.input_count;
  result["outputs"] = stats.output_count;
  result["recorded"] = stats.calls[PD_PROGRAM_RECORDED];
  result["fused"] = stats.calls[PD_PROGRAM_FUSED];
  result["launches"] = stats.calls[PD_PROGRAM_LAUNCHES];
  result["temporary_bytes"] = stats.temporary_bytes;
  result["plain_launches"] = stats.plain_launches;
  result["graph_launches"] = stats.graph_launches;
  return result;
}

PyObject* refuse_to_make_program(PyTypeObject*, PyObject*, PyObject*) {
  return PyErr_Format(PyExc_TypeError, "a Program comes from pdplug.record");
}

}  // namespace

ProgramObject::ProgramObject(pd::Program program, Recording& recording, ResultForm form)
    : program_(std::move(program)),
      place_(recording.place),
      form_(std::move(form)),
      interrupts_at_birth_(interrupt_count()) {
  for (const Recording::Input& input : recording.inputs) {
    writes_input_.push_back(input.is_written);
    input_names_.push_back("input " + std::to_string(input_names_.size()));
  }
  for (auto& [object, use] : recording.foreign) {
    if (use.address || use.has_own_stream) foreign_.push_back(std::move(use));
  }
}

ProgramObject::~ProgramObject() {
  if (!program_.handle()) return;
  // Its memory and its graphs may have to wait for the device, which must not hold up the exit.
  if (!Py_IsInitialized()) {
    std::ignore = std::make_unique<pd::Program>(std::move(program_)).release();
    return;
  }
  const WaitInDestructor wait(interrupt_count() != interrupts_at_birth_);
  const WithoutGil unlocked;
  program_ = pd::Program(nullptr);
}

// An entry for each item of the result, or no entries if there is no `out`.
nb::tuple ProgramObject::given_outputs(nb::handle out) const {
  if (out.is_none()) return {};
  const size_t count = form_.is_tensor.size();
  const bool is_single = form_.kind == ResultForm::Kind::kSingle;
  if (!is_single && (!is_sequence(out.ptr()) || nb::len(out) != count))
    throw_python(PyExc_TypeError, "out must be a tuple of ", count, " tensors for this program");
  nb::tuple given = is_single ? nb::make_tuple(out) : nb::tuple(out);
  for (size_t i = 0; i < count; ++i) {
    if (!form_.is_tensor[i] && !nb::handle(given[i]).is_none())
      throw_python(PyExc_TypeError, "out has a tensor where the recorded function returned None");
  }
  return given;
}

nb::object ProgramObject::replay(const nb::args& inputs, nb::handle out) const {
  const size_t input_count = writes_input_.size();
  if (inputs.size() != input_count) {
    throw_python(PyExc_TypeError, "the program takes ", input_count, " inputs, but got ",
                 inputs.size());
  }
  const nb::tuple given = given_outputs(out);
  const auto given_for = [&](size_t item) {
    return given.empty() ? Py_None : PyTuple_GET_ITEM(given.ptr(), item);
  };

  SmallVector<PD_Tensor*, 16> handles(input_count + form_.is_tensor.size(), nullptr);
  PD_Tensor** const outputs = handles.data() + input_count;
  PD_Tensor* unused = nullptr;
  NewOutputs made;
  Operands operands("replay");
  for (size_t i = 0; i < input_count; ++i) {
    operands.add(PyTuple_GET_ITEM(inputs.ptr(), i), input_names_[i].c_str(), writes_input_[i],
                 handles[i]);
  }
  size_t output_count = 0;
  for (size_t i = 0; i < form_.is_tensor.size(); ++i) {
    if (!form_.is_tensor[i]) continue;
    PD_Tensor*& handle = outputs[output_count++];
    if (is_given(given_for(i))) {
      operands.add(given_for(i), "out", true, handle);
    } else {
      made.handles.push_back(&handle);
      handle = pd::Tensor().release();
    }
  }
  // The program has its own hold on these. They are operands for their streams and versions.
  for (const ForeignUse& use : foreign_) {
    refuse_if_moved(use);
    if (use.is_written || use.has_own_stream)
      operands.add(use.tensor.ptr(), "a kept tensor", use.is_written, unused);
  }
  operands.acquire();
  {
    const WithoutGil unlocked;
    pd::checked(PD_ProgramReplay, program_.handle(), handles.data(), input_count, outputs,
                output_count);
  }

  PD_Tensor** next = outputs;
  const auto result_for = [&](size_t item) -> nb::object {
    if (!form_.is_tensor[item]) return nb::none();
    PD_Tensor*& handle = *next++;
    return is_given(given_for(item)) ? nb::borrow(given_for(item)) : new_output(handle, operands);
  };
  nb::object result;
  if (form_.kind == ResultForm::Kind::kSingle) {
    result = result_for(0);
  } else {
    nb::list all;
    for (size_t i = 0; i < form_.is_tensor.size(); ++i) all.append(result_for(i));
    result = form_.kind == ResultForm::Kind::kList ? all : owned(PyList_AsTuple(all.ptr()));
  }
  operands.hand_back();
  return result;
}

std::string_view ProgramObject::text(std::string_view stage) const {
  if (stage == "recorded") return program_.text(PD_PROGRAM_RECORDED);
  if (stage == "fused") return program_.text(PD_PROGRAM_FUSED);
  if (stage == "launches") return program_.text(PD_PROGRAM_LAUNCHES);
  throw_python(PyExc_ValueError, "there is no stage '", stage,
               "'; they are recorded, fused and launches");
}

PD_ProgramStats ProgramObject::stats() const {
  const WithoutGil unlocked;
  return program_.stats();
}

void bind_program(nb::module_& module) {
  using namespace nb::literals;
  using Self = const ProgramObject&;
  static const PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(refuse_to_make_program)},
                                      {}};
  nb::class_<ProgramObject> program_class(
      module, "Program", nb::is_final(), nb::type_slots(slots),
      "Recorded calls. Get one from record, and call it from any thread to replay them.");
  program_class.attr("__module__") = "pdplug";
  program_class
      .def("__call__", &ProgramObject::replay, "inputs"_a, "out"_a = nb::none(),
           "Replays the calls on the current stream, and gives what the function returned.\n\n"
           "Each input must have its example's device, dtype, shape and strides. `out` is as for\n"
           "an op.")
      .def("text", &ProgramObject::text, "stage"_a = "fused",
           "A line for each call, at the stage 'recorded', 'fused' or 'launches'.")
      .def("stats", stats_as_dict,
           "The number of calls at each stage, the temporaries' bytes, and what the latest replay\n"
           "queued.")
      .def("__str__", [](Self self) { return self.text("fused"); })
      .def("__repr__", [](Self self) {
        return nb::str("<pdplug.Program of {} calls on {}>")
            .format(self.stats().calls[PD_PROGRAM_FUSED], self.place().name());
      });
}

}  // namespace pdplug::python
