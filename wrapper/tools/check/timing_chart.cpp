#include "check/timing_chart.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "check/custom_case.hpp"
#include "check/html.hpp"
#include "check/kernel_checks.hpp"
#include "common/text.hpp"

namespace check {
namespace {

struct Timing {
  const Result* result;
  double seconds;
  double cpu_seconds;  // 0 if there is nothing to compare with
};

// A faulty timer may give any number, and the chart can show only a positive one.
double seconds_in(const Result& result, const char* name) {
  const auto found = result.measurements.find(name);
  const double seconds = found == result.measurements.end() ? 0 : found->second;
  return seconds > 1e-12 && seconds < 1e6 ? seconds : 0;
}

std::string with_digits(double number, int decimals) {
  char text[64];
  std::snprintf(text, sizeof text, "%.*f", decimals, number);
  return text;
}

std::string three_digits(double number) {
  return with_digits(number, number < 0.1 ? 3 : number < 9.995 ? 2 : number < 99.95 ? 1 : 0);
}

std::string duration_html(double seconds, bool is_round = false) {
  constexpr const char* kUnits[] = {" s", " ms", " &micro;s", " ns"};
  size_t unit = 0;
  for (; seconds < 0.9995 && unit + 1 < std::size(kUnits); ++unit) seconds *= 1000;
  return (is_round ? with_digits(seconds, 0) : three_digits(seconds)) + kUnits[unit];
}

// A logarithmic axis from one power of 10 to another.
class TimeAxis {
 public:
  explicit TimeAxis(const std::vector<Timing>& timings) {
    for (const Timing& timing : timings) {
      for (const double seconds : {timing.seconds, timing.cpu_seconds}) {
        if (seconds == 0) continue;
        const int power = static_cast<int>(std::floor(std::log10(seconds)));
        first_ = std::min(first_, power);
        last_ = std::max(last_, power + 1);
      }
    }
  }

  double percent(double seconds) const { return (std::log10(seconds) - first_) * decade(); }
  double decade() const { return 100.0 / (last_ - first_); }

  std::string labels() const {
    std::string text;
    for (int power = first_; power <= last_; power += (last_ - first_) / 6 + 1) {
      const double seconds = std::pow(10.0, power);
      text += html::element("span", duration_html(seconds, true),
                            "style=\"left:" + with_digits(percent(seconds), 1) + "%\"");
    }
    return text;
  }

 private:
  int first_ = 99;
  int last_ = -99;
};

std::string mark(const char* kind, double left, double width = 0) {
  return html::element("i", "",
                       std::string("class=\"") + kind + "\" style=\"left:" + with_digits(left, 1) +
                           (width > 0 ? "%;width:" + with_digits(width, 1) : "") + "%\"");
}

std::string timing_row(const Timing& timing, const TimeAxis& axis, bool compares) {
  const auto number = [](const std::string& text) {
    return html::element("td", text, "class=\"number\"");
  };
  const Result& result = *timing.result;
  const double own = axis.percent(timing.seconds);
  std::string marks = mark("dot", own), figures = number(duration_html(timing.seconds));
  if (timing.cpu_seconds > 0) {
    const double cpu = axis.percent(timing.cpu_seconds);
    marks = mark("gap", std::min(own, cpu), std::fabs(own - cpu)) + mark("ring", cpu) + marks;
    figures += number(duration_html(timing.cpu_seconds)) +
               number(three_digits(timing.cpu_seconds / timing.seconds) + "&times;");
  } else if (compares) {
    figures += number("") + number("");
  }
  return html::element("tr", html::element("th", html::escaped(result.name), "scope=\"row\"") +
                                 html::element("td", html::escaped(result.reason)) +
                                 html::element("td", marks, "class=\"plot\"") + figures);
}

std::string chart_of(std::vector<Timing> timings) {
  const auto slowness = [](const Timing& timing) {
    return std::pair(timing.cpu_seconds > 0 ? timing.seconds / timing.cpu_seconds : 0,
                     timing.seconds);
  };
  std::stable_sort(timings.begin(), timings.end(),
                   [&](const Timing& a, const Timing& b) { return slowness(a) > slowness(b); });
  const bool compares = timings[0].cpu_seconds > 0;
  const TimeAxis axis(timings);
  std::string headings = "<th>Kernel</th><th>Shape</th>" +
                         html::element("th", axis.labels(), "class=\"plot\"") +
                         "<th class=\"number\">Plugin</th>";
  if (compares) headings += R"(<th class="number">CPU</th><th class="number">Speed-up</th>)";
  std::string rows;
  for (const Timing& timing : timings) rows += timing_row(timing, axis, compares);
  const bool by_device = timings[0].result->measurements.count(kByDeviceClock) > 0;
  return html::element("p", std::string("The time of one call, by the ") +
                                (by_device ? "device" : "host") +
                                "'s clock, on a logarithmic scale. The slowest " +
                                (compares ? "against the CPU " : "") + "come first.") +
         html::element("p",
                       std::string(R"(<span><i class="dot"></i> the plugin</span>)") +
                           (compares ? R"(<span><i class="ring"></i> the CPU</span>)" : ""),
                       "class=\"legend\"") +
         html::element(
             "table",
             html::element("thead", html::element("tr", headings)) + html::element("tbody", rows),
             "class=\"chart\" style=\"--decade:" + with_digits(axis.decade(), 3) + "%\"");
}

}  // namespace

std::vector<KernelEntry> kernels_to_chart(const Report& report) {
  std::set<std::string> sound, failed;
  for (const Result& result : report.results) {
    if (result.status() == Status::kFailed) failed.insert(result.name);
    if (result.part == kKernelsPart && result.cases[Status::kPassed] > 0) sound.insert(result.name);
  }
  std::vector<KernelEntry> chosen;
  for (const KernelEntry& kernel : report.summary.kernels) {
    if (sound.count(kernel.label) == 0 || failed.count(kernel.label) > 0) continue;
    for (const CustomCase* custom : kernel.custom_cases) {
      chosen.emplace_back(kernel).custom_cases = {custom};
      if (!custom->name.empty()) chosen.back().label += ", " + custom->name;
    }
    if (!kernel.custom_cases.empty()) continue;
    const PD_DataType usual =
        kernel.tier == 0 ? PD_DTYPE_FLOAT32 : report.summary.built_in.at(kernel.op).usual_dtype;
    if (chosen.empty() || chosen.back().op != kernel.op) {
      chosen.push_back(kernel);
    } else if (kernel.dtype == usual && chosen.back().dtype != usual) {
      chosen.back() = kernel;
    }
  }
  return chosen;
}

std::string timing_chart(const PluginSummary& summary, const std::vector<Result>& timings) {
  std::vector<Timing> timed;
  std::string notes;
  for (const Result& result : timings) {
    const double seconds = seconds_in(result, kSeconds);
    if (result.status() == Status::kPassed && seconds > 0) {
      timed.push_back(
          {&result, seconds, summary.name == "cpu" ? 0 : seconds_in(result, kCpuSeconds)});
      continue;
    }
    const std::string why = result.status() == Status::kPassed ? "the timer gave no usable time"
                                                               : result.first_problem();
    notes += html::element("p", html::escaped(result.name + " was not timed: " + why));
  }
  return (timed.empty() ? "" : chart_of(std::move(timed))) + notes;
}

}  // namespace check
