// pdplug check
#include <sched.h>

#include <algorithm>
#include <cerrno>

#include "check/binary_checks.hpp"
#include "check/collective_checks.hpp"
#include "check/device_checks.hpp"
#include "check/kernel_checks.hpp"
#include "check/kernel_tasks.hpp"
#include "check/report.hpp"
#include "commands.hpp"
#include "common/text.hpp"
#include "console.hpp"
#include "files/atomic_file.hpp"

namespace cli {
namespace {

// There is a worker for each core, but at most four, because each takes some of the device's
// memory.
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
std::string check_device(check::Report& report, const check::WorkerOptions& worker_options,
                         bool in_full) {
  std::string skip_reason = check::missing_device_reason(report.summary);
  std::vector<check::Task> all = check::device_tasks();
  all.push_back(check::collective_task());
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

void run_checks(const CheckOptions& options, check::Report& report) {
  const KernelChoice& choice = options.kernels;
  const check::PluginSummary& summary = report.summary;
  const bool narrowed = options.composites || !choice.op.empty() || !choice.dtype.empty();
  const auto wants = [&](const char* part) { return options.part.empty() || options.part == part; };
  report.covers_all_kernels = summary.load_error.empty() && !narrowed && wants(check::kKernelsPart);
  if (wants(check::kBinaryPart) || !summary.load_error.empty())
    append(report, check::check_binary(choice.plugin, summary, choice.op));
  if (!summary.load_error.empty() || options.part == check::kBinaryPart) return;

  const std::vector<check::KernelEntry> kernels =
      check::chosen_kernels(summary, choice.op, choice.dtype);
  const check::WorkerOptions worker_options{summary.path, choice.timeout, worker_count()};
  const bool in_full = options.part == check::kDevicePart || (options.part.empty() && !narrowed);
  const std::string skip_reason =
      summary.device_type.empty() ? "" : check_device(report, worker_options, in_full);
  if (!wants(check::kKernelsPart)) return;
  append(report, check::run_on_kernels(
                     kernels, summary, worker_options, skip_reason,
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
  report.summary = check::summarise_plugin(choice.plugin, choice.timeout);
  if (options.composites) report.summary.kernels = report.summary.composites;
  // A path that starts with '-' would be taken for an option.
  report.command = {program_invocation_name, "check",
                    (common::starts_with(choice.plugin, "-") ? "./" : "") + choice.plugin};
  if (choice.timeout != KernelChoice().timeout)
    report.command.insert(report.command.end(),
                          {"--timeout", common::Json::number(choice.timeout).text()});
  if (options.composites) report.command.emplace_back("--composites");
  if (options.strict) report.command.emplace_back("--strict");
  run_checks(options, report);
  if (options.strict) report.make_strict();

  print(options.json ? check::report_json(report) : check::report_text(report));
  with_junit_file(options.junit,
                  [&] { write_atomically(options.junit, {Piece(check::report_junit(report))}); });
  if (report.verdict() != check::Status::kPassed) throw ReportedFailure();
}

}  // namespace cli
