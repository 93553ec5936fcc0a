// Running checks in child processes, so that a crash or a hang in a plugin costs only one case.
//
// A worker is a child process that loads the plugin and runs checks. The supervisor is the parent,
// which never loads the plugin: it starts workers and collects their results. A worker is lost if
// it crashes, exits, or sends no heartbeat within the time limit. The supervisor then fails the
// current case, and starts a new worker at the next one.
#pragma once

#include <pdplug/catalog.h>

#include <functional>
#include <stdexcept>

#include "check/record.hpp"
#include "check/result.hpp"

namespace check {

struct WorkerProgress;

constexpr double kPatience = 10;

// What a check uses, inside a worker, to report to the supervisor. A check is a series of numbered
// cases. It must start at first_case(), since an earlier worker may have run those before it.
class Worker {
 public:
  Worker(const PD_PluginInfo& plugin, int pipe, WorkerProgress& progress, size_t first_case,
         Result so_far)
      : plugin_(plugin),
        pipe_(pipe),
        progress_(progress),
        first_case_(first_case),
        so_far_(std::move(so_far)) {}

  const PD_PluginInfo& plugin() const { return plugin_; }
  size_t first_case() const { return first_case_; }
  // The number of the check's cases that have failed so far, in this process or an earlier one.
  size_t failures() const { return so_far_.cases[Status::kFailed]; }
  // Whether the case has failed in a way that a known deviation describes. Those are not counted
  // among the failures.
  bool is_known(size_t case_index) const {
    return so_far_.known_cases.count(static_cast<int64_t>(case_index)) > 0;
  }
  // Whether a case has failed, be it known or not.
  bool has_faults() const { return failures() + so_far_.cases[Status::kKnown] > 0; }

  // These record what the worker is doing, for the report of a fault or of a lost worker. All but
  // set_input() also send a heartbeat, which restarts the time limit.
  void begin_case(size_t case_index, size_t case_count, std::string_view label);
  void set_input(std::string_view input);
  void set_activity(std::string_view activity);
  void heartbeat();

  // Both last until the case ends. `condition` is added to the fault of a crash or a hang, and
  // be_patient() makes the time limit kPatience times as long.
  void set_condition(std::string_view condition);
  void be_patient();

  // Fills in the current case, activity and input.
  Finding with_location(Finding finding) const;
  // A finding replaces an earlier one of the same kind from the same case.
  void report(const Finding& finding);
  // Reports the finding only if a known deviation describes it, and returns whether one does.
  bool report_if_known(const Finding& finding);
  void report_measurement(const std::string& measurement, double value) const;
  // These fill in Result::omissions and Result::vast_cases.
  void report_omission(const std::string& label, const std::string& reason) const;
  void report_vast_case(const std::string& label) const;
  // A failed case counts as known if it has reported only known findings.
  void end_case(Status status, const std::string& reason = "");

  // Exits, and has the supervisor go on in a new worker, because the plugin may have damaged this
  // process. Call end_case() first.
  [[noreturn]] void restart() const;

 private:
  const PD_PluginInfo& plugin_;
  int pipe_;
  WorkerProgress& progress_;
  size_t first_case_;
  Result so_far_;
  bool has_known_fault_ = false;  // these two are about the current case
  bool has_new_fault_ = false;
};

// Thrown to end a case as unsupported or unchecked. The message is the reason.
struct SkipCase : std::runtime_error {
  SkipCase(Status status, const std::string& reason) : runtime_error(reason), status(status) {}
  Status status;
};

struct Check {
  Result result;
  std::function<void(Worker&)> run;
};

// Checks that run one after another in one process.
struct Task {
  std::vector<Check> checks;
  bool stops_at_failure = false;  // after a failed check, the rest are unchecked
  // Runs in each worker while it can still start another process.
  std::function<void()> before_loading = nullptr;
};

struct WorkerOptions {
  std::string plugin;
  double timeout = 0;                                  // seconds, for one call into the plugin
  size_t processes = 1;                                // the most workers that run at once
  const std::vector<Deviation>* deviations = nullptr;  // the results borrow from these
};

// Runs the tasks in workers, fills in each check's result, and shows progress on stderr.
void run_tasks(std::vector<Task>& tasks, const WorkerOptions& worker_options);

// Loading gets a longer time limit, because starting a driver is slower than any later call.
inline double time_to_load(double timeout) { return 3 * timeout; }

}  // namespace check
