// The part of a report that says which large cases ran, and why the others did not.
#include "check/report.hpp"

namespace check {

std::vector<NamedGroup> large_case_groups(const Report& report) {
  std::vector<NamedGroup> groups;
  if (report.is_quick) return {{"The large cases did not run, because of --quick.", {}}};
  std::map<std::string, std::vector<std::string>> ran, omitted;
  const auto add = [](std::vector<std::string>& ops, const std::string& op) {
    if (ops.empty() || ops.back() != op) ops.push_back(op);
  };
  for (const Result& result : report.results) {
    for (const std::string& label : result.vast_cases) add(ran["Ran " + label + ":"], result.op);
    for (const auto& [label, reason] : result.omissions)
      add(omitted[std::string("Did not run ").append(label).append(": ").append(reason)],
          result.op);
  }
  groups.insert(groups.end(), ran.begin(), ran.end());
  groups.insert(groups.end(), omitted.begin(), omitted.end());
  return groups;
}

common::Json large_cases_json(const Report& report) {
  using common::Json;
  std::vector<Json> ran, omitted;
  for (const Result& result : report.results) {
    for (const std::string& label : result.vast_cases)
      ran.push_back(Json::object({{"name", result.name}, {"case", label}}));
    for (const auto& [label, reason] : result.omissions)
      omitted.push_back(Json::object({{"name", result.name}, {"case", label}, {"reason", reason}}));
  }
  if (report.is_quick)
    omitted.push_back(
        Json::object({{"name", ""}, {"case", "every large case"}, {"reason", "--quick"}}));
  return Json::object({{"ran", Json::array(ran)}, {"not_run", Json::array(omitted)}});
}

}  // namespace check
