#include "check/supervisor.hpp"

#include <poll.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <list>
#include <memory>
#include <sstream>
#include <system_error>

#include "check/deviations.hpp"
#include "check/worker_protocol.hpp"
#include "common/child_process.hpp"
#include "common/descriptor.hpp"
#include "common/text.hpp"

namespace check {
namespace {

// Each hang takes the whole time limit, so a check or a task is abandoned after a few.
constexpr size_t kMostHangsPerCheck = 2;
constexpr size_t kMostHangsPerTask = 3;

struct Unmap {
  void operator()(WorkerProgress* progress) const { munmap(progress, sizeof(WorkerProgress)); }
};

std::unique_ptr<WorkerProgress, Unmap> map_shared_progress() {
  void* memory = mmap(nullptr, sizeof(WorkerProgress), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(), "cannot share memory");
  return std::unique_ptr<WorkerProgress, Unmap>(new (memory) WorkerProgress());
}

// A result keeps the first finding of each kind, unless a later one is from the same case or the
// first was provisional.
void add_finding(Result& result, Finding finding) {
  if (keep_if_known(result, finding)) return;
  for (Finding& earlier : result.findings) {
    if (earlier.kind != finding.kind) continue;
    if (earlier.case_index == finding.case_index ||
        (earlier.is_provisional && !finding.is_provisional))
      earlier = std::move(finding);
    return;
  }
  result.findings.push_back(std::move(finding));
}

// Runs one task, and starts a new worker for it whenever one is lost or asks for a restart.
class RunningTask {
 public:
  RunningTask(Task& task, const WorkerOptions& worker_options)
      : task_(task), worker_options_(worker_options) {}

  size_t checks_left() const { return task_.checks.size() - resume_.check; }
  Result& current() const { return task_.checks.at(resume_.check).result; }

  // Polls the worker. `seconds` is the time since the last poll. Returns false once the task is
  // over.
  bool advance(double seconds) {
    if (checks_left() == 0) return false;
    // A new worker is first polled next time, so that the progress line shows even a quick check.
    if (!child_) {
      start();
      return true;
    }
    const bool alive = child_->poll(received_);
    read_records();
    // This is read before the heartbeats, because a worker sends one before it stops being patient.
    const double timeout = worker_options_.timeout * (progress_->is_patient ? kPatience : 1);
    const uint64_t heartbeats = progress_->heartbeats;
    seconds_since_heartbeat_ = std::exchange(heartbeats_, heartbeats) == heartbeats
                                   ? seconds_since_heartbeat_ + seconds
                                   : 0;
    const double limit = progress_->loading ? time_to_load(timeout) : timeout;
    if (checks_left() == 0) return false;
    if (restarting_) {
      child_.reset();
    } else if (!alive) {
      handle_lost_worker({"crash", child_->how_it_ended()});
    } else if (seconds_since_heartbeat_ > limit) {
      std::ostringstream fault;
      fault << "hangs: it did not finish within " << limit << " s";
      ++check_hangs_, ++task_hangs_;
      handle_lost_worker({"hang", fault.str(), "If it is only slow, raise --timeout."});
    }
    return checks_left() > 0;
  }

 private:
  void start() {
    progress_ = map_shared_progress();
    received_.clear();
    seconds_since_heartbeat_ = 0;
    restarting_ = false;
    child_ = std::make_unique<common::ChildProcess>(
        [&](int pipe) { run_worker(task_, resume_, worker_options_.plugin, pipe, *progress_); });
  }

  void read_records() {
    std::string_view rest = received_;
    while (checks_left() > 0) {
      const std::optional<Record> record = take_record(rest);
      if (!record || record->empty()) break;
      apply(*record);
    }
    received_.erase(0, received_.size() - rest.size());
  }

  void apply(const Record& record) {
    if (record[0] == message::kFinding) add_finding(current(), decode_finding(record));
    if (record[0] == message::kMeasurement)
      record.at(2).copy(reinterpret_cast<char*>(&current().measurements[record.at(1)]),
                        sizeof(double));
    if (record[0] == message::kOmission) current().omissions[record.at(1)] = record.at(2);
    if (record[0] == message::kVastCase) current().vast_cases.push_back(record.at(1));
    if (record[0] == message::kCaseEnded) {
      resume_.case_index = std::stoul(record.at(3));
      count_case(static_cast<Status>(std::stoi(record.at(1))), record.at(2));
    }
    if (record[0] == message::kCheckEnded) next_check();
    if (record[0] == message::kRestart) restarting_ = true;
  }

