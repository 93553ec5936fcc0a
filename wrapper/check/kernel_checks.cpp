#include "check/kernel_checks.hpp"

#include <algorithm>

#include "check/examiner.hpp"

namespace check {
namespace {

// Of those that cost a new process. More would only say the same again.
constexpr size_t kMostFailedCases = 8;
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

// The cases are those of cases_for(); then those that rerun some of them in other conditions; then
// the value faults, which may leave a driver unusable.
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
    if (is_overshadowed())
      return worker_.end(Status::kUnchecked, "the host prefers another of the op's kernels");
    if (cases_.empty()) return worker_.end(Status::kUnchecked, why_no_cases());
    const size_t count = cases_.size() + std::size(kReruns) + value_faults_.size();
    if (only && *only >= count)
      return worker_.end(Status::kUnchecked, "its last case is " + std::to_string(count - 1));
    for (size_t step = worker_.first_step(); step < count; ++step) {
      if (only && step != *only) continue;
      try {
        worker_.begin(step, count, label_of(step));
        if (worker_.failures() - harmless_failures_ >= kMostFailedCases)
          throw NoVerdict{Status::kUnchecked, ""};
        conclude(run_step(step));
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

  // By one for the same dtype in a layout that suits an ordinary tensor better.
  bool is_overshadowed() const {
    if (kernel_.layout != PD_LAYOUT_ANY && kernel_.layout != PD_LAYOUT_STRIDED) return false;
    const PD_PluginInfo& plugin = worker_.plugin();
    return std::any_of(
        plugin.kernels, plugin.kernels + plugin.kernel_count, [&](const auto* other) {
          return other != &kernel_ && other->definition == &op_ && other->dtype == kernel_.dtype &&
                 std::string_view(other->backend) == kernel_.backend &&
                 (other->layout == PD_LAYOUT_NCHW || other->layout == PD_LAYOUT_STRIDED);
        });
  }

  std::string_view label_of(size_t step) const {
    if (step < cases_.size()) return cases_[step].label;
    step -= cases_.size();
    if (step < std::size(kReruns)) return kReruns[step].label;
    return value_faults_[step - std::size(kReruns)].label;
  }

  std::optional<Finding> run_step(size_t step) {
    if (step < cases_.size()) return examine(cases_[step], step);
    step -= cases_.size();
    if (step >= std::size(kReruns)) return survive(value_faults_[step - std::size(kReruns)]);
    if (worker_.failures() > 0) throw NoVerdict{Status::kUnchecked, ""};
    const std::optional<Finding> finding = (this->*kReruns[step].run)();
    return finding ? std::optional(worker_.located(*finding)) : finding;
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
      finding->sums_up_cases = true;
    }
    if (finding) worker_.report(*finding);
    if (finding && !finding->is_warning) {
      worker_.end(Status::kFailed);
      if (finding->kind != kWrongValues && finding->kind != kUnwritten) worker_.restart();
      ++harmless_failures_;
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

  std::optional<Finding> fault_in(const Trial& trial, const Outcome& outcome) {
    return Examiner(trial, station_, worker_, evidence_).fault_in(outcome);
  }

  // Up to `count` cases that pass when they are run plainly: the largest up to a size. The last of
  // them is the one that a finding shows.
  std::vector<Trial> passing_trials(size_t count, size_t most_elements) {
    std::vector<Trial> trials;
    for (size_t i = cases_.size(); i-- > 0 && trials.size() < count;) {
      size_t elements = 0;
      for (const Argument& argument : cases_[i].inputs) {
        for (const Array& array : argument) elements += array.values.size();
      }
      if (elements > most_elements && (i > 0 || !trials.empty())) continue;
      Trial trial = prepare(cases_[i]);
      if (!fault_in(trial, trial.run(trial.dense(), station_))) trials.push_back(std::move(trial));
    }
    if (trials.empty())
      throw NoVerdict{has_reference() ? Status::kUnsupported : Status::kUnchecked, ""};
    worker_.describe_input(call_text(op_, trials.back().test()));
    return trials;
  }

  std::optional<Finding> behind_queued_work() {
    if (!station_.driver.queues_uploads()) return std::nullopt;
    const std::vector<Trial> trials = passing_trials(1, 200);
    Arrangement queued = trials[0].dense();
    queued.queues_uploads = true;
    for (int round = 0; round < 3; ++round) {
      if (const auto finding = fault_in(trials[0], trials[0].run(queued, station_)))
        return explained(*finding, "race", "does not wait for the earlier work on its stream");
    }
    return std::nullopt;
  }

  std::optional<Finding> on_last_device() {
    const pd::Place last = places_of(station_.driver.place()).back();
    if (last == station_.driver.place()) return std::nullopt;
    const std::vector<Trial> trials = passing_trials(1, 200);
    const auto finding = fault_in(trials[0], trials[0].run(trials[0].dense(), Station(last)));
    if (!finding) return std::nullopt;
    return explained(*finding, "device", std::string("does not work on ") + last.name());
  }

  // Each thread has other values, or scratch memory that they share would do no harm.
  std::optional<Finding> on_several_threads() {
    const std::vector<Trial> trials = passing_trials(3, 5000);
    std::array<std::array<Outcome, 3>, 3> outcomes;
    on_threads(outcomes.size(), [&](size_t thread) {
      const Trial& trial = trials[thread % trials.size()];
      const Station station(station_.driver.place());
      for (Outcome& outcome : outcomes[thread]) outcome = trial.run(trial.dense(), station);
    });
    for (size_t thread = 0; thread < outcomes.size(); ++thread) {
      for (const Outcome& outcome : outcomes[thread]) {
        const Trial& trial = trials[thread % trials.size()];
        if (const auto finding = fault_in(trial, outcome)) {
          worker_.describe_input(call_text(op_, trial.test()));
          return explained(*finding, "threads", "does not work on several threads at once");
        }
      }
    }
    return std::nullopt;
  }

  std::optional<Finding> for_leaks() {
    const pd::Place place = station_.driver.place();
    const Case test = passing_trials(1, 200)[0].test();
    const pd::StreamScope scope(station_.stream);
    ResidentCall call(kernel_, dtype_, test.inputs, test.attrs, place);
    const auto settle = [&] {
      station_.stream.synchronize();
      worker_.beat();
    };
    return find_leak(place, [&] { call.into_new_outputs(); }, settle);
  }

  struct Rerun {
    const char* label;
    std::optional<Finding> (KernelCheck::*run)();
  };
  static constexpr Rerun kReruns[] = {{"behind queued uploads", &KernelCheck::behind_queued_work},
                                      {"on the last device", &KernelCheck::on_last_device},
                                      {"on several threads", &KernelCheck::on_several_threads},
                                      {"many calls", &KernelCheck::for_leaks}};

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
  size_t harmless_failures_ = 0;
  bool driver_is_lost_ = false;
};

}  // namespace

void check_kernel(Worker& worker, const KernelEntry& entry, uint64_t seed,
                  std::optional<size_t> only) {
  worker.doing("making its cases");
  KernelCheck(worker, entry, seed).run(only);
}

}  // namespace check
