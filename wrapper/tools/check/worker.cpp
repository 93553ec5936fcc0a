// The code that runs in a worker process. supervisor.cpp is the other end of its pipe.
#include <fcntl.h>
#include <sys/resource.h>
#include <pdplug/place.hpp>

#include <cstdlib>

#include "check/deviations.hpp"
#include "check/worker_protocol.hpp"
#include "common/descriptor.hpp"

namespace check {
namespace {

// The supervisor may kill this process after any message, so the plugin's own output is flushed
// first.
void send(int pipe, const Record& record) {
  std::fflush(stdout);
  if (!common::write_all(pipe, packed(record))) _exit(1);
}

// Hides what the plugin prints as it loads. The user has already seen that once, from
// summarise_plugin().
const PD_PluginInfo& load_quietly(const std::string& plugin) {
  const common::Descriptor console(dup(STDERR_FILENO));
  const common::Descriptor nowhere(open("/dev/null", O_WRONLY));
  const auto print_to = [](const common::Descriptor& target) {
    std::fflush(stdout);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(target.get(), stream);
  };
  print_to(nowhere);
  const PD_PluginInfo& info = pd::load_plugin(plugin);
  print_to(console);
  return info;
}

}  // namespace

void Worker::begin_case(size_t case_index, size_t case_count, std::string_view label) {
  progress_.case_index = static_cast<int64_t>(case_index);
  progress_.case_count = case_count;
  progress_.label.set(label);
  set_input("");
  set_activity("");
}

void Worker::set_input(std::string_view input) { progress_.input.set(input); }

void Worker::set_activity(std::string_view activity) {
  progress_.activity.set(activity);
  heartbeat();
}

void Worker::heartbeat() { ++progress_.heartbeats; }

void Worker::set_condition(std::string_view condition) { progress_.condition.set(condition); }

void Worker::be_patient() { progress_.is_patient = true; }

Finding Worker::with_location(Finding finding) const {
  return progress_.with_location(std::move(finding));
}

bool Worker::report_if_known(const Finding& finding) {
  const bool is_known = keep_if_known(so_far_, finding);
  if (is_known) report(finding);
  return is_known;
}

void Worker::report(const Finding& finding) {
  if (!finding.is_warning)
    (keep_if_known(so_far_, finding) ? has_known_fault_ : has_new_fault_) = true;
  const auto flag = [](bool set) { return set ? "yes" : ""; };
  send(pipe_,
       {message::kFinding, finding.kind, finding.fault, finding.detail, finding.where,
        finding.input, finding.expected, finding.actual, std::to_string(finding.case_index),
        flag(finding.is_warning), flag(finding.is_provisional), flag(finding.needs_all_cases)});
}

Finding decode_finding(const Record& record) {
  Finding finding(record.at(1), record.at(2), record.at(3));
  finding.where = record.at(4);
  finding.input = record.at(5);
  finding.expected = record.at(6);
  finding.actual = record.at(7);
  finding.case_index = std::stoll(record.at(8));
  finding.is_warning = !record.at(9).empty();
  finding.is_provisional = !record.at(10).empty();
  finding.needs_all_cases = !record.at(11).empty();
  return finding;
}

void Worker::report_measurement(const std::string& measurement, double value) const {
  send(pipe_,
       {message::kMeasurement, measurement, {reinterpret_cast<char*>(&value), sizeof value}});
}

void Worker::report_omission(const std::string& label, const std::string& reason) const {
  send(pipe_, {message::kOmission, label, reason});
}

void Worker::report_vast_case(const std::string& label) const {
  send(pipe_, {message::kVastCase, label});
}

void Worker::end_case(Status status, const std::string& reason) {
  if (status == Status::kFailed && has_known_fault_ && !has_new_fault_) {
    status = Status::kKnown;
    so_far_.known_cases.insert(progress_.case_index);
  }
  has_known_fault_ = has_new_fault_ = false;
  so_far_.count(status);
  send(pipe_, {message::kCaseEnded, std::to_string(static_cast<int>(status)), reason,
               std::to_string(progress_.case_index + 1)});
  progress_.case_index = -1;
  progress_.label.set("");
  set_condition("");
  set_input("");
  set_activity("");
  progress_.is_patient = false;
}

void Worker::restart() const {
  send(pipe_, {message::kRestart});
  _exit(0);
}

void run_worker(const Task& task, ResumePoint resume, const std::string& plugin, int pipe,
                WorkerProgress& progress) {
  // Core dumps are turned off, or a kernel that crashes in every case would fill the disk.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  setenv("PDPLUG_FALLBACK", "error", 1);
  unsetenv("PDPLUG_VERIFY");
  if (task.before_loading) task.before_loading();

  const PD_PluginInfo* info = nullptr;
  for (; resume.check < task.checks.size(); resume = {resume.check + 1, 0}) {
    const Check& check = task.checks[resume.check];
    try {
      if (!info) info = &load_quietly(plugin);
    } catch (const std::exception& error) {
      send(pipe, {message::kCaseEnded, std::to_string(static_cast<int>(Status::kFailed)),
                  error.what(), "0"});
      send(pipe, {message::kCheckEnded});
      return send(pipe, {message::kRestart});
    }
    Worker worker(*info, pipe, progress, resume.case_index, check.result);
    try {
      worker.set_activity("starting the device");
      if (info->device_count > 0) pd::Place(info->device_type).memory_stats();
      progress.loading = false;
      worker.set_activity("");
      check.run(worker);
    } catch (const std::exception& error) {
      worker.report(worker.with_location({"error", std::string("failed: ") + error.what()}));
      worker.end_case(Status::kFailed);
    }
    send(pipe, {message::kCheckEnded});
    // After a failure the next check gets a new process, so that it is not blamed for damage done
    // here.
    if (worker.has_faults()) worker.restart();
  }
}

}  // namespace check
