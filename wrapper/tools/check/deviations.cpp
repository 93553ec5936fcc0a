#include "check/deviations.hpp"

#include <algorithm>

#include "check/custom_case.hpp"
#include "check/limit_checks.hpp"
#include "check/report.hpp"
#include "check/values.hpp"
#include "common/suggestion.hpp"

namespace check {
namespace {

constexpr const char* kUnseenDeviation = "deviation";

// One fault gives other counts in each case, as in "left the last 3 elements of out unwritten". So
// each count becomes '#', and the noun after it becomes singular.
std::string without_counts(std::string_view fault) {
  std::string text;
  bool follows_count = false;
  for (size_t start = 0; start < fault.size();) {
    std::string_view word = fault.substr(start, fault.find(' ', start) - start);
    const bool is_count =
        !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
    if (start > 0) text += ' ';
    start += word.size() + 1;
    if (std::exchange(follows_count, is_count) && common::ends_with(word, "s"))
      word.remove_suffix(1);
    text += is_count ? "#" : word;
  }
  return common::lower_case(text);
}

// Whether the deviation may describe a finding of a large case that did not run. The fault of such
// a finding names a limit.
bool may_be_left_out(const Deviation& deviation, const Result& result, const Report& report) {
  const auto has = [&](const char* words) {
    return (deviation.fault + " " + deviation.case_name).find(words) != std::string::npos;
  };
  if (has("2^") || has("32 bits")) return report.is_quick || !result.omissions.empty();
  const auto is_of_rows = [](const auto& omission) {
    return omission.first.find("2^") == std::string::npos;
  };
  return (has("with ") || has("leaves ") || has("more than ")) &&
         (report.is_quick ||
          std::any_of(result.omissions.begin(), result.omissions.end(), is_of_rows));
}

// Whether a run that does not see the deviation shows that it is gone.
bool was_run_in_full(const Deviation& deviation, const std::vector<const Result*>& results,
                     const PluginSummary& plugin, const Report& report) {
  for (const Result* result : results) {
    if (may_be_left_out(deviation, *result, report)) return false;
    if (result->cases[Status::kUnchecked] > 0) return false;
    if (result->status() == Status::kFailed || result->refused_every_case()) return false;
  }
  if (results.empty() || deviation.op.empty()) return !results.empty();
  const auto is_named = [&](const KernelEntry& kernel) {
    return kernel.op == deviation.op &&
           (deviation.dtype.empty() || deviation.dtype == PD_DataTypeGetName(kernel.dtype));
  };
  const auto was_run = [&](const KernelEntry& kernel) {
    return std::any_of(results.begin(), results.end(),
                       [&](const Result* result) { return result->name == kernel.label; });
  };
  const auto has_the_case = [&](const KernelEntry& kernel) {
    if (!deviation.is_custom_case) return kernel.custom_cases.empty();
    return std::any_of(
        kernel.custom_cases.begin(), kernel.custom_cases.end(),
        [&](const CustomCase* custom) { return custom->name == deviation.case_name; });
  };
  bool has_case = false;
  for (const KernelEntry& kernel : report.summary.kernels) {
    if (!is_named(kernel) || !has_the_case(kernel)) continue;
    if (!was_run(kernel)) return false;
    has_case = true;
  }
  // A run of the composites leaves out the kernels.
  return has_case &&
         (deviation.is_custom_case ||
          std::all_of(plugin.kernels.begin(), plugin.kernels.end(),
                      [&](const auto& kernel) { return !is_named(kernel) || was_run(kernel); }));
}

// A deviation that was meant for a failure may have a slip in its words, or the fault has changed.
void note_mismatch(const Deviation& deviation, Result& result) {
  for (Finding& finding : result.findings) {
    const std::string note =
        "The deviation of " + deviation.origin + " is for another fault or case.";
    if (finding.is_warning || finding.detail.find(note) != std::string::npos) continue;
    finding.add_detail(note);
  }
}

const CustomCase* named_case_of(const Finding& finding, const PluginSummary& summary) {
  for (const KernelEntry& kernel : summary.kernels) {
    for (const CustomCase* custom : kernel.custom_cases) {
      if (!custom->name.empty() && common::starts_with(finding.where, custom->label()))
        return custom;
    }
  }
  return nullptr;
}

void validate_kernel(const Deviation& deviation, const PluginSummary& summary) {
  std::vector<std::string> dtypes;
  for (const std::vector<KernelEntry>* entries : {&summary.kernels, &summary.composites}) {
    for (const KernelEntry& kernel : *entries) {
      if (kernel.op == deviation.op) dtypes.emplace_back(PD_DataTypeGetName(kernel.dtype));
    }
  }
  const bool is_built_in = summary.built_in.count(deviation.op) > 0;
  // Without the hardware it is not known which composites would run.
  if (is_built_in && summary.lacks_hardware()) return;
  // A custom case can try any dtype of an own op whose kernel takes them all.
  const bool any_dtype = deviation.dtype.empty() || (deviation.is_custom_case && !is_built_in);
  if (any_dtype ? !dtypes.empty() : std::count(dtypes.begin(), dtypes.end(), deviation.dtype) > 0)
    return;
  throw std::runtime_error(deviation.origin + ": " +
                           no_kernel_message(summary, deviation.op, deviation.dtype, dtypes));
}

}  // namespace

bool Deviation::is_for(const Result& result) const {
  if (result.part != kKernelsPart) return check == result.name;
  return op == result.op && (dtype.empty() || dtype == result.dtype);
}

bool Deviation::describes(const Finding& finding) const {
  // After the case's name come how it was run, or for a custom case, its place in the file.
  if (!case_name.empty() &&
      !common::starts_with(finding.where + "; ", case_name + (is_custom_case ? " (" : "; ")))
    return false;
  if (finding.kind == kWrongValues && (fault.empty() || fault == kNoPattern)) return true;
  if (finding.kind == kWrongAtALimit && fault.empty()) return true;
  if (!fault.empty())
    return without_counts(finding.fault).find(without_counts(fault)) != std::string::npos;
  return op.empty() && finding.kind != "crash" && finding.kind != "hang";
}

void attach_deviations(const std::vector<Deviation>& deviations, Result& result) {
  result.deviations.clear();
  for (const Deviation& deviation : deviations) {
    if (deviation.is_for(result)) result.deviations.push_back(&deviation);
  }
}

bool keep_if_known(Result& result, const Finding& finding) {
  bool is_known = false;
  for (const Deviation* deviation : result.deviations) {
    if (!deviation->describes(finding)) continue;
    is_known = true;
    const auto is_for_it = [&](const KnownFinding& known) { return known.deviation == deviation; };
    if (std::none_of(result.known.begin(), result.known.end(), is_for_it))
      result.known.push_back({deviation, finding});
  }
  return is_known;
}

void apply_deviations(const std::vector<Deviation>& deviations, Result& result) {
  attach_deviations(deviations, result);
  std::vector<Finding> others;
  for (const Finding& finding : result.findings) {
    if (!keep_if_known(result, finding)) others.push_back(finding);
  }
  const auto is_warning = [](const Finding& finding) { return finding.is_warning; };
  if (others.size() < result.findings.size() &&
      std::all_of(others.begin(), others.end(), is_warning))
    result.cases[Status::kKnown] += std::exchange(result.cases[Status::kFailed], 0);
  result.findings = std::move(others);
}

void validate_deviations(const std::vector<Deviation>& deviations, const PluginSummary& summary,
                         const std::vector<std::string_view>& checks) {
  for (const Deviation& deviation : deviations) {
    if (!deviation.op.empty()) {
      validate_kernel(deviation, summary);
    } else if (std::count(checks.begin(), checks.end(), deviation.check) == 0) {
      throw std::runtime_error(deviation.origin + ": there is no check " +
                               common::quote(deviation.check) + " that may deviate" +
                               common::suggestion_or_choices(deviation.check, checks));
    }
  }
}

void validate_own_cases(const std::vector<Deviation>& deviations,
                        const std::vector<KernelEntry>& kernels) {
  for (const Deviation& deviation : deviations) {
    std::vector<std::string_view> names;
    for (const KernelEntry& kernel : kernels) {
      if (!deviation.is_custom_case || kernel.op != deviation.op) continue;
      for (const CustomCase* custom : kernel.custom_cases) names.emplace_back(custom->name);
    }
    if (names.empty() || std::count(names.begin(), names.end(), deviation.case_name) > 0) continue;
    throw std::runtime_error(deviation.origin + ": no case of " + common::quote(deviation.op) +
                             " is named " + common::quote(deviation.case_name) +
                             common::suggestion_or_choices(deviation.case_name, names));
  }
}

void fail_unseen_deviations(const std::vector<Deviation>& deviations, const PluginSummary& plugin,
                            Report& report) {
  std::vector<std::pair<size_t, Finding>> unseen;
  for (const Deviation& deviation : deviations) {
    std::vector<const Result*> results;
    bool was_seen = false;
    for (const Result& result : report.results) {
      if (deviation.is_for(result)) results.push_back(&result);
      for (const KnownFinding& known : result.known) was_seen |= known.deviation == &deviation;
    }
    for (Result& result : report.results) {
      if (!was_seen && deviation.is_for(result)) note_mismatch(deviation, result);
    }
    if (was_seen || deviation.may_be_unseen || !was_run_in_full(deviation, results, plugin, report))
      continue;
    Finding finding(
        kUnseenDeviation, "does not have the known deviation of " + deviation.origin,
        "If the fault is fixed, delete the deviation. Its reason was: " + deviation.reason);
    finding.where = deviation.case_name;
    finding.expected = deviation.fault;
    finding.needs_all_dtypes = deviation.dtype.empty();
    unseen.emplace_back(results[0] - report.results.data(), std::move(finding));
  }
  for (auto& [position, finding] : unseen) {
    report.results[position].findings.push_back(std::move(finding));
    report.results[position].fails_strictly = true;
  }
}

std::string deviation_text(const Report& report, const Result& result, const Finding& finding) {
  if (finding.kind == kUnseenDeviation || finding.kind == "load") return "";
  std::string text = "[[deviation]]\n";
  // A string of JSON is also one of TOML.
  const auto add = [&](const char* key, const std::string& value) {
    text += key + (" = " + common::Json(value).text()) + "\n";
  };
  if (result.part == kKernelsPart) {
    add("op", result.op);
    add("dtype", result.dtype);
  } else {
    add("check", result.name);
  }
  // Without this, the deviation would be judged only when the kit's own cases run.
  if (const CustomCase* custom = named_case_of(finding, report.summary))
    add("own_case", custom->name);
  add("fault", finding.fault);
  add("reason", "");
  return text;
}

}  // namespace check