  // Counts the case before the one at which the task would resume.
  void count_case(Status status, const std::string& reason = "") {
    current().count(status, reason);
    if (status == Status::kKnown)
      current().known_cases.insert(static_cast<int64_t>(resume_.case_index) - 1);
  }

  void next_check() {
    const Result& ended = current();
    resume_ = {resume_.check + 1, 0};
    check_hangs_ = 0;
    if (task_.stops_at_failure && ended.status() == Status::kFailed)
      skip_remaining_checks("the check of " + ended.name + " failed");
  }

  void skip_remaining_checks(const std::string& reason) {
    for (; checks_left() > 0; ++resume_.check) current().count(Status::kUnchecked, reason);
  }

  void handle_lost_worker(Finding finding) {
    child_.reset();
    finding.fault += progress_->condition.get();
    finding = progress_->with_location(std::move(finding));
    resume_.case_index = progress_->case_index + 1;
    count_case(keep_if_known(current(), finding) ? Status::kKnown : Status::kFailed);
    add_finding(current(), std::move(finding));
    const bool in_case = progress_->case_index >= 0 && resume_.case_index < progress_->case_count;
    if (in_case && check_hangs_ < kMostHangsPerCheck && task_hangs_ < kMostHangsPerTask) return;
    if (in_case) current().cases[Status::kUnchecked] += progress_->case_count - resume_.case_index;
    next_check();
    if (progress_->loading) skip_remaining_checks("the plugin did not start");
    if (task_hangs_ >= kMostHangsPerTask)
      skip_remaining_checks("not run after " + common::counted(task_hangs_, "hang"));
  }

  Task& task_;
  const WorkerOptions& worker_options_;
  ResumePoint resume_;
  std::unique_ptr<WorkerProgress, Unmap> progress_;
  std::unique_ptr<common::ChildProcess> child_;
  std::string received_;
  bool restarting_ = false;
  uint64_t heartbeats_ = 0;
  double seconds_since_heartbeat_ = 0;
  size_t check_hangs_ = 0;
  size_t task_hangs_ = 0;
};

// Shows progress. A terminal gets one line that is rewritten, and erased at the end. A log gets a
// new line every 30 seconds.
class ProgressLine {
 public:
  ~ProgressLine() { show("", 0); }

  void show(const std::string& text, double seconds_passed) {
    constexpr double kSecondsBetweenLogLines = 30;
    const std::string line = common::printable(text).substr(0, 79);
    quiet_for_ += seconds_passed;
    if (on_terminal_) {
      if (std::exchange(shown_, line) != line) common::write_all(STDERR_FILENO, "\r\x1b[K" + line);
    } else if (quiet_for_ > kSecondsBetweenLogLines) {
      quiet_for_ = 0;
      common::write_all(STDERR_FILENO, line + "\n");
    }
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  std::string shown_;
  double quiet_for_ = 0;
};

}  // namespace

void run_tasks(std::vector<Task>& tasks, const WorkerOptions& worker_options) {
  size_t total = 0;
  for (const Task& task : tasks) total += task.checks.size();
  for (Task& task : tasks) {
    for (Check& check : task.checks) {
      if (worker_options.deviations) attach_deviations(*worker_options.deviations, check.result);
    }
  }
  size_t waiting = total;
  auto next = tasks.begin();
  std::list<RunningTask> running;
  ProgressLine progress_line;
  auto last = std::chrono::steady_clock::now();
  while (next != tasks.end() || !running.empty()) {
    for (; next != tasks.end() && running.size() < worker_options.processes; ++next) {
      waiting -= next->checks.size();
      running.emplace_back(*next, worker_options);
    }
    // The time between two polls is capped below. If this process was suspended or starved of CPU,
    // the workers probably were too, and that must not count as a hang.
    const auto now = std::chrono::steady_clock::now();
    const double seconds = std::chrono::duration<double>(now - std::exchange(last, now)).count();
    running.remove_if([&](RunningTask& task) { return !task.advance(std::min(seconds, 0.05)); });
    if (running.empty()) continue;

    size_t done = total - waiting;
    for (const RunningTask& task : running) done -= task.checks_left();
    progress_line.show("[" + std::to_string(done) + "/" + std::to_string(total) + "] " +
                           running.front().current().name,
                       seconds);
    poll(nullptr, 0, 4);
  }
}

}  // namespace check
