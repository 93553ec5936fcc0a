// Writing a report as JSON.
#include "check/deviations.hpp"
#include "check/report.hpp"
#include "check/report_layout.hpp"
#include "common/arithmetic_words.hpp"

namespace check {
namespace {

using common::Json;

Json counts_json(const Report& report, const Counts& counts) {
  Json::Members members;
  for (const Status status : statuses_shown(report))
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
  std::vector<Json> deviations;
  deviations.reserve(result.known.size());
  for (const auto& [deviation, finding] : result.known) {
    deviations.push_back(Json::object({{"origin", deviation->origin},
                                       {"reason", deviation->reason},
                                       {"fault", finding.fault},
                                       {"detail", finding.detail},
                                       {"case", finding.where}}));
  }
  return Json::object({{"part", result.part},
                       {"name", result.name},
                       {"op", result.op},
                       {"dtype", result.dtype},
                       {"status", status_name(result.status())},
                       {"reason", result.reason},
                       {"cases", counts_json(report, result.cases)},
                       {"findings", Json::array(findings)},
                       {"deviations", Json::array(deviations)}});
}

}  // namespace

Json plugin_json(const PluginSummary& summary) {
  return Json::object({{"name", summary.name},
                       {"version", summary.version},
                       {"path", summary.path},
                       {"abi", summary.abi.json()},
                       {"arithmetic", Json::array(common::arithmetic_keys(summary.arithmetic))},
                       {"devices", Json::array(summary.devices)}});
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
  const Json json = Json::object({{"plugin", plugin_json(report.summary)},
                                  {"seed", report.seed},
                                  {"verdict", status_name(report.verdict())},
                                  {"counts", counts_json(report, report.counts())},
                                  {"warnings", report.warning_count()},
                                  {"absent", report.absent_count()},
                                  {"checks", Json::array(checks)},
                                  {"large_cases", large_cases_json(report)},
                                  {"tiers", Json::array(tiers)}});
  return json.text() + "\n";
}

}  // namespace check
