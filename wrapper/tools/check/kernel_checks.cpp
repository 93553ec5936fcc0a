#include "check/kernel_checks.hpp"

#include <algorithm>

#include "check/examiner.hpp"
#include "check/subject.hpp"
#include "common/loaded_plugins.hpp"
#include "common/text.hpp"

namespace check {
namespace {

// Of those that cost a new process. More would only say the same again.
constexpr size_t kMostFailedCases = 8;
constexpr size_t kMostErrorsInARow = 4;

// The cases are those of cases_for(); then those that rerun some of them in other conditions; then
// the value faults, which may leave a driver unusable.
class KernelCheck {
 public:
  KernelCheck(Worker& worker, const KernelEntry& entry, uint64_t seed)
      : worker_(worker),
        subject_(worker, entry, seed),
        value_faults_(value_faults_for(subject_.op, subject_.dtype)) {}

  void run(std::optional<size_t> only) {
    if (is_overshadowed())
      return worker_.end(Status::kUnchecked, "the host prefers another of the op's kernels");
    if (subject_.cases.empty()) return worker_.end(Status::kUnchecked, why_no_cases());
    const size_t count = subject_.cases.size() + kReruns.size() + value_faults_.size();
    if (only && *only >= count)
      return worker_.end(Status::kUnchecked, "its last case is " + std::to_string(count - 1));
    for (size_t step = worker_.first_step(); step < count; ++step) {
      if (only && step != *only) continue;
      try {
        worker_.begin(step, count, label_of(step));
        if (worker_.failures() - harmless_failures_ >= kMostFailedCases ||
            errors_in_a_row_ >= kMostErrorsInARow)
          throw NoVerdict(Status::kUnchecked, "");
        conclude(run_step(step));
      } catch (const NoVerdict& skipped) {
        worker_.end(skipped.status, skipped.what());
      }
    }
  }

 private:
  std::string why_no_cases() const {
    if (subject_.op.tier != 0) return "the op is not defined for this dtype";
    if (subject_.op.output_count == 0) return kNoOutputs;
    if (!has_inference(subject_.op.name))
      return "it is not one of pdplug's ops, and the plugin gives it no shape inference";
    return "its shape inference refused every generic case: " +
           common::join(refusals_of(subject_.op, subject_.dtype), "; ");
  }

  std::string no_reference() const {
    return std::string("it has no reference, so only its safety was checked; add ") +
           (is_for_host(subject_.kernel) ? "the op NAME_reference" : "a kernel .on(\"cpu\")");
  }

  // By one for the same dtype in a layout that suits an ordinary tensor better.
  bool is_overshadowed() const {
    if (names_layout(subject_.kernel.layout)) return false;
    const PD_PluginInfo& plugin = worker_.plugin();
    return std::any_of(
        plugin.kernels, plugin.kernels + plugin.kernel_count, [&](const auto* other) {
          return other != &subject_.kernel && other->definition == &subject_.op &&
                 other->dtype == subject_.kernel.dtype &&
                 common::device_type_of(*other) == common::device_type_of(subject_.kernel) &&
                 (other->layout == PD_LAYOUT_NCHW || other->layout == PD_LAYOUT_STRIDED);
        });
  }

  std::string_view label_of(size_t step) const {
    if (step < subject_.cases.size()) return subject_.cases[step].label;
    step -= subject_.cases.size();
    if (step < kReruns.size()) return kReruns[step].label;
    return value_faults_[step - kReruns.size()].label;
  }

  std::optional<Finding> run_step(size_t step) {
    if (step < subject_.cases.size()) return examine(subject_.cases[step], step);
    // What follows would pass for want of anything to run.
    if (declined_ == subject_.cases.size()) throw NoVerdict(Status::kUnsupported, "");
    step -= subject_.cases.size();
    if (step >= kReruns.size()) return survive(value_faults_[step - kReruns.size()]);
    if (worker_.failures() > 0) throw NoVerdict(Status::kUnchecked, "");
    const std::optional<Finding> finding = kReruns[step].run(subject_);
    return finding ? std::optional(worker_.located(*finding)) : finding;
  }

  // A generic case may well be outside the domain of an op that has no reference to say otherwise.
  void excuse(const Finding& finding) {
    declined_ += finding.kind == kDeclined;
    if (finding.kind == kDeclined) throw NoVerdict(Status::kUnsupported, finding.detail);
    if (finding.kind == kRefused && !subject_.has_reference() && ever_runs())
      throw NoVerdict(Status::kUnchecked, no_reference());
  }

