#include "check/kernel_checks.hpp"

#include <algorithm>

#include "check/case_checker.hpp"
#include "check/ignored_arguments.hpp"
#include "check/kernel_under_test.hpp"
#include "check/limit_checks.hpp"
#include "check/missing_cast.hpp"
#include "check/undeclared_arithmetic.hpp"
#include "common/loaded_plugins.hpp"
#include "common/op_info.hpp"
#include "common/text.hpp"

namespace check {
namespace {

// A check stops after this many failures that needed a new process, such as crashes, or after this
// many errors in a row. More would only repeat the same finding.
constexpr size_t kMostFailedCases = 8;
constexpr size_t kMostErrorsInARow = 4;

// The reruns make many calls, so custom cases get them only if one has at most this many elements.
constexpr size_t kMostElementsToRerun = 1 << 16;

// The check of one kernel. Its cases are numbered in this order: those of cases_for(), then
// kReruns, the limit cases, and the value faults. Those come last because they may leave a driver
// unusable.
class KernelCheck {
 public:
  KernelCheck(Worker& worker, const KernelEntry& entry, const KernelCheckOptions& options)
      : worker_(worker),
        options_(options),
        tested_(worker, entry, options.seed),
        limits_(is_custom() ? std::vector<LimitCase>() : limit_cases_of(tested_, options)),
        value_faults_(is_custom() ? std::vector<Case>()
                                  : value_faults_for(tested_.op, tested_.dtype)) {}

  void run() {
    const std::optional<size_t> only = options_.only_case;
    if (is_never_chosen())
      return worker_.end_case(Status::kUnchecked, "the host prefers another of the op's kernels");
    if (tested_.cases.empty()) return worker_.end_case(Status::kUnchecked, why_no_cases());
    const bool has_reruns = !is_custom() || tested_.cases[0].input_size() <= kMostElementsToRerun;
    const size_t count = tested_.cases.size() + (has_reruns ? kReruns.size() : 0) + limits_.size() +
                         value_faults_.size();
    if (only && *only >= count)
      return worker_.end_case(Status::kUnchecked, "its last case is " + std::to_string(count - 1));
    for (size_t case_index = worker_.first_case(); case_index < count; ++case_index) {
      if (only && case_index != *only) continue;
      const LimitCase* limit = limit_at(case_index);
      if (limit && limit->is_large && options_.is_quick && !only) continue;
      try {
        worker_.begin_case(case_index, count, label_of(case_index));
        if (worker_.failures() - failures_without_restart_ >= kMostFailedCases ||
            errors_in_a_row_ >= kMostErrorsInARow)
          throw SkipCase(Status::kUnchecked, "");
        const MismatchStats earlier = mismatches_;
        finish_case(past_known_values(run_case(case_index), case_index, earlier));
      } catch (const SkipCase& skipped) {
        worker_.end_case(skipped.status, skipped.what());
      }
    }
  }

 private:
  bool is_custom() const { return !tested_.custom_cases.empty(); }

  std::string why_no_cases() const {
    if (tested_.op.tier != 0) return "the op is not defined for this dtype";
    if (!op_info::has_results(tested_.op)) return kNoOutputs;
    if (!has_inference(tested_.op))
      return "it is not one of pdplug's ops, and the plugin gives it no shape inference";
    return "its shape inference refused every generic case: " +
           common::join(refusals_of(tested_.op, tested_.dtype), "; ");
  }

  std::string no_reference_reason() const {
    return std::string("it has no reference, so only its safety was checked; add ") +
           (is_for_host(tested_.kernel) ? "the op NAME_reference" : "a kernel .on(\"cpu\")");
  }

  // Whether the runtime would always choose another of the plugin's kernels over this one: one for
  // the same op and dtype, whose layout suits an ordinary tensor better.
  bool is_never_chosen() const {
    if (is_dim_order(tested_.kernel.layout)) return false;
    const PD_PluginInfo& plugin = worker_.plugin();
    return std::any_of(
        plugin.kernels, plugin.kernels + plugin.kernel_count, [&](const auto* other) {
          return other != &tested_.kernel && other->definition == &tested_.op &&
                 other->dtype == tested_.kernel.dtype &&
                 common::device_type_of(*other) == common::device_type_of(tested_.kernel) &&
                 (other->layout == PD_LAYOUT_NCHW || other->layout == PD_LAYOUT_STRIDED);
        });
  }

  const LimitCase* limit_at(size_t case_index) const {
    const size_t first = tested_.cases.size() + kReruns.size();
    return case_index >= first && case_index - first < limits_.size() ? &limits_[case_index - first]
                                                                      : nullptr;
  }

