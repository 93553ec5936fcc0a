// pdplug check
#include <sched.h>

#include <algorithm>
#include <cerrno>

#include "check/binary_checks.hpp"
#include "check/device_checks.hpp"
#include "check/kernel_checks.hpp"
#include "check/plan.hpp"
#include "check/report.hpp"
#include "commands.hpp"
#include "common/text.hpp"
#include "console.hpp"
#include "files/atomic_file.hpp"

namespace cli {
namespace {

// Each process takes a share of the device's memory, so a large machine does not get one per core.
size_t worker_count() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::clamp(CPU_COUNT(&cores), 1, 4) : 1;
}

void with_junit_file(const std::string& path, const std::function<void()>& step) try {
  if (!path.empty()) step();
} catch (const std::runtime_error& error) {
  throw std::runtime_error("cannot write " + path + ": " + error.what());
}

void append(check::Report& report, const std::vector<check::Result>& results) {
  report.results.insert(report.results.end(), results.begin(), results.end());
}

// Returns why the device cannot be trusted to run kernels, or "". Unless `in_full`, only the checks
// that kernels rely on are run, and they are reported only if they fail.
std::string check_device(check::Report& report, const check::Supervision& supervision,
                         bool in_full) {
  std::string obstacle = check::lack_of_device(report.survey);
  std::vector<check::Task> all = check::device_tasks();
  if (!in_full) all.resize(1);
  for (check::Task& task : all) {
    std::vector<check::Task> one{std::move(task)};
    if (obstacle.empty()) {
      check::run_tasks(one, supervision);
    } else {
      for (check::Check& check : one[0].checks)
        check.result.count(check::Status::kUnchecked, obstacle);
    }
    for (const check::Check& check : one[0].checks) {
      const bool failed = check.result.status() == check::Status::kFailed;
      if (failed && one[0].stops_at_failure)
        obstacle = "the check of " + check.result.name + " failed";
      if (failed || in_full) report.results.push_back(check.result);
    }
  }
  return obstacle;
}

void run_checks(const CheckOptions& options, check::Report& report) {
  const KernelChoice& choice = options.kernels;
  const check::Survey& survey = report.survey;
  const bool narrowed = !choice.op.empty() || !choice.dtype.empty();
  const auto wants = [&](const char* part) { return options.part.empty() || options.part == part; };
  report.covers_all_kernels = survey.refusal.empty() && !narrowed && wants(check::kKernelsPart);
  if (wants(check::kBinaryPart) || !survey.refusal.empty())
    append(report, check::check_binary(choice.plugin, survey, choice.op));
  if (!survey.refusal.empty() || options.part == check::kBinaryPart) return;

  const std::vector<check::KernelEntry> kernels =
      check::chosen_kernels(survey, choice.op, choice.dtype);
  const check::Supervision supervision{survey.path, choice.timeout, worker_count()};
  const bool in_full = options.part == check::kDevicePart || (options.part.empty() && !narrowed);
  const std::string obstacle =
      survey.device_type.empty() ? "" : check_device(report, supervision, in_full);
  if (!wants(check::kKernelsPart)) return;
  append(report, check::run_on_kernels(
                     kernels, survey, supervision, obstacle,
                     [&](check::Worker& worker, const check::KernelEntry& kernel) {
                       check::check_kernel(worker, kernel, options.seed, options.only_case);
                     }));
}

}  // namespace

void check_plugin(const CheckOptions& options) {
  const KernelChoice& choice = options.kernels;
  with_junit_file(options.junit, [&] { check_replaceable(options.junit); });
  check::Report report;
  report.plugin = choice.plugin;
  report.seed = options.seed;
  report.survey = check::survey_plugin(choice.plugin, choice.timeout);
  // A path that starts with '-' would be taken for an option.
  report.command = {program_invocation_name, "check",
                    (common::starts_with(choice.plugin, "-") ? "./" : "") + choice.plugin};
  if (choice.timeout != KernelChoice().timeout)
    report.command.insert(report.command.end(),
                          {"--timeout", common::Json::number(choice.timeout).text()});
  if (options.strict) report.command.emplace_back("--strict");
  run_checks(options, report);
  if (options.strict) report.make_strict();

  print(options.json ? check::report_json(report) : check::report_text(report));
  with_junit_file(options.junit,
                  [&] { write_atomically(options.junit, {Piece(check::report_junit(report))}); });
  if (report.verdict() != check::Status::kPassed) throw ReportedFailure();
}

}  // namespace cli
