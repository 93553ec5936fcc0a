// The child's side of supervisor.hpp.
#include <fcntl.h>
#include <sys/resource.h>
#include <pdplug/place.hpp>

#include <cstdlib>

#include "check/slate.hpp"
#include "common/descriptor.hpp"

namespace check {
namespace {

// The supervisor may end this process at any message, so what the plugin has printed goes first.
void send(int pipe, const Record& record) {
  std::fflush(stdout);
  if (!common::write_all(pipe, packed(record))) _exit(1);
}

// Whatever loading prints was shown when the plugin was surveyed.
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

void Worker::begin(size_t step, size_t step_count, std::string_view label) {
  slate_.step = static_cast<int64_t>(step);
  slate_.step_count = step_count;
  slate_.label.set(label);
  describe_input("");
  doing("");
}

void Worker::describe_input(std::string_view input) { slate_.input.set(input); }

void Worker::doing(std::string_view activity) {
  slate_.activity.set(activity);
  beat();
}

void Worker::beat() { ++slate_.beats; }

Finding Worker::located(Finding finding) const { return slate_.located(std::move(finding)); }

void Worker::report(const Finding& finding) const {
  const auto flag = [](bool set) { return set ? "yes" : ""; };
  send(pipe_, {message::kFinding, finding.kind, finding.fault, finding.detail, finding.where,
               finding.input, finding.expected, finding.actual, std::to_string(finding.step),
               flag(finding.is_warning), flag(finding.is_vague), flag(finding.sums_up_cases)});
}

Finding finding_from(const Record& record) {
  Finding finding(record.at(1), record.at(2), record.at(3));
  finding.where = record.at(4);
  finding.input = record.at(5);
  finding.expected = record.at(6);
  finding.actual = record.at(7);
  finding.step = std::stoll(record.at(8));
  finding.is_warning = !record.at(9).empty();
  finding.is_vague = !record.at(10).empty();
  finding.sums_up_cases = !record.at(11).empty();
  return finding;
}

void Worker::measured(const std::string& figure, double value) const {
  send(pipe_, {message::kFigure, figure, {reinterpret_cast<char*>(&value), sizeof value}});
}

void Worker::end(Status status, const std::string& reason) {
  failures_ += status == Status::kFailed;
  send(pipe_, {message::kCaseEnded, std::to_string(static_cast<int>(status)), reason,
               std::to_string(slate_.step + 1)});
  slate_.step = -1;
  slate_.label.set("");
  describe_input("");
  doing("");
}

void Worker::restart() const {
  send(pipe_, {message::kRestart});
  _exit(0);
}

void work_on(const Task& task, Cursor cursor, const std::string& plugin, int pipe, Slate& slate) {
  // A kernel that crashes in every case would fill the disk.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  setenv("PDPLUG_FALLBACK", "error", 1);

  const PD_PluginInfo* info = nullptr;
  for (; cursor.check < task.checks.size(); cursor = {cursor.check + 1, 0}) {
    const Check& check = task.checks[cursor.check];
    try {
      if (!info) info = &load_quietly(plugin);
    } catch (const std::exception& error) {
      send(pipe, {message::kCaseEnded, std::to_string(static_cast<int>(Status::kFailed)),
                  error.what(), "0"});
      send(pipe, {message::kCheckEnded});
      return send(pipe, {message::kRestart});
    }
    Worker worker(*info, pipe, slate, cursor.step, check.result.cases[Status::kFailed]);
    try {
      worker.doing("starting the device");
      if (info->device_count > 0) pd::Place(info->device_type).memory_stats();
      slate.loading = false;
      worker.doing("");
      check.run(worker);
    } catch (const std::exception& error) {
      worker.report(worker.located({"error", std::string("failed: ") + error.what()}));
      worker.end(Status::kFailed);
    }
    send(pipe, {message::kCheckEnded});
    // What one check broke must not be blamed on the next.
    if (worker.failures() > 0) worker.restart();
  }
}

}  // namespace check