  std::string label_of(size_t case_index) const {
    if (const LimitCase* limit = limit_at(case_index)) return label_of_limit(*limit);
    if (case_index < tested_.cases.size()) return tested_.cases[case_index].label;
    case_index -= tested_.cases.size();
    if (case_index < kReruns.size()) return kReruns[case_index].label;
    return value_faults_[case_index - kReruns.size() - limits_.size()].label;
  }

  std::optional<Finding> run_case(size_t case_index) {
    if (case_index < tested_.cases.size()) return check_case(tested_.cases[case_index], case_index);
    // If the kernel supports none of the ordinary cases, the later ones would pass without testing
    // anything.
    if (unsupported_cases_ == tested_.cases.size()) throw SkipCase(Status::kUnsupported, "");
    const LimitCase* limit = limit_at(case_index);
    case_index -= tested_.cases.size();
    if (!limit && case_index >= kReruns.size())
      return check_safety(value_faults_[case_index - kReruns.size() - limits_.size()]);
    if (worker_.failures() > 0) throw SkipCase(Status::kUnchecked, "");
    if (limit) return check_limit(tested_, *limit, options_);
    const std::optional<Finding> finding = kReruns[case_index].run(tested_);
    return finding ? std::optional(worker_.with_location(*finding)) : finding;
  }

  // Skips the case if the kernel does not support it. An error is also no fault if the op has no
  // reference, because the kit's generic case may be outside the op's domain.
  void skip_if_not_a_fault(const Finding& finding) {
    unsupported_cases_ += finding.kind == kUnsupportedError;
    if (finding.kind == kUnsupportedError) throw SkipCase(Status::kUnsupported, finding.detail);
    if (finding.kind == kCallError && !tested_.has_reference() && !is_custom() && ever_runs())
      throw SkipCase(Status::kUnchecked, no_reference_reason());
  }

  // Whether any case runs without an error. If none does, the op's domain is no excuse.
  bool ever_runs() {
    const auto runs = [&](const Case& test) {
      const PreparedCase prepared = tested_.prepare_without_reference(test);
      return !prepared.run(prepared.dense(), tested_.device).error;
    };
    if (!ever_runs_) ever_runs_ = std::any_of(tested_.cases.begin(), tested_.cases.end(), runs);
    return *ever_runs_;
  }

  // After an error some drivers refuse every call. This notes whether that has happened, so that
  // the check can go on in a new process.
  void probe_driver() try { tested_.device.stream.synchronize(); } catch (const pd::Error&) {
    driver_is_lost_ = true;
  }

  // If the finding is of wrong values that a known deviation describes, this reports it and forgets
  // those values. It then runs the case's other arrangements for safety alone, and returns what
  // they show. `earlier` is `mismatches_` as it was before the case.
  std::optional<Finding> past_known_values(std::optional<Finding> finding, size_t case_index,
                                           const MismatchStats& earlier) {
    has_known_values_ = false;
    if (!finding || finding->kind != kWrongValues) return finding;
    Finding candidate = *finding;
    for (std::string& fault : mismatches_.faults_since(earlier)) {
      candidate.fault = std::move(fault);
      has_known_values_ |= worker_.report_if_known(candidate);
    }
    if (!has_known_values_) return finding;
    MismatchStats ignored = mismatches_ = earlier;
    if (!has_inference(tested_.op)) return std::nullopt;
    const PreparedCase prepared = tested_.prepare_without_reference(tested_.cases.at(case_index));
    const auto other =
        CaseChecker(prepared, tested_.device, worker_, ignored).check_all(case_index);
    // Without the reference it is not known which elements the op may leave unwritten.
    return other && other->kind != kUnwritten && other->kind != kUnsupportedError ? other
                                                                                  : std::nullopt;
  }

  void finish_case(std::optional<Finding> finding) {
    if (has_known_values_ && !finding) return worker_.end_case(Status::kFailed);
    if (finding) skip_if_not_a_fault(*finding);
    // Only the first case with wrong values is shown. Its fault is updated each time, to describe
    // the wrong values of all the cases so far.
    if (finding && finding->kind == kWrongValues) {
      if (!first_wrong_values_) first_wrong_values_ = finding;
      finding = first_wrong_values_;
      finding->fault = mismatches_.fault();
      finding->needs_all_cases = true;
      finding->detail += how_to_declare(mismatches_.undeclared_arithmetic());
    }
    const bool is_error = finding && finding->kind == kCallError;
    const bool is_known = finding && worker_.report_if_known(*finding);
    errors_in_a_row_ = is_error && !is_known ? errors_in_a_row_ + 1 : 0;
    if (is_error) probe_driver();
    if (finding && !is_known) worker_.report(*finding);
    if (finding && !finding->is_warning) {
      worker_.end_case(Status::kFailed);
      if (finding->kind != kWrongValues && finding->kind != kIgnoredArgument &&
          finding->kind != kUnwritten && !is_error)
        worker_.restart();
      failures_without_restart_ += !is_known;
    } else {
      worker_.end_case(tested_.has_reference() ? Status::kPassed : Status::kUnchecked,
                       tested_.has_reference() ? "" : no_reference_reason());
    }
    if (driver_is_lost_) worker_.restart();
  }

