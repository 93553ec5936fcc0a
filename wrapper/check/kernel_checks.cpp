#include "check/kernel_checks.hpp"

#include <algorithm>

#include "check/examiner.hpp"

namespace check {
namespace {

// More would only say the same again, and each may cost a new process.
constexpr size_t kMostFailedCases = 16;
constexpr const char* kNoReference = "it has no reference, so only its safety was checked";

// Ends a case that cannot be judged.
struct NoVerdict {
  Status status;
  std::string reason;
};

// The dtype and shape of each output; nothing if inference cannot tell.
std::vector<Expected> inferred_outputs(const PD_OpInfo& op, const Case& test) {
  std::vector<std::unique_ptr<PD_MetaTensor, decltype(&PD_DeleteMetaTensor)>> owned;
  std::vector<PD_MetaTensor*> metas;
  for (size_t arg = 0; arg < op.input_count + op.output_count; ++arg) {
    if (is_list(tensor_arg(op, arg))) return {};
    const bool is_input = arg < op.input_count;
    metas.push_back(is_input && test.inputs[arg].empty()
                        ? nullptr
                        : owned.emplace_back(PD_NewMetaTensor(), PD_DeleteMetaTensor).get());
    if (!is_input || !metas[arg]) continue;
    const Array& array = test.inputs[arg][0];
    pd::checked(PD_MetaTensorSetDataType, metas[arg], array.dtype);
    pd::checked(PD_MetaTensorSetDims, metas[arg], array.shape.size(), array.shape.data());
  }
  const std::vector<pd::Attr> attrs = parsed(test.attrs);
  pd::checked(PD_InferOp, op.name, metas.data(), op.input_count, attrs.data(), attrs.size(),
              metas.data() + op.input_count, op.output_count);
  std::vector<Expected> outputs(op.output_count);
  for (size_t i = 0; i < op.output_count; ++i) {
    const PD_MetaTensor* meta = metas[op.input_count + i];
    Array& array = outputs[i].array;
    array.dtype = pd::checked(PD_MetaTensorGetPDDataType, meta);
    array.shape.resize(pd::checked(PD_MetaTensorGetNumDims, meta));
    for (size_t axis = 0; axis < array.shape.size(); ++axis)
      array.shape[axis] = pd::checked(PD_MetaTensorGetDim, meta, axis);
    if (std::count(array.shape.begin(), array.shape.end(), -1) > 0) return {};
  }
  return outputs;
}

// The cases are those of cases_for(); then three that rerun one of them; then the value faults,
// which may leave a driver unusable.
class KernelCheck {
 public:
  KernelCheck(Worker& worker, const KernelEntry& entry, uint64_t seed)
      : worker_(worker),
        kernel_(*worker.plugin().kernels[entry.index]),
        op_(*kernel_.definition),
        dtype_(entry.dtype),
        reference_(reference_kernel(worker.plugin(), kernel_, dtype_)),
        station_(pd::Place(kernel_.backend)),
        cases_(cases_for(op_, dtype_, seed)),
        value_faults_(value_faults_for(op_, dtype_)) {}

  void run(std::optional<size_t> only) {
    if (cases_.empty()) return worker_.end(Status::kUnchecked, why_no_cases());
    const size_t count = cases_.size() + std::size(kReruns) + value_faults_.size();
    if (only && *only >= count)
      return worker_.end(Status::kUnchecked, "its last case is " + std::to_string(count - 1));
    for (size_t step = worker_.first_step(); step < count; ++step) {
      if (only && step != *only) continue;
      if (worker_.failures() >= kMostFailedCases) return;
      try {
        conclude(run_step(step, count));
      } catch (const NoVerdict& skipped) {
        worker_.end(skipped.status, skipped.reason);
      }
    }
  }

 private:
  std::string why_no_cases() const {
    if (op_.tier != 0) return "the op is not defined for this dtype";
    if (op_.output_count == 0) return "the op has no outputs";
    return "the op has no shape inference that accepts a generic case";
  }

