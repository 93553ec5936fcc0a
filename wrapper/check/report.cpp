// A report's sums, and its forms for programs.
#include "check/report.hpp"

#include <algorithm>
#include <utility>

#include "cli/text.hpp"

namespace check {
namespace {

using cli::Json;

constexpr Status kEveryStatus[] = {Status::kPassed, Status::kFailed, Status::kUnsupported,
                                   Status::kUnchecked};

// Printed commands have their control characters escaped, which only $'...' undoes.
std::string shell_word(const std::string& word) {
  constexpr const char* kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) return word;
  const bool has_controls = cli::printable(word) != word;
  std::string quoted;
  for (const char letter : word) {
    if (letter == '\'') {
      quoted += has_controls ? "\\'" : "'\\''";
    } else {
      quoted.append(letter == '\\' && has_controls ? 2 : 1, letter);
    }
  }
  return has_controls ? "$'" + cli::printable(quoted) + "'" : "'" + quoted + "'";
}

Json counts_json(const Counts& counts) {
  Json::Members members;
  for (const Status status : kEveryStatus)
    members.emplace_back(status_name(status), counts[status]);
  return Json::object(members);
}

Json result_json(const Report& report, const Result& result) {
  std::vector<Json> findings;
  findings.reserve(result.findings.size());
  for (const Finding& finding : result.findings) {
    findings.push_back(Json::object({{"severity", finding.is_warning ? "warning" : "failure"},
                                     {"fault", finding.fault},
                                     {"detail", finding.detail},
                                     {"case", finding.where},
                                     {"input", finding.input},
                                     {"expected", finding.expected},
                                     {"actual", finding.actual},
                                     {"replay", report.replay(result, finding)}}));
  }
  return Json::object({{"part", result.part},
                       {"name", result.name},
                       {"op", result.op},
                       {"dtype", result.dtype},
                       {"status", status_name(result.status())},
                       {"reason", result.reason},
                       {"cases", counts_json(result.cases)},
                       {"findings", Json::array(findings)}});
}

// XML cannot hold control characters, U+FFFE, U+FFFF, or bytes that are not UTF-8.
std::string xml_text(const std::string& text) {
  std::vector<std::string> lines;
  for (const std::string_view line : cli::split_lines(text)) lines.push_back(cli::printable(line));
  const std::string valid = cli::valid_utf8(cli::join(lines, "\n"));
  std::string result;
  for (const char letter : valid) {
    if (std::string_view("<>&\"").find(letter) != std::string_view::npos) {
      result += "&#" + std::to_string(letter) + ";";
    } else {
      const bool no_character = cli::ends_with(result, "\xef\xbf") && letter >= '\xbe';
      result += no_character ? '\xbd' : letter;
    }
  }
  return result;
}

std::string xml_counts(const Counts& counts) {
  const size_t skipped = counts[Status::kUnsupported] + counts[Status::kUnchecked];
  return " tests=\"" + std::to_string(counts[Status::kPassed] + counts[Status::kFailed] + skipped) +
         "\" failures=\"" + std::to_string(counts[Status::kFailed]) + "\" errors=\"0\" skipped=\"" +
         std::to_string(skipped) + "\"";
}

std::string xml_case(const Report& report, const Result& result) {
  std::string text;
  std::string message = result.reason;
  for (auto finding = result.findings.rbegin(); finding != result.findings.rend(); ++finding) {
    text.insert(0, (finding->is_warning ? "warning: " : "") + finding->fault + "\n" +
                       finding_text(report, result, *finding));
    if (!finding->is_warning) message = finding->fault;
  }
  std::string body;
  if (result.status() == Status::kFailed) {
    body = "<failure message=\"" + xml_text(message) + "\">" + xml_text(text) + "</failure>";
  } else {
    if (result.status() != Status::kPassed)
      body = "<skipped message=\"" + xml_text(status_name(result.status()) + (": " + message)) +
             "\"/>";
    if (!text.empty()) body += "<system-out>" + xml_text(text) + "</system-out>";
  }
  return "    <testcase classname=\"" + result.part + "\" name=\"" + xml_text(result.name) + "\">" +
         body + "</testcase>\n";
}

}  // namespace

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
      result.findings
          .emplace_back("strict", unchecked ? "is unchecked" : "refused every case", result.reason)
          .is_warning = true;
    }
    for (Finding& finding : result.findings) {
      if (!std::exchange(finding.is_warning, false)) continue;
      finding.detail += finding.detail.empty() ? "" : "\n";
      finding.detail += "This fails only under --strict.";
      result.fails_strictly = true;
    }
  }
}

