// Writing a report as text, for a person to read.
#include <algorithm>
#include <optional>

#include "check/deviations.hpp"
#include "check/report_layout.hpp"
#include "common/arithmetic_words.hpp"
#include "common/text.hpp"

namespace check {
namespace {

std::string padded(std::string text, size_t width) {
  text.resize(std::max(text.size(), width), ' ');
  return text;
}

// Returns `lead` followed by the items, wrapped to the width of the page.
std::string wrapped(const std::string& lead, const std::vector<std::string>& items) {
  std::string text = lead;
  size_t column = lead.size();
  for (size_t i = 0; i < items.size(); ++i) {
    const std::string item = " " + common::printable(items[i]) + (i + 1 < items.size() ? "," : "");
    if (column + item.size() > common::kPageWidth) text += "\n   ", column = 3;
    text += item;
    column += item.size();
  }
  return text + "\n";
}

std::string matrix_row(const std::string& title, const std::vector<std::string_view>& cells) {
  constexpr size_t kTitleWidth = 33;  // fits the longest name of a built-in op
  std::string row = title.size() > kTitleWidth ? title + "\n" + padded("", kTitleWidth)
                                               : padded(title, kTitleWidth);
  for (size_t i = 0; i < cells.size(); ++i)
    row += padded("", kMatrixColumns[i].heading.size() + 1 - cells[i].size()).append(cells[i]);
  return row.erase(row.find_last_not_of(' ') + 1) + "\n";
}

// The matrix has a row for each op and a column for each dtype.
std::string matrix_text(const Report& report) {
  std::vector<std::string_view> headings;
  for (const MatrixColumn& column : kMatrixColumns) headings.push_back(column.heading);
  std::string text;
  std::optional<uint32_t> tier;
  for (const MatrixRow& row : matrix_rows(report)) {
    if (std::exchange(tier, row.tier) != row.tier)
      text += matrix_row(tier_title(row.tier), headings);
    std::vector<std::string_view> cells;
    for (const MatrixCell& cell : row.cells) {
      constexpr std::string_view kMarks = "+~!?X";
      cells.push_back(cell.result ? kMarks.substr(static_cast<size_t>(cell.result->status()), 1)
                      : cell.is_absent ? "."
                                       : "");
    }
    text += matrix_row("  " + common::printable(row.op), cells);
  }
  if (text.empty()) return text;
  return "\n" + text +
         "+ passed   X failed   ~ some cases unsupported   ? unchecked   . no kernel" +
         (report.has_deviations ? "   ! known deviation\n" : "\n");
}

// Lists the unsupported and unchecked checks, grouped by reason. A kernel is listed by its op
// alone, because the matrix shows the dtypes.
std::string reasons_text(const Report& report) {
  std::map<std::string, std::vector<std::string>> names_by_reason;
  std::vector<std::string> optional;
  for (const Result& result : report.results) {
    if (result.status() != Status::kUnsupported && result.status() != Status::kUnchecked) continue;
    if (result.part == kDevicePart && result.status() == Status::kUnsupported) {
      // Checks in a row that share a reason give it once, after the last.
      const std::string reason = " (" + result.reason + ")";
      if (!optional.empty() && common::ends_with(optional.back(), reason))
        optional.back().resize(optional.back().size() - reason.size());
      optional.push_back(result.name + reason);
      continue;
    }
    auto& names = names_by_reason[status_name(result.status()) + (": " + result.reason)];
    const std::string& name = result.op.empty() ? result.name : result.op;
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  std::string text = optional.empty() ? "" : wrapped("Optional, and unsupported:", optional);
  for (const auto& [reason, names] : names_by_reason)
    text += common::printable(reason) + "\n" + wrapped("   ", names);
  for (const auto& [heading, ops] : large_case_groups(report))
    text += common::printable(heading) + "\n" + (ops.empty() ? "" : wrapped("   ", ops));
  return text.empty() ? text : "\n" + text;
}

std::string findings_text(const Report& report) {
  std::string text;
  for (const auto& [result, finding, others] : grouped_findings(report)) {
    text += (finding->is_warning ? "\nWARNING " : "\nFAILED ") +
            common::printable(heading_of(*result, *finding)) + "\n" +
            finding_text(report, *result, *finding);
    if (!others.empty()) text += wrapped("  also in  ", dtypes_of(others));
  }
  return text;
}

// Lists the checks that each known deviation was seen in.
std::string deviations_text(const Report& report) {
  std::map<std::string, std::vector<std::string>> names_by_text;
  for (const Result& result : report.results) {
    for (const KnownFinding& known : result.known) {
      std::vector<std::string>& names = names_by_text[known_text(known)];
      if (names.empty() || names.back() != result.name) names.push_back(result.name);
    }
  }
  std::string text;
  for (const auto& [known, names] : names_by_text)
    text += common::printable("known: " + known) + "\n" + wrapped("   ", names);
  return text.empty() ? text : "\n" + text;
}

// Sums up the checks that neither passed nor failed. It leaves out the optional callbacks that the
// device lacks.
std::string unverified_text(const Report& report) {
  size_t unchecked = 0, refusing_all = 0, refusing_some = 0, without_outputs = 0, others = 0;
  for (const Result& result : report.results) {
    const bool is_kernel = result.part == kKernelsPart;
    if (result.status() == Status::kUnchecked)
      ++(!is_kernel ? others : result.reason == kNoOutputs ? without_outputs : unchecked);
    if (result.status() == Status::kUnsupported && is_kernel)
      ++(result.refused_every_case() ? refusing_all : refusing_some);
  }
  std::vector<std::string> unverified;
  const auto add = [&](size_t count, const char* noun, const char* predicate) {
    if (count > 0) unverified.push_back(common::counted(count, noun) + predicate);
  };
  const size_t known = report.counts()[Status::kKnown];
  add(known, "check", known == 1 ? " has a known deviation" : " have known deviations");
  add(unchecked, "kernel", unchecked == 1 ? " was unchecked" : " were unchecked");
  add(refusing_all, "kernel", " refused every case");
  add(refusing_some, "kernel", " refused some cases");
  add(without_outputs, "kernel", " had no outputs to check");
  add(others, "check", " of the file or device did not run");
  return common::join(unverified);
}

std::string totals_text(const Report& report) {
  std::vector<std::vector<std::string>> rows{{""}};
  const std::vector<Status> statuses = statuses_shown(report);
  for (const Status status : statuses) rows[0].emplace_back(status_name(status));
  for (const char* part : kEveryPart) {
    const Counts counts = report.counts(part);
    if (counts.by_status == Counts().by_status) continue;
    rows.push_back({part});
    for (const Status status : statuses) rows.back().push_back(std::to_string(counts[status]));
  }
  std::string text = "\n" + common::table(rows);
  if (const size_t absent = report.absent_count(); absent > 0)
    text += "Not counted: " + common::counted(absent, "kernel") +
            " that it lacks, whose calls go to a composite or the CPU.\n";
  return text + "\n" + verdict_text(report) + "\n";
}

}  // namespace

std::string tiers_text(const Report& report) {
  if (!report.covers_all_kernels || report.verdict() == Status::kUnchecked) return "";
  // Tiers do not apply to a plugin that only adds ops to another plugin's device.
  if (report.summary.device_type.empty() && report.summary.name != "cpu") return "";
  for (const auto& [tier, missing] : report.missing_by_tier()) {
    if (missing.empty()) continue;
    return "\n" +
           wrapped(
               tier == 1
                   ? "The core, which every other op is made from, still needs passing kernels for:"
                   : "Tier " + std::to_string(tier) +
                         " still needs passing kernels, or other dtypes of the core, for:",
               missing);
  }
  const std::set<std::string> passing = report.passing_ops();
  std::vector<std::string> fused;
  for (const auto& [name, op] : report.summary.built_in) {
    if (op.level == PD_OP_LEVEL_FUSED && !passing.count(name)) fused.push_back(name);
  }
  return "\nThe core is complete, so every op runs on the device; --composites checks the "
         "others.\n" +
         (fused.empty() ? "" : wrapped("Kernels for these fused ops would be faster:", fused));
}

std::string verdict_text(const Report& report) {
  const Status verdict = report.verdict();
  const std::string unverified = unverified_text(report);
  const size_t warnings = report.warning_count();
  const std::string with = warnings == 0 ? "" : ", with " + common::counted(warnings, "warning");
  if (verdict == Status::kUnchecked)
    return "NOT CHECKED" + with + ": " +
           (unverified.empty() ? "there was nothing to try" : unverified);
  if (verdict == Status::kFailed)
    return "FAILED" + with + (unverified.empty() ? "" : ", and " + unverified);
  return "PASSED" + with + (unverified.empty() ? "" : ", but " + unverified);
}

std::string finding_text(const Report& report, const Result& result, const Finding& finding) {
  std::string text;
  const auto add = [&](std::string label, const std::string& lines) {
    for (const std::string_view line : common::split_lines(lines))
      text += "  " + padded(std::exchange(label, ""), 10) + common::printable(line) + "\n";
  };
  add("case", finding.where);
  add("input", finding.input);
  add("expected", finding.expected);
  add("actual", finding.actual);
  add("note", finding.detail);
  add("replay", report.replay(result, finding));
  if (report.has_deviations) add("to waive", deviation_text(report, result, finding));
  return text;
}

std::string known_text(const KnownFinding& known) {
  std::string reason = known.deviation->reason;
  std::replace(reason.begin(), reason.end(), '\n', ' ');
  return known.finding.fault + ": " + reason + " (" + known.deviation->origin + ")";
}

std::string report_text(const Report& report) {
  const PluginSummary& summary = report.summary;
  std::string text = common::printable(report.plugin) + "\n";
  if (summary.load_error.empty()) {
    text = common::printable(summary.name + " " + summary.version + " (ABI " + summary.abi.text() +
                             "), " + summary.path) +
           "\n" +
           (summary.devices.empty() ? "" : "devices " + common::join(summary.devices) + "; ") +
           "seed " + std::to_string(report.seed) + "\n";
    if (summary.arithmetic != 0)
      text += wrapped("declared arithmetic:", common::arithmetic_nouns(summary.arithmetic));
  }
  return text + matrix_text(report) + reasons_text(report) + deviations_text(report) +
         tiers_text(report) + findings_text(report) + totals_text(report);
}

}  // namespace check
