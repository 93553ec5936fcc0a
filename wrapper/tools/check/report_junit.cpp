// Writing a report as JUnit XML.
#include "check/html.hpp"
#include "check/report.hpp"

namespace check {
namespace {

std::string xml_counts(const Counts& counts) {
  const size_t skipped =
      counts[Status::kUnsupported] + counts[Status::kUnchecked] + counts[Status::kKnown];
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
  for (const KnownFinding& known : result.known) text += "known: " + known_text(known) + "\n";
  if (result.status() == Status::kKnown && !result.known.empty())
    message = known_text(result.known[0]);
  std::string body;
  if (result.status() == Status::kFailed) {
    body =
        "<failure message=\"" + html::escaped(message) + "\">" + html::escaped(text) + "</failure>";
  } else {
    if (result.status() != Status::kPassed)
      body = "<skipped message=\"" +
             html::escaped(status_name(result.status()) + (": " + message)) + "\"/>";
    if (!text.empty()) body += "<system-out>" + html::escaped(text) + "</system-out>";
  }
  return "    <testcase classname=\"" + result.part + "\" name=\"" + html::escaped(result.name) +
         "\">" + body + "</testcase>\n";
}

}  // namespace

std::string report_junit(const Report& report) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"" +
                    html::escaped("pdplug check " + report.plugin) + "\"" +
                    xml_counts(report.counts()) + ">\n";
  for (const char* part : kEveryPart) {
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