Status Report::verdict() const {
  if (counts()[Status::kFailed] > 0) return Status::kFailed;
  if (results.empty()) return Status::kUnchecked;
  const auto needs_device = [](const Result& result) { return result.part != kBinaryPart; };
  const auto was_tried = [&](const Result& result) {
    return needs_device(result) && result.cases[Status::kPassed] > 0;
  };
  return std::none_of(results.begin(), results.end(), needs_device) ||
                 std::any_of(results.begin(), results.end(), was_tried)
             ? Status::kPassed
             : Status::kUnchecked;
}

std::string Report::replay(const Result& result, const Finding& finding) const {
  std::vector<std::string> words = command;
  if (result.part == kKernelsPart) {
    words.insert(words.end(),
                 {"--op", result.op, "--dtype", result.dtype, "--seed", std::to_string(seed)});
    if (finding.step >= 0 && !finding.sums_up_cases)
      words.insert(words.end(), {"--case", std::to_string(finding.step)});
  } else {
    words.insert(words.end(), {"--part", result.part});
  }
  for (std::string& word : words) word = shell_word(word);
  return cli::join(words, " ");
}

size_t Report::absent_count() const {
  if (!covers_all_kernels || survey.device_type.empty()) return 0;
  std::map<std::string, BuiltInOp> absent = survey.built_in;
  for (const KernelEntry& kernel : survey.kernels) {
    if (kernel.tier != 0) absent.at(kernel.op).dtypes.erase(kernel.dtype);
  }
  size_t count = 0;
  for (const auto& entry : absent) count += entry.second.dtypes.size();
  return count;
}

std::map<uint32_t, std::vector<std::string>> Report::missing_by_tier() const {
  std::set<std::pair<std::string, std::string>> passing;
  for (const Result& result : results) {
    if (result.status() == Status::kPassed) passing.emplace(result.op, result.dtype);
  }
  for (const KernelEntry& kernel : survey.kernels) {
    if (kernel.tier == 0) passing.erase({kernel.op, PD_DataTypeGetName(kernel.dtype)});
  }
  std::map<uint32_t, std::vector<std::string>> missing;
  for (const auto& [name, op] : survey.built_in) {
    std::vector<std::string>& names = missing[op.tier];
    if (!passing.count({name, cli::starts_with(name, "bitwise_") ? "bool" : "float32"}))
      names.push_back(name);
  }
  return missing;
}

Json plugin_json(const Survey& survey) {
  return Json::object({{"name", survey.name},
                       {"version", survey.version},
                       {"path", survey.path},
                       {"abi", survey.abi.json()},
                       {"devices", Json::array(survey.devices)}});
}

std::string report_json(const Report& report) {
  std::vector<Json> checks;
  checks.reserve(report.results.size());
  for (const Result& result : report.results) checks.push_back(result_json(report, result));
  std::vector<Json> tiers;
  for (const auto& [tier, missing] : report.missing_by_tier()) {
    if (report.covers_all_kernels)
      tiers.push_back(Json::object({{"tier", tier}, {"missing", Json::array(missing)}}));
  }
  const Json json = Json::object({{"plugin", plugin_json(report.survey)},
                                  {"seed", report.seed},
                                  {"verdict", status_name(report.verdict())},
                                  {"counts", counts_json(report.counts())},
                                  {"warnings", report.warning_count()},
                                  {"absent", report.absent_count()},
                                  {"checks", Json::array(checks)},
                                  {"tiers", Json::array(tiers)}});
  return json.text() + "\n";
}

std::string report_junit(const Report& report) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"" +
                    xml_text("pdplug check " + report.plugin) + "\"" + xml_counts(report.counts()) +
                    ">\n";
  for (const char* part : {kBinaryPart, kDevicePart, kKernelsPart}) {
    xml +=
        std::string("  <testsuite name=\"") + part + "\"" + xml_counts(report.counts(part)) + ">\n";
    for (const Result& result : report.results) {
      if (result.part == part) xml += xml_case(report, result);
    }
    xml += "  </testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

}  // namespace check
