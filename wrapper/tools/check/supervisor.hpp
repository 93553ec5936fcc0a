// Running checks in child processes, so that a crash or a hang costs one case.
#pragma once

#include <pdplug/catalog.h>

#include <functional>
#include <stdexcept>

#include "check/record.hpp"
#include "check/result.hpp"

namespace check {

struct Slate;

// A check's line to the parent. A check is a series of numbered cases; after one is lost, a new
// process runs the check again from first_step().
class Worker {
 public:
  Worker(const PD_PluginInfo& plugin, int pipe, Slate& slate, size_t first_step, size_t failures)
      : plugin_(plugin), pipe_(pipe), slate_(slate), first_step_(first_step), failures_(failures) {}

  const PD_PluginInfo& plugin() const { return plugin_; }
  size_t first_step() const { return first_step_; }
  // The check's failed cases so far, in this process or an earlier one.
  size_t failures() const { return failures_; }

  // These say what to blame if the process is lost. Each also restarts the time limit.
  void begin(size_t step, size_t step_count, std::string_view label);
  void describe_input(std::string_view input);
  void doing(std::string_view activity);
  void beat();

  // Adds where it happened. A finding replaces one of the same kind from the same case.
  Finding located(Finding finding) const;
  void report(const Finding& finding) const;
  void measured(const std::string& figure, double value) const;
  void end(Status status, const std::string& reason = "");

  // After end(): goes on in a new process, because this one may have been damaged.
  [[noreturn]] void restart() const;

 private:
  const PD_PluginInfo& plugin_;
  int pipe_;
  Slate& slate_;
  size_t first_step_;
  size_t failures_;
};

// Thrown to end a case that cannot be judged. The message is the reason.
struct NoVerdict : std::runtime_error {
  NoVerdict(Status status, const std::string& reason) : runtime_error(reason), status(status) {}
  Status status;
};

struct Check {
  Result result;
  std::function<void(Worker&)> run;
};

// Checks that run one after another in one process.
struct Task {
  std::vector<Check> checks;
  bool stops_at_failure = false;  // each check relies on those before it
};

struct Supervision {
  std::string plugin;
  double timeout = 0;  // seconds, for one call into the plugin
  size_t processes = 1;
};

// Fills in the results, and shows progress on stderr.
void run_tasks(std::vector<Task>& tasks, const Supervision& supervision);

// Starting a driver takes longer than anything that it does later.
inline double time_to_load(double timeout) { return 3 * timeout; }

}  // namespace check