  std::optional<Finding> run_step(size_t step, size_t count) {
    if (step < cases_.size()) {
      worker_.begin(step, count, cases_[step].label);
      return examine(cases_[step], step);
    }
    const size_t extra = step - cases_.size();
    if (extra >= std::size(kReruns)) {
      const Case& test = value_faults_[extra - std::size(kReruns)];
      worker_.begin(step, count, test.label);
      return survive(test);
    }
    worker_.begin(step, count, kReruns[extra].label);
    if (worker_.failures() > 0) throw NoVerdict{Status::kUnchecked, ""};
    const Trial trial = prepare(typical_case(kReruns[extra].most_elements));
    Examiner examiner(trial, station_, worker_, evidence_);
    Evidence ignored;
    const std::optional<Finding> known = examiner.fault_in(trial.dense(), station_, ignored);
    if (known) excuse(*known);
    if (known) return worker_.located(*known);
    return (this->*kReruns[extra].run)(trial, examiner);
  }

  // A generic case may well be outside the domain of an op that has no reference to say otherwise.
  void excuse(const Finding& finding) const {
    if (finding.kind == kDeclined) throw NoVerdict{Status::kUnsupported, finding.detail};
    if (finding.kind == kRefused && !has_reference())
      throw NoVerdict{Status::kUnchecked, kNoReference};
  }

  bool has_reference() const { return op_.tier != 0 || reference_; }

  void conclude(std::optional<Finding> finding) {
    if (finding) excuse(*finding);
    // The first wrong values stand for all, under the name that all of them bear out.
    if (finding && finding->kind == kWrongValues) {
      if (!first_wrong_values_) first_wrong_values_ = finding;
      finding = first_wrong_values_;
      finding->fault = evidence_.fault();
    }
    if (finding) worker_.report(*finding);
    if (finding && !finding->is_warning) {
      worker_.end(Status::kFailed);
      if (finding->kind != kWrongValues && finding->kind != kUnwritten) worker_.restart();
    } else {
      worker_.end(has_reference() ? Status::kPassed : Status::kUnchecked,
                  has_reference() ? "" : kNoReference);
    }
    if (driver_is_lost_) worker_.restart();
  }

  // The host would cast the inputs that the kernel wants in another dtype, with another kernel.
  Case converted(Case test) const {
    for (size_t arg = 0; arg < test.inputs.size(); ++arg) {
      for (Array& array : test.inputs[arg]) {
        const PD_DataType wanted = kernel_.arg_dtypes[arg];
        if (wanted == PD_DTYPE_UNDEFINED || std::exchange(array.dtype, wanted) == wanted) continue;
        for (Value& value : array.values) value = rounded(value, wanted);
      }
    }
    worker_.describe_input(call_text(op_, test));
    return test;
  }

  std::vector<Expected> ask_reference(const PD_KernelInfo& kernel, const Case& test) const {
    worker_.doing("in its reference kernel");
    const Trial trial(kernel, dtype_, test, {}, false);
    Outcome outcome = trial.run(trial.dense(), Station(pd::Place::host()));
    if (outcome.error)
      throw NoVerdict{Status::kUnchecked,
                      std::string("its reference failed: ") + outcome.error->what()};
    if (outcome.trespass)
      throw NoVerdict{Status::kUnchecked, "its reference " + outcome.trespass->fault};
    std::vector<Expected> outputs;
    for (size_t i = outcome.results.size() - op_.output_count; i < outcome.results.size(); ++i) {
      const Operand& result = outcome.results[i];
      outputs.push_back(
          expected_from({result.dtype, result.shape, decoded(result.bytes, result.dtype)}));
    }
    return outputs;
  }

  Trial prepare(const Case& given) const {
    Case test = converted(given);
    worker_.doing("in pdplug's reference");
    std::vector<Expected> outputs = reference_      ? ask_reference(*reference_, test)
                                    : op_.tier == 0 ? inferred_outputs(op_, test)
                                                    : reference(op_, dtype_, test).value();
    worker_.doing("");
    return {kernel_, dtype_, std::move(test), std::move(outputs), has_reference()};
  }

