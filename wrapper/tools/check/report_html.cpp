// Writing a report as one HTML page, which needs no script and no other file.
#include <algorithm>
#include <utility>

#include "check/deviations.hpp"
#include "check/html.hpp"
#include "check/report_layout.hpp"
#include "check/timing_chart.hpp"
#include "common/arithmetic_words.hpp"
#include "common/text.hpp"

namespace check {
namespace {

using html::element;
using html::escaped;

// Each status has a sign of its own, so that none is told by its colour alone.
const char* sign_of(Status status) {
  switch (status) {
    case Status::kPassed:
      return "&#10003;";
    case Status::kFailed:
      return "&#10007;";
    case Status::kUnsupported:
      return "~";
    case Status::kKnown:
      return "!";
    default:
      return "?";
  }
}

std::string class_of(Status status) { return std::string("class=\"") + status_name(status) + "\""; }

std::string status_html(Status status) {
  return element("b", sign_of(status), class_of(status)) + " " + status_name(status);
}

std::string definition(const std::string& term, const std::string& text) {
  return text.empty() ? "" : element("dt", term) + element("dd", escaped(text));
}

std::string header_html(const Report& report) {
  const PluginSummary& summary = report.summary;
  const Status verdict = report.verdict();
  std::string facts = definition("File", summary.path.empty() ? report.plugin : summary.path);
  if (summary.load_error.empty()) {
    const std::string arithmetic = common::join(common::arithmetic_nouns(summary.arithmetic));
    facts += definition("ABI", summary.abi.text()) +
             definition("Devices", common::join(summary.devices)) +
             definition("Arithmetic", arithmetic.empty() ? "IEEE" : "declares " + arithmetic) +
             definition("Seed", std::to_string(report.seed));
  }
  std::string rows = "<td></td>";
  for (const Status status : statuses_shown(report)) rows += element("th", status_html(status));
  rows = element("tr", rows);
  for (const char* part : kEveryPart) {
    const Counts counts = report.counts(part);
    if (counts.by_status == Counts().by_status) continue;
    std::string cells = element("th", part);
    for (const Status status : statuses_shown(report))
      cells += element("td", std::to_string(counts[status]));
    rows += element("tr", cells);
  }
  return element("p", std::string(sign_of(verdict)) + " " + escaped(verdict_text(report)),
                 "id=\"verdict\" " + class_of(verdict)) +
         element("div", element("dl", facts) + element("table", rows, "id=\"totals\""),
                 "class=\"columns\"");
}

std::string finding_fields(const Report& report, const Result& result, const Finding& finding) {
  return definition("Case", finding.where) + definition("Input", finding.input) +
         definition("Expected", finding.expected) + definition("Actual", finding.actual) +
         definition("Note", finding.detail) + element("dt", "Replay") +
         element("dd", element("code", escaped(report.replay(result, finding)))) +
         definition("To waive",
                    report.has_deviations ? deviation_text(report, result, finding) : "");
}

// The anchor of the first finding of each check that has any.
using Anchors = std::map<const Result*, std::string>;

std::string findings_html(const Report& report, Anchors& anchors) {
  std::vector<FindingGroup> groups = grouped_findings(report);
  std::stable_partition(groups.begin(), groups.end(),
                        [](const FindingGroup& group) { return !group.finding->is_warning; });
  std::string articles;
  size_t count = 0;
  for (const auto& [result, finding, others] : groups) {
    const std::string anchor = "finding-" + std::to_string(++count);
    anchors.emplace(result, anchor);
    for (const Result* other : others) anchors.emplace(other, anchor);
    const std::string label = finding->is_warning
                                  ? element("b", "* Warning", "class=\"unsupported\"")
                                  : element("b", "&#10007; Failed", "class=\"failed\"");
    articles +=
        element("article",
                element("h3", label + " " + escaped(heading_of(*result, *finding))) +
                    element("dl", finding_fields(report, *result, *finding) +
                                      definition("Also in", common::join(dtypes_of(others)))),
                "id=\"" + anchor + "\"");
  }
  return articles;
}

std::string deviations_html(const Report& report) {
  std::string articles;
  for (const Result& result : report.results) {
    for (const auto& [deviation, finding] : result.known) {
      articles +=
          element("article", element("h3", element("b", "! Known", class_of(Status::kKnown)) + " " +
                                               escaped(heading_of(result, finding))) +
                                 element("dl", definition("Reason", deviation->reason) +
                                                   definition("Listed in", deviation->origin) +
                                                   definition("Case", finding.where) +
                                                   definition("Note", finding.detail)));
    }
  }
  return articles;
}

std::string cell_html(const Result& result, const Anchors& anchors) {
  const Status status = result.status();
  std::string title = result.name + ": " + status_name(status);
  std::string sign = sign_of(status);
  if (const auto anchor = anchors.find(&result); anchor != anchors.end()) {
    title += ", " + result.findings[0].fault;
    sign = element("a", sign + (status == Status::kFailed ? "" : "*"),
                   "href=\"#" + anchor->second + "\"");
  } else if (!result.known.empty()) {
    title += ", " + known_text(result.known[0]);
    sign = element("a", sign, "href=\"#Known-deviations\"");
  } else if (status != Status::kPassed && !result.reason.empty()) {
    title += ", " + result.reason;
  }
  return element("td", sign, class_of(status) + " title=\"" + escaped(title) + "\"");
}

// Each tier has a table, with a column for each dtype that any op has or could have.
std::string matrix_html(const Report& report, const Anchors& anchors) {
  const auto rows = matrix_rows(report);
  std::vector<size_t> columns;
  std::string headings = "<td></td>";
  for (size_t i = 0; i < std::size(kMatrixColumns); ++i) {
    const auto uses_it = [&](const MatrixRow& row) {
      return row.cells[i].result || row.cells[i].is_absent;
    };
    if (std::none_of(rows.begin(), rows.end(), uses_it)) continue;
    columns.push_back(i);
    headings +=
        element("th", std::string(kMatrixColumns[i].heading),
                std::string("title=\"") + PD_DataTypeGetName(kMatrixColumns[i].dtype) + "\"");
  }
  std::string tables, body;
  for (size_t r = 0; r < rows.size(); ++r) {
    std::string cells = element("th", escaped(rows[r].op), "scope=\"row\"");
    for (const size_t i : columns) {
      const MatrixCell& cell = rows[r].cells[i];
      cells += cell.result ? cell_html(*cell.result, anchors)
                           : element("td", cell.is_absent ? "&middot;" : "");
    }
    body += element("tr", cells);
    if (r + 1 < rows.size() && rows[r + 1].tier == rows[r].tier) continue;
    tables += element("h3", tier_title(rows[r].tier)) +
              element("table",
                      element("thead", element("tr", headings)) +
                          element("tbody", std::exchange(body, "")),
                      "class=\"matrix\"");
  }
  if (tables.empty()) return "";
  std::string legend;
  for (const Status status : statuses_shown(report)) legend += element("span", status_html(status));
  legend +=
      element("span", "<b>*</b> has a warning") + element("span", "<b>&middot;</b> no kernel");
  std::string advice = tiers_text(report);
  std::replace(advice.begin(), advice.end(), '\n', ' ');
  return (advice.empty() ? "" : element("p", escaped(advice))) +
         element("p", legend, "class=\"legend\"") + tables;
}

// Lists the checks of the file and the device, and the kernels whose reason the matrix cannot show.
std::string checks_html(const Report& report) {
  std::string rows;
  std::map<std::pair<Status, std::string>, std::vector<std::string>> ops_by_reason;
  const auto add = [&](const std::string& name, Status status, const std::string& reason) {
    rows += element("tr", element("td", escaped(name)) + element("td", status_html(status)) +
                              element("td", escaped(reason)));
  };
  for (const Result& result : report.results) {
    const Status status = result.status();
    const bool has_reason = status == Status::kUnsupported || status == Status::kUnchecked;
    if (result.part != kKernelsPart) {
      add(result.part + ", " + result.name, status, has_reason ? result.reason : "");
    } else if (has_reason) {
      std::vector<std::string>& ops = ops_by_reason[{status, result.reason}];
      if (ops.empty() || ops.back() != result.op) ops.push_back(result.op);
    }
  }
  for (const auto& [cause, ops] : ops_by_reason) add(common::join(ops), cause.first, cause.second);
  return rows.empty() ? "" : element("table", rows, "class=\"list\"");
}

std::string large_cases_html(const Report& report) {
  std::string rows;
  for (const auto& [heading, ops] : large_case_groups(report))
    rows +=
        element("tr", element("td", escaped(heading)) + element("td", escaped(common::join(ops))));
  return rows.empty() ? "" : element("table", rows, "class=\"list\"");
}

}  // namespace

std::string report_html(const Report& report, const std::vector<Result>& timings) {
  const PluginSummary& summary = report.summary;
  Anchors anchors;
  const std::string findings = findings_html(report, anchors);
  const std::pair<const char*, std::string> sections[] = {
      {"Findings", findings},
      {"Known deviations", deviations_html(report)},
      {"Kernels", matrix_html(report, anchors)},
      {"Other checks", checks_html(report)},
      {"Large cases", large_cases_html(report)},
      {"Timings", timing_chart(summary, timings)}};
  std::string links, body;
  for (const auto& [title, content] : sections) {
    if (content.empty()) continue;
    std::string anchor = title;
    std::replace(anchor.begin(), anchor.end(), ' ', '-');
    links += element("a", title, "href=\"#" + anchor + "\"");
    body += element("section", element("h2", title) + content, "id=\"" + anchor + "\"");
  }
  const std::string name =
      summary.load_error.empty() ? summary.name + " " + summary.version : report.plugin;
  return html::page("pdplug check: " + name, header_html(report) + element("nav", links) + body);
}

}  // namespace check
