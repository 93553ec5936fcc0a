#include "check/kernel_under_test.hpp"

#include <algorithm>
#include <future>

#include "check/case_inference.hpp"
#include "check/custom_case.hpp"
#include "check/value_text.hpp"
#include "check/values.hpp"
#include "common/loaded_plugins.hpp"
#include "common/op_info.hpp"

namespace check {
namespace {

// Returns the dtype and shape of each output, or nothing if inference cannot tell.
std::vector<Expected> inferred_outputs(const PD_OpInfo& op, const Case& test) {
  if (op_info::has_lists(op)) return {};
  const op_info::Inferred inferred = inferred_for(op, test);
  if (!inferred.accepted) throw pd::Error(inferred.code, inferred.refusal);
  std::vector<Expected> outputs;
  for (const auto& [dtype, shape] : inferred.outputs) {
    if (std::count(shape.begin(), shape.end(), -1) > 0) return {};
    outputs.push_back({{dtype, shape, {}}, {}});
  }
  return outputs;
}

// Converts each input to the dtype that the kernel asks for. Otherwise the runtime would convert it
// with a cast kernel, and this check would depend on that one.
Case with_kernel_dtypes(const KernelUnderTest& tested, Case test) {
  for (size_t arg = 0; arg < test.inputs.size(); ++arg) {
    for (Array& array : test.inputs[arg]) {
      const PD_DataType wanted = tested.kernel.arg_dtypes[arg];
      if (wanted == PD_DTYPE_UNDEFINED || std::exchange(array.dtype, wanted) == wanted) continue;
      for (Value& value : array.values) value = rounded(value, wanted);
    }
  }
  tested.worker.set_input(call_text(tested.op, test));
  return test;
}

std::vector<Expected> run_own_reference(const KernelUnderTest& tested, const Case& test,
                                        uint32_t allowed) {
  allowed &= arithmetic_that_affects(tested.op, tested.dtype, test);
  tested.worker.set_activity("in its reference kernel");
  const PreparedCase prepared(*tested.own_reference, tested.dtype, test, {}, false);
  Outcome outcome = prepared.run(prepared.dense(), DeviceAndStream(pd::Place::host()));
  if (outcome.error)
    throw SkipCase(Status::kUnchecked,
                   std::string("its reference failed: ") + outcome.error->what());
  if (outcome.violation)
    throw SkipCase(Status::kUnchecked, "its reference " + outcome.violation->fault);
  std::vector<Expected> outputs;
  for (const bool Operand::* wanted : {&Operand::is_output, &Operand::is_written}) {
    for (size_t i = 0; i < outcome.results.size(); ++i) {
      if (!(prepared.operands()[i].*wanted)) continue;
      const Operand& result = outcome.results[i];
      outputs.push_back(expected_from(
          {result.dtype, result.shape, decoded(result.bytes, result.dtype)}, test, allowed));
    }
  }
  return outputs;
}

// A custom case may be so large that the kit's own work on it outlasts the time limit, which is
// meant for the plugin. So a thread sends heartbeats while this lasts.
class KeepAlive {
 public:
  explicit KeepAlive(Worker& worker) {
    beating_ = std::async(std::launch::async, [&worker, ended = lifetime_.get_future()] {
      while (ended.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout)
        worker.heartbeat();
    });
  }

 private:
  std::future<void> beating_;
  std::promise<void> lifetime_;  // its end makes the thread return, before `beating_` waits for it
};

std::vector<Case> cases_of(const KernelUnderTest& tested, uint64_t seed) {
  if (tested.custom_cases.empty()) return cases_for(tested.op, tested.dtype, seed);
  std::vector<Case> cases;
  if (!tested.has_reference() && !has_inference(tested.op)) return cases;
  const KeepAlive alive(tested.worker);
  cases.reserve(tested.custom_cases.size());
  for (const CustomCase* custom : tested.custom_cases)
    cases.push_back(make_case(*custom, tested.op, seed, Purpose::kChecking));
  return cases;
}

std::optional<std::vector<Expected>> run_kit_reference(const KernelUnderTest& tested,
                                                       const Case& test, uint32_t allowed) {
  if (tested.custom_cases.empty()) return reference(tested.op, tested.dtype, test, allowed);
  try {
    const KeepAlive alive(tested.worker);
    return reference(tested.op, tested.dtype, test, allowed);
  } catch (const std::logic_error& error) {
    throw SkipCase(Status::kUnchecked,
                   "the reference cannot compute " + test.label + ": " + error.what());
  }
}

}  // namespace

KernelUnderTest::KernelUnderTest(Worker& worker, const KernelEntry& entry, uint64_t seed)
    : worker(worker),
      kernel(kernel_of(worker.plugin(), entry)),
      op(*kernel.definition),
      dtype(entry.dtype),
      own_reference(reference_kernel(worker.plugin(), kernel, dtype)),
      device(place_for(worker.plugin(), kernel)),
      arithmetic(declared_arithmetic(kernel, common::device_type_of(device.driver.place()))),
      custom_cases(entry.custom_cases),
      cases(cases_of(*this, seed)) {}

PreparedCase KernelUnderTest::prepare(const Case& given, uint32_t allowed) const {
  if (!has_reference()) return prepare_without_reference(given);
  Case test = with_kernel_dtypes(*this, given);
  worker.set_activity("in pdplug's reference");
  std::optional<std::vector<Expected>> outputs = own_reference
                                                     ? run_own_reference(*this, test, allowed)
                                                     : run_kit_reference(*this, test, allowed);
  worker.set_activity("");
  if (!outputs) throw SkipCase(Status::kUnchecked, "this release of the kit does not know the op");
  return {kernel, dtype, std::move(test), std::move(*outputs), true};
}

std::optional<Finding> KernelUnderTest::fault_in_inference(const Case& given) const try {
  if (op.tier == 0) inferred_outputs(op, with_kernel_dtypes(*this, given));
  return std::nullopt;
} catch (const pd::Error& error) {
  if (!forgot_an_output(error.what())) return std::nullopt;
  return worker.with_location(
      {"inference", "its shape inference does not set an output", error.what()});
}

PreparedCase KernelUnderTest::prepare_without_reference(const Case& given) const {
  const Case test = with_kernel_dtypes(*this, given);
  return {kernel, dtype, test, inferred_outputs(op, test), false};
}

}  // namespace check
