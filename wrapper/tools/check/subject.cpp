#include "check/subject.hpp"

#include <algorithm>

#include "check/value_text.hpp"
#include "check/values.hpp"
#include "common/inference.hpp"
#include "common/op_info.hpp"

namespace check {
namespace {

// The dtype and shape of each output; nothing if inference cannot tell.
std::vector<Expected> inferred_outputs(const PD_OpInfo& op, const Case& test) {
  if (op_info::has_lists(op)) return {};
  std::vector<op_info::TensorType> inputs(op.input_count);
  for (size_t arg = 0; arg < inputs.size(); ++arg) {
    for (const Array& array : test.inputs[arg]) inputs[arg] = {array.dtype, array.shape};
  }
  const op_info::Inferred inferred = op_info::infer(op, inputs, parsed(test.attrs));
  if (!inferred.accepted) throw pd::Error(inferred.code, inferred.refusal);
  std::vector<Expected> outputs;
  for (const auto& [dtype, shape] : inferred.outputs) {
    if (std::count(shape.begin(), shape.end(), -1) > 0) return {};
    outputs.push_back({{dtype, shape, {}}, {}});
  }
  return outputs;
}

// The host would cast the inputs that the kernel wants in another dtype, with another kernel.
Case converted(const Subject& subject, Case test) {
  for (size_t arg = 0; arg < test.inputs.size(); ++arg) {
    for (Array& array : test.inputs[arg]) {
      const PD_DataType wanted = subject.kernel.arg_dtypes[arg];
      if (wanted == PD_DTYPE_UNDEFINED || std::exchange(array.dtype, wanted) == wanted) continue;
      for (Value& value : array.values) value = rounded(value, wanted);
    }
  }
  subject.worker.describe_input(call_text(subject.op, test));
  return test;
}

std::vector<Expected> ask_reference(const Subject& subject, const Case& test) {
  subject.worker.doing("in its reference kernel");
  const Trial trial(*subject.own_reference, subject.dtype, test, {}, false);
  Outcome outcome = trial.run(trial.dense(), Station(pd::Place::host()));
  if (outcome.error)
    throw NoVerdict(Status::kUnchecked,
                    std::string("its reference failed: ") + outcome.error->what());
  if (outcome.trespass)
    throw NoVerdict(Status::kUnchecked, "its reference " + outcome.trespass->fault);
  std::vector<Expected> outputs;
  for (size_t i = outcome.results.size() - subject.op.output_count; i < outcome.results.size();
       ++i) {
    const Operand& result = outcome.results[i];
    outputs.push_back(
        expected_from({result.dtype, result.shape, decoded(result.bytes, result.dtype)}, test));
  }
  return outputs;
}

}  // namespace

Subject::Subject(Worker& worker, const KernelEntry& entry, uint64_t seed)
    : worker(worker),
      kernel(*worker.plugin().kernels[entry.index]),
      op(*kernel.definition),
      dtype(entry.dtype),
      own_reference(reference_kernel(worker.plugin(), kernel, dtype)),
      station(pd::Place(kernel.device_type)),
      cases(cases_for(op, dtype, seed)) {}

Trial Subject::prepare(const Case& given) const {
  if (!has_reference()) return prepare_unjudged(given);
  Case test = converted(*this, given);
  worker.doing("in pdplug's reference");
  std::optional<std::vector<Expected>> outputs =
      own_reference ? ask_reference(*this, test) : reference(op, dtype, test);
  worker.doing("");
  if (!outputs) throw NoVerdict(Status::kUnchecked, "this release of the kit does not know the op");
  return {kernel, dtype, std::move(test), std::move(*outputs), true};
}

std::optional<Finding> Subject::fault_in_inference(const Case& given) const try {
  if (op.tier == 0) inferred_outputs(op, converted(*this, given));
  return std::nullopt;
} catch (const pd::Error& error) {
  if (!forgot_an_output(error.what())) return std::nullopt;
  return worker.located({"inference", "its shape inference does not set an output", error.what()});
}

Trial Subject::prepare_unjudged(const Case& given) const {
  const Case test = converted(*this, given);
  return {kernel, dtype, test, inferred_outputs(op, test), false};
}

}  // namespace check
