#include "check/report.hpp"

#include <algorithm>
#include <utility>

#include "check/deviations.hpp"
#include "check/missing_cast.hpp"
#include "common/text.hpp"

namespace check {

Counts Report::counts(std::string_view part) const {
  Counts counts;
  for (const Result& result : results)
    counts[result.status()] += part.empty() || result.part == part;
  return counts;
}

size_t Report::warning_count() const {
  size_t count = 0;
  for (const Result& result : results) {
    for (const Finding& finding : result.findings) count += finding.is_warning;
  }
  return count;
}

void Report::make_strict() {
  for (Result& result : results) {
    const bool unchecked = result.status() == Status::kUnchecked && result.reason != kNoOutputs;
    if (result.part == kKernelsPart && (unchecked || result.refused_every_case())) {
      Finding finding("strict", unchecked ? "is unchecked" : "refused every case", result.reason);
      finding.is_warning = true;
      if (!keep_if_known(result, finding)) result.findings.push_back(finding);
    }
    for (Finding& finding : result.findings) {
      if (!std::exchange(finding.is_warning, false)) continue;
      finding.add_detail("This fails only under --strict.");
      result.fails_strictly = true;
    }
  }
}

Status Report::verdict() const {
  if (counts()[Status::kFailed] > 0) return Status::kFailed;
  if (results.empty()) return Status::kUnchecked;
  const auto needs_device = [](const Result& result) { return result.part != kBinaryPart; };
  const auto was_tried = [&](const Result& result) {
    return needs_device(result) && result.cases[Status::kPassed] + result.cases[Status::kKnown] > 0;
  };
  return std::none_of(results.begin(), results.end(), needs_device) ||
                 std::any_of(results.begin(), results.end(), was_tried)
             ? Status::kPassed
             : Status::kUnchecked;
}

std::string Report::replay(const Result& result, const Finding& finding) const {
  std::vector<std::string> words = command;
  if (result.part == kKernelsPart) {
    words.insert(words.end(), {"--op", result.op});
    if (!finding.needs_all_dtypes) words.insert(words.end(), {"--dtype", result.dtype});
    words.insert(words.end(), {"--seed", std::to_string(seed)});
    if (finding.case_index >= 0 && !finding.needs_all_cases)
      words.insert(words.end(), {"--case", std::to_string(finding.case_index)});
  } else {
    words.insert(words.end(), {"--part", result.part});
  }
  for (std::string& word : words) word = common::shell_word(word);
  return common::join(words, " ");
}

size_t Report::absent_count() const {
  if (!covers_all_kernels || summary.device_type.empty()) return 0;
  std::map<std::string, BuiltInOp> absent = summary.built_in;
  for (const KernelEntry& kernel : summary.kernels) {
    if (kernel.tier != 0) absent.at(kernel.op).dtypes.erase(kernel.dtype);
  }
  size_t count = 0;
  for (const auto& entry : absent) count += entry.second.dtypes.size();
  return count;
}

std::set<std::string> Report::passing_ops() const {
  std::set<std::string> passing;
  for (const Result& result : results) {
    const auto op = summary.built_in.find(result.op);
    if (op == summary.built_in.end() || result.dtype != PD_DataTypeGetName(op->second.usual_dtype))
      continue;
    // A core kernel may refuse some cases, such as a cast to a dtype that the device lacks.
    const bool refused_some =
        result.status() == Status::kUnsupported && !result.refused_every_case();
    const bool lacks_a_cast =
        std::any_of(result.findings.begin(), result.findings.end(),
                    [](const Finding& finding) { return finding.kind == kMissingCast; });
    const bool deviates_in_some =
        result.status() == Status::kKnown && result.cases[Status::kPassed] > 0;
    if (result.status() == Status::kPassed || deviates_in_some ||
        (refused_some && !lacks_a_cast && op->second.level == PD_OP_LEVEL_CORE))
      passing.insert(result.op);
  }
  for (const KernelEntry& kernel : summary.kernels) {
    if (kernel.tier == 0) passing.erase(kernel.op);
  }
  return passing;
}

std::map<uint32_t, std::vector<std::string>> Report::missing_by_tier() const {
  std::set<std::string> served = passing_ops();
  for (const KernelEntry& composite : summary.composites) {
    if (composite.tier == 0) continue;
    const BuiltInOp& op = summary.built_in.at(composite.op);
    if (op.level != PD_OP_LEVEL_CORE && composite.dtype == op.usual_dtype)
      served.insert(composite.op);
  }
  std::map<uint32_t, std::vector<std::string>> missing;
  for (const auto& [name, op] : summary.built_in) {
    std::vector<std::string>& names = missing[op.tier];
    if (!served.count(name)) names.push_back(name);
  }
  return missing;
}

}  // namespace check
