// pdplug bench
#include <algorithm>
#include <cstdio>
#include <utility>

#include "check/cases.hpp"
#include "check/kernel_checks.hpp"
#include "check/kernel_tasks.hpp"
#include "check/report.hpp"
#include "commands.hpp"
#include "common/text.hpp"
#include "console.hpp"
#include "custom_bench.hpp"

namespace cli {
namespace {

using check::Result;
using common::Json;

std::optional<double> measurement(const Result& result, const char* name) {
  const auto found = result.measurements.find(name);
  return found == result.measurements.end() ? std::nullopt : std::optional(found->second);
}

// Returns the measurement `amount` per second, in units of 10^9.
std::optional<double> rate(const Result& result, const char* amount, const char* seconds) {
  const double count = measurement(result, amount).value_or(0);
  const double time = measurement(result, seconds).value_or(0);
  return count > 0 && time > 0 ? std::optional(count / time / 1e9) : std::nullopt;
}

std::string fixed(double number, const char* unit) {
  char text[64];
  std::snprintf(text, sizeof text, "%7.*f%s",
                number < 10     ? 2
                : number < 1000 ? 1
                                : 0,
                number, unit);
  return text;
}

std::vector<std::string> time_and_rate(const Result& result, const char* seconds) {
  const std::optional<double> time = measurement(result, seconds);
  if (!time) return {"", ""};
  const std::optional<double> flops = rate(result, check::kFlops, seconds);
  return {*time < 1e-3 ? fixed(*time * 1e6, " us") : fixed(*time * 1e3, " ms"),
          flops ? fixed(*flops, " GFLOP/s")
                : fixed(rate(result, check::kBytes, seconds).value_or(0), " GB/s")};
}

std::string why_not_timed(const Result& result) {
  return result.status() == check::Status::kPassed ? "" : result.first_problem();
}

// An op whose name would push its rows off the page gets a line of its own.
std::string table_within_page(std::vector<std::vector<std::string>> rows) {
  std::vector<std::string> ops;
  ops.reserve(rows.size());
  for (auto& row : rows) ops.push_back(common::printable(std::exchange(row[0], "")));
  const std::string rest = common::table(rows);
  const std::vector<std::string_view> lines = common::split_lines(rest);
  size_t rest_width = 0, op_width = 0;
  for (const std::string_view line : lines) rest_width = std::max(rest_width, line.size());
  for (const std::string& op : ops) {
    if (op.size() + rest_width <= common::kPageWidth) op_width = std::max(op_width, op.size());
  }
  std::string text;
  for (size_t i = 0; i < ops.size(); ++i) {
    const bool fits = ops[i].size() <= op_width;
    if (fits || i == 0 || ops[i] != ops[i - 1]) text += ops[i] + (fits ? "" : "\n");
    text.append(op_width - (fits ? ops[i].size() : 0), ' ').append(lines[i]) += '\n';
  }
  return text;
}

// `custom` is null for the kit's own cases.
std::string bench_text(const check::PluginSummary& summary, const std::vector<Result>& results,
                       const CustomBench* custom) {
  const bool is_cpu = summary.name == "cpu";
  std::vector<std::vector<std::string>> rows{
      {"op", "dtype", custom ? "case" : "shape", "time", "rate"}};
  if (!is_cpu) rows[0].insert(rows[0].end(), {"cpu time", "speed-up"});
  std::string notes;
  bool by_device_clock = false;
  for (const Result& result : results) {
    if (result.status() != check::Status::kPassed) {
      notes += common::printable(result.name + " was not timed: " + why_not_timed(result)) + "\n";
      continue;
    }
    by_device_clock |= measurement(result, check::kByDeviceClock).has_value();
    std::vector<std::string>& row = rows.emplace_back();
    row = {result.op, result.dtype,
           custom ? custom->case_text(&result - results.data()) : result.reason};
    for (std::string& cell : time_and_rate(result, check::kSeconds)) row.push_back(std::move(cell));
    const std::optional<double> on_cpu = measurement(result, check::kCpuSeconds);
    if (is_cpu || !on_cpu) continue;
    row.push_back(time_and_rate(result, check::kCpuSeconds)[0]);
    row.push_back(fixed(*on_cpu / result.measurements.at(check::kSeconds), "x"));
  }
  if (rows.size() == 1) return notes;
  return table_within_page(rows) + "\n" + notes +
         (by_device_clock
              ? "The device's times are by its own clock, and the CPU's by the host's.\n"
              : "The times are by the host's clock.\n");
}

Json timing_json(const Result& result, const char* seconds) {
  const auto number = [](std::optional<double> value) {
    return value ? Json::number(*value) : Json();
  };
  if (!measurement(result, seconds)) return {};
  return Json::object({{"seconds", number(measurement(result, seconds))},
                       {"gb_per_s", number(rate(result, check::kBytes, seconds))},
                       {"gflop_per_s", number(rate(result, check::kFlops, seconds))}});
}

std::string bench_json(const check::PluginSummary& summary, const std::vector<Result>& results,
                       const CustomBench* custom, bool is_trace) {
  std::vector<Json> kernels;
  kernels.reserve(results.size());
  for (const Result& result : results) {
    const bool timed = result.status() == check::Status::kPassed;
    const std::string first_shape = result.reason.substr(0, result.reason.find(']'));
    Json::Members members = {
        {"op", result.op},
        {"dtype", result.dtype},
        {"shape", timed ? Json::array(check::integers_in(first_shape)) : Json()},
        {"clock",
         timed ? Json(measurement(result, check::kByDeviceClock) ? "device" : "host") : Json()},
        {"plugin", timing_json(result, check::kSeconds)},
        {"cpu", timing_json(result, check::kCpuSeconds)},
        {"reason", why_not_timed(result)}};
    if (custom) members.emplace_back("case", custom->case_text(kernels.size()));
    if (is_trace) members.emplace_back("calls", custom->traced_calls(kernels.size()));
    kernels.push_back(Json::object(members));
  }
  Json::Members members{{"plugin", check::plugin_json(summary)}, {"kernels", Json::array(kernels)}};
  if (is_trace) members.emplace_back("ranking", custom->ranking_json());
  return Json::object(members).text() + "\n";
}

}  // namespace

void bench_plugin(const BenchOptions& options) {
  const KernelChoice& choice = options.kernels;
  const check::PluginSummary summary = check::summarise_plugin(choice.plugin, choice.timeout);
  if (!summary.load_error.empty()) throw std::runtime_error(summary.load_error);
  if (const std::string lack = check::missing_device_reason(summary); !lack.empty())
    throw std::runtime_error(lack);
  const bool is_trace = !options.trace.empty();
  const auto custom =
      is_trace || !choice.cases.empty() ? std::make_unique<CustomBench>(options, summary) : nullptr;
  // Only one worker runs at a time, so that the timings do not disturb each other.
  const std::vector<Result> results =
      custom
          ? custom->results()
          : check::run_on_kernels(check::chosen_kernels(summary, choice.op, choice.dtype), summary,
                                  {summary.path, choice.timeout, 1}, "", check::time_kernel);
  if (results.empty())
    throw std::runtime_error("the plugin " + common::quote(summary.name) + " has no kernels");
  print(options.json ? bench_json(summary, results, custom.get(), is_trace)
        : is_trace   ? custom->ranking_text()
                     : bench_text(summary, results, custom.get()));
  for (const Result& result : results) {
    if (result.status() == check::Status::kFailed) throw ReportedFailure();
  }
}

}  // namespace cli