  // A kernel that fails every case has no domain to be outside of.
  bool ever_runs() {
    const auto runs = [&](const Case& test) {
      const Trial trial = subject_.prepare_unjudged(test);
      return !trial.run(trial.dense(), subject_.station).error;
    };
    if (!ever_runs_) ever_runs_ = std::any_of(subject_.cases.begin(), subject_.cases.end(), runs);
    return *ever_runs_;
  }

  // After an error some drivers refuse every call.
  void test_driver() try { subject_.station.stream.synchronize(); } catch (const pd::Error&) {
    driver_is_lost_ = true;
  }

  void conclude(std::optional<Finding> finding) {
    if (finding) excuse(*finding);
    // The first wrong values stand for all, under the name that all of them bear out.
    if (finding && finding->kind == kWrongValues) {
      if (!first_wrong_values_) first_wrong_values_ = finding;
      finding = first_wrong_values_;
      finding->fault = evidence_.fault();
      finding->sums_up_cases = true;
    }
    const bool is_error = finding && finding->kind == kRefused;
    errors_in_a_row_ = is_error ? errors_in_a_row_ + 1 : 0;
    if (is_error) test_driver();
    if (finding) worker_.report(*finding);
    if (finding && !finding->is_warning) {
      worker_.end(Status::kFailed);
      if (finding->kind != kWrongValues && finding->kind != kUnwritten && !is_error)
        worker_.restart();
      ++harmless_failures_;
    } else {
      worker_.end(subject_.has_reference() ? Status::kPassed : Status::kUnchecked,
                  subject_.has_reference() ? "" : no_reference());
    }
    if (driver_is_lost_) worker_.restart();
  }

  std::optional<Finding> examine(const Case& test, size_t turn) {
    if (auto finding = subject_.fault_in_inference(test)) return finding;
    if (test.range == Range::kEveryday) return compare_runs(test, turn, evidence_);
    try {
      return test.range == Range::kLarge ? compare_runs(test, turn, evidence_)
                                         : examine_extreme(test, turn);
    } catch (const NoVerdict&) {
      // The reference refused the values, so the kernel need only be safe with them.
      std::optional<Finding> finding = survive(test);
      return finding && finding->is_warning ? std::nullopt : finding;
    }
  }

  std::optional<Finding> examine_extreme(const Case& test, size_t turn) {
    Evidence apart;
    std::optional<Finding> finding = compare_runs(test, turn, apart);
    if (!finding || !subject_.has_reference() ||
        (finding->kind != kWrongValues && finding->kind != kRefused))
      return finding;
    if (finding->kind == kRefused) test_driver();
    finding->kind = "extreme";
    finding->fault = "differs from its reference with " + test.label;
    finding->is_warning = true;
    return finding;
  }

  std::optional<Finding> compare_runs(const Case& test, size_t turn, Evidence& evidence) {
    const Trial trial = subject_.prepare(test);
    if (auto finding = Examiner(trial, subject_.station, worker_, evidence).examine(turn))
      return finding;
    const std::optional<Broadcast> broadcast = broadcast_of(trial, turn);
    if (!broadcast) return std::nullopt;
    const Trial repeated = subject_.prepare(broadcast->test);
    return Examiner(repeated, subject_.station, worker_, evidence).examine_broadcast(*broadcast);
  }

  std::optional<Finding> survive(const Case& given) {
    const Trial trial = subject_.prepare_unjudged(given);
    const Outcome outcome = trial.run(trial.dense(), subject_.station);
    if (outcome.trespass) return worker_.located(*outcome.trespass);
    test_driver();
    if (outcome.error) return std::nullopt;
    Finding finding("value fault", "accepts a bad value without an error");
    finding.is_warning = true;
    return worker_.located(finding);
  }

  Worker& worker_;
  Subject subject_;
  std::vector<Case> value_faults_;
  Evidence evidence_;
  std::optional<Finding> first_wrong_values_;
  std::optional<bool> ever_runs_;
  size_t harmless_failures_ = 0;
  size_t errors_in_a_row_ = 0;
  size_t declined_ = 0;
  bool driver_is_lost_ = false;
};

}  // namespace

void check_kernel(Worker& worker, const KernelEntry& entry, uint64_t seed,
                  std::optional<size_t> only) {
  worker.doing("making its cases");
  KernelCheck(worker, entry, seed).run(only);
}

}  // namespace check
