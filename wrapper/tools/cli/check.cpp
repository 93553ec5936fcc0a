// pdplug check
#include <sched.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "check/binary_checks.hpp"
#include "check/collective_checks.hpp"
#include "check/device_checks.hpp"
#include "check/kernel_checks.hpp"
#include "check/kernel_tasks.hpp"
#include "check/report.hpp"
#include "check/timing_chart.hpp"
#include "commands.hpp"
#include "common/text.hpp"
#include "console.hpp"
#include "custom_bench.hpp"
#include "files/atomic_file.hpp"

namespace cli {
namespace {

// There is a worker for each core, but at most four, because each takes some of the device's
// memory.
size_t worker_count() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::clamp(CPU_COUNT(&cores), 1, 4) : 1;
}

void with_report_file(const std::string& path, const std::function<void()>& step) try {
  if (!path.empty()) step();
} catch (const std::runtime_error& error) {
  throw std::runtime_error("cannot write " + path + ": " + error.what());
}

// A report must not take the place of another file that the command was given.
void check_report_file(const std::string& path, const std::vector<std::string>& others) {
  const auto resolved = [](const std::string& name) {
    std::error_code ignored;  // such a path is then empty, and fails when it is opened
    return std::filesystem::weakly_canonical(std::filesystem::absolute(name), ignored);
  };
  with_report_file(path, [&] {
    check_replaceable(path);
    for (const std::string& other : others) {
      if (!other.empty() && !resolved(path).empty() && resolved(path) == resolved(other))
        throw std::runtime_error("another argument names the same file");
    }
  });
}

void append(check::Report& report, const std::vector<check::Result>& results) {
  report.results.insert(report.results.end(), results.begin(), results.end());
}

std::vector<check::Task> device_and_collective_tasks() {
  std::vector<check::Task> tasks = check::device_tasks();
  tasks.push_back(check::collective_task());
  return tasks;
}

// Returns why the device cannot be trusted to run kernels, or "". Unless `in_full`, only the checks
// that kernels rely on are run, and they are reported only if they fail.
std::string check_device(check::Report& report, const check::WorkerOptions& worker_options,
                         bool in_full) {
  std::string skip_reason = check::missing_device_reason(report.summary);
  std::vector<check::Task> all = device_and_collective_tasks();
  if (!in_full) all.resize(1);
  for (size_t i = 0; i < all.size(); ++i) {
    std::vector<check::Task> one{std::move(all[i])};
    if (skip_reason.empty()) {
      check::run_tasks(one, worker_options);
    } else {
      for (check::Check& check : one[0].checks)
        check.result.count(check::Status::kUnchecked, skip_reason);
    }
    for (const check::Check& check : one[0].checks) {
      const bool failed = check.result.status() == check::Status::kFailed;
      if (failed && i == 0) skip_reason = "the check of " + check.result.name + " failed";
      if (failed || in_full) report.results.push_back(check.result);
    }
  }
  return skip_reason;
}

// A path that starts with '-' would be taken for an option.
std::string as_argument(const std::string& path) {
  return (common::starts_with(path, "-") ? "./" : "") + path;
}

void validate(const std::vector<check::Deviation>& deviations, const check::Report& report) {
  if (deviations.empty()) return;
  std::vector<std::string> checks;
  for (const check::Result& result : check::check_binary(report.plugin, report.summary, "")) {
    if (result.name != "loading") checks.push_back(result.name);
  }
  for (const check::Task& task : device_and_collective_tasks()) {
    for (const check::Check& check : task.checks) checks.push_back(check.result.name);
  }
  check::validate_deviations(deviations, report.summary, {checks.begin(), checks.end()});
}

void run_checks(const CheckOptions& options, const std::vector<check::Deviation>& deviations,
                check::Report& report) {
  const KernelChoice& choice = options.kernels;
  const check::PluginSummary& summary = report.summary;
  const bool narrowed =
      options.composites || !choice.op.empty() || !choice.dtype.empty() || !choice.cases.empty();
  const auto wants = [&](const char* part) { return options.part.empty() || options.part == part; };
  report.covers_all_kernels = summary.load_error.empty() && !narrowed && wants(check::kKernelsPart);
  if (wants(check::kBinaryPart) || !summary.load_error.empty())
    append(report, check::check_binary(choice.plugin, summary, choice.op));
  if (!summary.load_error.empty() || options.part == check::kBinaryPart) return;

  const std::vector<check::KernelEntry> kernels =
      check::chosen_kernels(summary, choice.op, choice.dtype);
  const check::WorkerOptions worker_options{summary.path, choice.timeout, worker_count(),
                                            &deviations};
  const bool in_full = options.part == check::kDevicePart || (options.part.empty() && !narrowed);
  const std::string skip_reason =
      summary.device_type.empty() ? "" : check_device(report, worker_options, in_full);
  if (!wants(check::kKernelsPart)) return;
  report.is_quick = options.quick && !options.only_case;
  const check::KernelCheckOptions kernel_options{options.seed,   options.only_case,
                                                 options.quick,  !choice.op.empty(),
                                                 choice.timeout, &summary.kernels};
  append(report,
         check::run_on_kernels(kernels, summary, worker_options, skip_reason,
                               [&](check::Worker& worker, const check::KernelEntry& kernel) {
                                 check::check_kernel(worker, kernel, kernel_options);
                               }));
}

// The timings are only for the chart, and do not change the verdict. One worker runs at a time, so
// that they do not disturb each other.
void write_html(const CheckOptions& options, const check::Report& report) {
  const std::vector<check::Result> timings = check::run_on_kernels(
      check::kernels_to_chart(report), report.summary,
      {report.summary.path, options.kernels.timeout, 1}, "", check::time_kernel);
  with_report_file(options.html, [&] {
    write_atomically(options.html, {Piece(check::report_html(report, timings))});
  });
}

}  // namespace