  std::optional<Finding> check_case(const Case& test, size_t case_index) {
    if (auto finding = tested_.fault_in_inference(test)) return finding;
    if (test.range == Range::kEveryday) return check_everyday_case(test, case_index);
    try {
      return test.range == Range::kLarge ? compare_runs(test, case_index, mismatches_)
                                         : check_extreme_case(test, case_index);
    } catch (const SkipCase&) {
      // The reference refused the values, so the kernel need only be safe with them.
      std::optional<Finding> finding = check_safety(test);
      return finding && finding->is_warning ? std::nullopt : finding;
    }
  }

  std::optional<Finding> check_everyday_case(const Case& test, size_t case_index) {
    const MismatchStats earlier = mismatches_;
    std::optional<Finding> finding = compare_runs(test, case_index, mismatches_);
    if (!finding || finding->kind != kWrongValues || mismatches_.fault() != kNoPattern)
      return finding;
    finding = blame_an_argument(tested_, test, *finding);
    // Values that have a cause of their own must not hide a pattern in the others.
    if (finding->kind == kIgnoredArgument) mismatches_ = earlier;
    return finding;
  }

  // Extreme values may be outside the op's domain, so a wrong result or an error is only a warning.
  std::optional<Finding> check_extreme_case(const Case& test, size_t case_index) {
    MismatchStats separate;
    std::optional<Finding> finding = compare_runs(test, case_index, separate);
    if (!finding || !tested_.has_reference() ||
        (finding->kind != kWrongValues && finding->kind != kCallError))
      return finding;
    if (finding->kind == kCallError) probe_driver();
    finding->kind = "extreme";
    finding->fault = "differs from its reference with " + test.label;
    finding->is_warning = true;
    return finding;
  }

  std::optional<Finding> compare_runs(const Case& test, size_t case_index,
                                      MismatchStats& mismatches) {
    const PreparedCase prepared = tested_.prepare(test);
    if (auto finding =
            CaseChecker(prepared, tested_.device, worker_, mismatches).check_all(case_index)) {
      look_for_undeclared_arithmetic(tested_, test, *finding, mismatches);
      if (finding->kind == kUnsupportedError) warn_of_a_missing_cast(tested_, test);
      return finding;
    }
    // The values of a custom case are the user's, so none is changed to try zero strides.
    if (is_custom()) {
      return CaseChecker(prepared, tested_.device, worker_, mismatches)
          .check_strides(with_strides_of(*tested_.custom_cases[case_index], prepared));
    }
    const std::optional<Broadcast> broadcast = broadcast_of(prepared, case_index);
    if (!broadcast) return std::nullopt;
    const PreparedCase repeated = tested_.prepare(broadcast->test);
    std::optional<Finding> finding =
        CaseChecker(repeated, tested_.device, worker_, mismatches).check_broadcast(*broadcast);
    if (finding) look_for_undeclared_arithmetic(tested_, broadcast->test, *finding, mismatches);
    return finding;
  }

  // Runs a case that has no right result. The kernel must not write out of bounds, and gets a
  // warning unless it returns an error.
  std::optional<Finding> check_safety(const Case& given) {
    const PreparedCase prepared = tested_.prepare_without_reference(given);
    const Outcome outcome = prepared.run(prepared.dense(), tested_.device);
    if (outcome.violation) return worker_.with_location(*outcome.violation);
    probe_driver();
    if (outcome.error) return std::nullopt;
    Finding finding("value fault", "accepts a bad value without an error");
    finding.is_warning = true;
    return worker_.with_location(finding);
  }

  Worker& worker_;
  const KernelCheckOptions& options_;
  KernelUnderTest tested_;
  std::vector<LimitCase> limits_;
  std::vector<Case> value_faults_;
  MismatchStats mismatches_;
  std::optional<Finding> first_wrong_values_;
  std::optional<bool> ever_runs_;
  size_t failures_without_restart_ = 0;
  size_t errors_in_a_row_ = 0;
  size_t unsupported_cases_ = 0;
  bool has_known_values_ = false;  // in the current case
  bool driver_is_lost_ = false;
};

}  // namespace

void check_kernel(Worker& worker, const KernelEntry& entry, const KernelCheckOptions& options) {
  worker.set_activity("making its cases");
  KernelCheck(worker, entry, options).run();
}

}  // namespace check
