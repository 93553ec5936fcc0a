// pdplug.record: calling a function on placeholders, and making a program of what it does.
#include <unistd.h>

#include "call.hpp"
#include "import.hpp"
#include "names.hpp"
#include "program.hpp"

namespace pdplug::python {
namespace {

// The runtime's side of a recording. Each step may wait for another thread, so none has the GIL.
class RecordedCalls {
 public:
  explicit RecordedCalls(pd::Place place) {
    const WithoutGil unlocked;
    recording_ = std::make_unique<pd::Recording>(place);
  }
  RecordedCalls(const RecordedCalls&) = delete;
  RecordedCalls& operator=(const RecordedCalls&) = delete;
  ~RecordedCalls() {
    const WithoutGil unlocked;
    recording_.reset();
  }

  pd::Program finish(const std::vector<pd::Input>& inputs, const std::vector<pd::Input>& outputs,
                     uint32_t flags) {
    const WithoutGil unlocked;
    return recording_->finish(inputs, outputs, flags);
  }

 private:
  std::unique_ptr<pd::Recording> recording_;
};

// A daemon thread may be ended in there at exit, and must then run none of our destructors.
nb::object call_python(nb::handle function, const nb::tuple& arguments) try {
  return owned(PyObject_Call(function.ptr(), arguments.ptr(), nullptr));
} catch (...) {
  sleep_if_thread_is_being_ended();
  throw;
}

// A placeholder has memory of its own. So an input is never confused with another that had the
// same example, or with a tensor that the function closes over.
pd::Tensor placeholder_like(pd::TensorRef example) {
  const WithoutGil unlocked(example.place() != host_place());
  pd::Tensor placeholder(pd::checked(PD_NewTensorOn, example.place().handle(), example.dtype(),
                                     example.rank(), example.shape().data(),
                                     example.strides().data()));
  pd::TensorMut(placeholder).set_layout(example.layout());
  return placeholder;
}

std::shared_ptr<Recording> prepare_recording(const nb::args& examples, nb::handle device) {
  std::optional<pd::Place> place;
  if (!device.is_none()) place = to_place(device);
  std::vector<Recording::Input> inputs;
  for (const nb::handle object : examples) {
    if (!is_tensor_or_capsule(object)) {
      throw_python(PyExc_TypeError, "example input ", inputs.size(),
                   " must be a tensor with __dlpack__, got ", class_name(object));
    }
    const pd::Tensor example = import_tensor(object, Copy::kAllowed);
    if (!place) place = example.place();
    if (example.place() != *place) {
      throw_python(PyExc_ValueError, "example input ", inputs.size(), " is on ", example.place(),
                   ", but the program is on ", *place);
    }
    inputs.push_back({placeholder_like(example)});
  }
  if (!place) throw_python(PyExc_TypeError, "a program without inputs needs a device");
  auto recording = std::make_shared<Recording>(*place);
  recording->inputs = std::move(inputs);
  return recording;
}

pd::Tensor output_for(nb::handle item, Recording& recording) {
  if (TensorObject::of(item)) return import_tensor(item, Copy::kAllowed);
  // An op returns its `out`. Any other foreign tensor was computed by a library that we cannot see.
  const auto used = recording.foreign.find(item.ptr());
  if (used == recording.foreign.end() || !used->second.is_written) {
    throw_python(PyExc_TypeError,
                 "a recorded function must return results of pdplug's ops, or None, alone or in a "
                 "tuple or a list; got ",
                 class_name(item));
  }
  // The function may have made it, and then each replay's result has to be a new tensor.
  const pd::Tensor written = import_tensor(item, Copy::kNever);
  const WithoutGil unlocked;
  return written.copy_to(recording.place);
}

// Calls the function. Of what it returns, only the handles in `outputs` are left.
ResultForm run_function(nb::handle function, Recording& recording,
                        std::vector<pd::Tensor>& outputs) {
  nb::list arguments;
  for (const Recording::Input& input : recording.inputs)
    arguments.append(new_tensor(shared(input.placeholder), recording.place));
  const pid_t process = getpid();
  const nb::object result = call_python(function, nb::tuple(arguments));
  if (getpid() != process)
    throw_python(PyExc_RuntimeError, "a recording cannot be finished in a forked child");

  ResultForm form;
  if (is_sequence(result.ptr()))
    form.kind = PyList_Check(result.ptr()) ? ResultForm::Kind::kList : ResultForm::Kind::kTuple;
  const nb::tuple items = is_sequence(result.ptr()) ? nb::tuple(result) : nb::make_tuple(result);
  for (const nb::handle item : items) {
    form.is_tensor.push_back(!item.is_none());
    if (!item.is_none()) outputs.push_back(output_for(item, recording));
  }
  return form;
}

// A replay runs no Python, so after `state.h = tanh(state.h)` each one would read the first `h`.
void refuse_if_tensors_escaped(const std::shared_ptr<Recording>& recording) {
  if (recording.use_count() > 1) call_python(python_function("gc", "collect"), {});
  if (recording.use_count() == 1) return;
  throw_python(PyExc_ValueError,
               "the recorded function stored an input, or a tensor that it made, which a replay "
               "cannot do; return that tensor, or copy_ it into one that was made beforehand");
}

ProgramObject record(nb::handle function, const nb::args& examples, nb::handle device, bool fuse,
                     bool graphs) {
  const std::shared_ptr<Recording> recording = prepare_recording(examples, device);
  const Recording::Active active(*recording);
  RecordedCalls calls(recording->place);
  std::vector<pd::Tensor> outputs;
  ResultForm form = run_function(function, *recording, outputs);
  refuse_if_tensors_escaped(recording);

  std::vector<pd::Input> inputs;
  inputs.reserve(recording->inputs.size());
  for (const Recording::Input& input : recording->inputs) inputs.emplace_back(input.placeholder);
  const uint32_t flags = (fuse ? 0 : PD_PROGRAM_NO_FUSION) | (graphs ? 0 : PD_PROGRAM_NO_GRAPHS);
  pd::Program program = calls.finish(inputs, {outputs.begin(), outputs.end()}, flags);
  return {std::move(program), *recording, std::move(form)};
}

}  // namespace

void bind_record(nb::module_& module) {
  using namespace nb::literals;
  module.def(
      "record", record, nb::arg(), "example_inputs"_a, "device"_a = nb::none(), "fuse"_a = true,
      "graphs"_a = true,
      "Calls `function` once, and gives a Program of the calls that it makes on a device.\n\n"
      "The function gets a Tensor without values for each example, and nothing runs. The\n"
      "program keeps the tensors that the function closes over, and each replay reads and\n"
      "writes them in place. `device` is needed only if there are no inputs.");
}

}  // namespace pdplug::python