  std::optional<Finding> examine(const Case& test, size_t turn) {
    const Trial trial = prepare(test);
    if (auto finding = Examiner(trial, station_, worker_, evidence_).examine(turn)) return finding;
    const std::optional<Broadcast> broadcast = broadcast_of(trial, turn);
    if (!broadcast) return std::nullopt;
    const Trial repeated = prepare(broadcast->test);
    return Examiner(repeated, station_, worker_, evidence_).examine_broadcast(*broadcast);
  }

  std::optional<Finding> survive(const Case& given) {
    const Case test = converted(given);
    const Trial trial(kernel_, dtype_, test, inferred_outputs(op_, test), false);
    const Outcome outcome = trial.run(trial.dense(), station_);
    if (outcome.trespass) return worker_.located(*outcome.trespass);
    try {
      station_.stream.synchronize();
    } catch (const pd::Error&) {
      driver_is_lost_ = true;
    }
    if (outcome.error) return std::nullopt;
    Finding finding("value fault", "accepts a bad value without an error");
    finding.is_warning = true;
    return worker_.located(finding);
  }

  // The largest case up to a size, or else the smallest.
  const Case& typical_case(size_t most_elements) const {
    const Case* found = &cases_[0];
    for (const Case& test : cases_) {
      size_t elements = 0;
      for (const Argument& argument : test.inputs) {
        for (const Array& array : argument) elements += array.values.size();
      }
      if (elements > 0 && elements <= most_elements) found = &test;
    }
    return *found;
  }

  std::optional<Finding> on_other_device(const Trial& trial, const Examiner& examiner) {
    const pd::Place last = places_of(station_.driver.place()).back();
    Evidence ignored;
    std::optional<Finding> finding = examiner.fault_in(trial.dense(), Station(last), ignored);
    if (!finding) return finding;
    return worker_.located(
        explained(*finding, "device", std::string("does not work on ") + last.name()));
  }

  // The threads' tensors differ only in their addresses, which is enough to show a shared pointer.
  std::optional<Finding> on_several_threads(const Trial& trial, const Examiner& examiner) {
    std::optional<Finding> findings[3];
    on_threads(std::size(findings), [&](size_t thread) {
      const Station station(station_.driver.place());
      Evidence ignored;
      for (int round = 0; round < 2 && !findings[thread]; ++round)
        findings[thread] = examiner.fault_in(trial.dense(), station, ignored);
    });
    for (const std::optional<Finding>& finding : findings) {
      if (finding)
        return worker_.located(
            explained(*finding, "threads", "does not work on several threads at once"));
    }
    return std::nullopt;
  }

  std::optional<Finding> for_leaks(const Trial& trial, const Examiner&) {
    const pd::Place place = station_.driver.place();
    const pd::StreamScope scope(station_.stream);
    ResidentCall call(kernel_, dtype_, trial.test().inputs, trial.test().attrs, place);
    const auto settle = [&] {
      station_.stream.synchronize();
      worker_.beat();
    };
    std::optional<Finding> leak = find_leak(place, [&] { call.into_new_outputs(); }, settle);
    return leak ? std::optional(worker_.located(*leak)) : leak;
  }

  struct Rerun {
    const char* label;
    size_t most_elements;
    std::optional<Finding> (KernelCheck::*run)(const Trial&, const Examiner&);
  };
  static constexpr Rerun kReruns[] = {
      {"on the last device", 200, &KernelCheck::on_other_device},
      {"on several threads", 5000, &KernelCheck::on_several_threads},
      {"many calls", 200, &KernelCheck::for_leaks}};

  Worker& worker_;
  const PD_KernelInfo& kernel_;
  const PD_OpInfo& op_;
  PD_DataType dtype_;
  const PD_KernelInfo* reference_;
  Station station_;
  std::vector<Case> cases_;
  std::vector<Case> value_faults_;
  Evidence evidence_;
  std::optional<Finding> first_wrong_values_;
  bool driver_is_lost_ = false;
};

}  // namespace

void check_kernel(Worker& worker, const KernelEntry& entry, uint64_t seed,
                  std::optional<size_t> only) {
  worker.doing("making its cases");
  KernelCheck(worker, entry, seed).run(only);
}

}  // namespace check