void check_plugin(const CheckOptions& options) {
  const KernelChoice& choice = options.kernels;
  check_report_file(options.junit, {choice.plugin, choice.cases, options.deviations});
  check_report_file(options.html, {choice.plugin, choice.cases, options.deviations, options.junit});
  std::vector<check::CustomCase> cases;
  if (!choice.cases.empty()) cases = read_cases(choice.cases);
  std::vector<check::Deviation> deviations;
  if (!options.deviations.empty()) deviations = read_deviations(options.deviations);
  check::Report report;
  report.has_deviations = !options.deviations.empty();
  report.plugin = choice.plugin;
  report.seed = options.seed;
  report.summary = check::summarise_plugin(choice.plugin, choice.timeout);
  const check::PluginSummary whole = report.summary;
  if (whole.load_error.empty()) validate(deviations, report);
  if (options.composites) report.summary.kernels = report.summary.composites;
  if (whole.load_error.empty() && !cases.empty()) {
    const std::vector<check::KernelEntry> kernels =
        check::kernels_for(cases, report.summary, check::Purpose::kChecking, choice.timeout);
    check::validate_own_cases(deviations, kernels);
    report.summary.kernels = chosen_for_cases(kernels, choice, choice.cases);
  }
  report.command = {program_invocation_name, "check", as_argument(choice.plugin)};
  for (const auto& [flag, path] :
       {std::pair("--cases", choice.cases), {"--deviations", options.deviations}}) {
    if (!path.empty()) report.command.insert(report.command.end(), {flag, as_argument(path)});
  }
  if (choice.timeout != KernelChoice().timeout)
    report.command.insert(report.command.end(),
                          {"--timeout", common::Json::number(choice.timeout).text()});
  if (options.composites) report.command.emplace_back("--composites");
  if (options.strict) report.command.emplace_back("--strict");
  run_checks(options, deviations, report);
  for (check::Result& result : report.results) check::apply_deviations(deviations, result);
  if (options.strict) report.make_strict();
  // --case runs a part of a kernel's check, and --op a part of some checks of the file.
  for (check::Deviation& deviation : deviations)
    deviation.may_be_unseen |= options.only_case || (!choice.op.empty() && deviation.op.empty());
  check::fail_unseen_deviations(deviations, whole, report);

  print(options.json ? check::report_json(report) : check::report_text(report));
  with_report_file(options.junit,
                   [&] { write_atomically(options.junit, {Piece(check::report_junit(report))}); });
  if (!options.html.empty()) write_html(options, report);
  if (report.verdict() != check::Status::kPassed) throw ReportedFailure();
}

}  // namespace cli
