#include "check/supervisor.hpp"

#include <poll.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <list>
#include <memory>
#include <sstream>
#include <system_error>

#include "check/slate.hpp"
#include "common/child_process.hpp"
#include "common/descriptor.hpp"
#include "common/text.hpp"

namespace check {
namespace {

// Each hang costs the whole time limit.
constexpr size_t kMostHangsPerCheck = 2;
constexpr size_t kMostHangsPerTask = 3;

struct Unmap {
  void operator()(Slate* slate) const { munmap(slate, sizeof(Slate)); }
};

std::unique_ptr<Slate, Unmap> shared_slate() {
  void* memory =
      mmap(nullptr, sizeof(Slate), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(), "cannot share memory");
  return std::unique_ptr<Slate, Unmap>(new (memory) Slate());
}

void keep(Result& result, Finding finding) {
  for (Finding& earlier : result.findings) {
    if (earlier.kind != finding.kind) continue;
    if (earlier.step == finding.step || (earlier.is_vague && !finding.is_vague))
      earlier = std::move(finding);
    return;
  }
  result.findings.push_back(std::move(finding));
}

// One task, through as many processes as it takes.
class RunningTask {
 public:
  RunningTask(Task& task, const Supervision& supervision)
      : task_(task), supervision_(supervision) {}

  size_t checks_left() const { return task_.checks.size() - cursor_.check; }
  Result& current() const { return task_.checks.at(cursor_.check).result; }

  // `seconds` have passed since the last time. False once the task is over.
  bool advance(double seconds) {
    if (checks_left() == 0) return false;
    if (!child_) start();
    const bool alive = child_->poll(received_);
    read_records();
    const uint64_t beats = slate_->beats;
    silence_ = std::exchange(beats_, beats) == beats ? silence_ + seconds : 0;
    const double limit =
        slate_->loading ? time_to_load(supervision_.timeout) : supervision_.timeout;
    if (checks_left() == 0) return false;
    if (restarting_) {
      child_.reset();
    } else if (!alive) {
      lose({"crash", child_->ending()});
    } else if (silence_ > limit) {
      std::ostringstream fault;
      fault << "hangs: it did not finish within " << limit << " s";
      ++check_hangs_, ++task_hangs_;
      lose({"hang", fault.str(), "If it is only slow, raise --timeout."});
    }
    return checks_left() > 0;
  }

 private:
  void start() {
    slate_ = shared_slate();
    received_.clear();
    silence_ = 0;
    restarting_ = false;
    child_ = std::make_unique<common::Child>(
        [&](int pipe) { work_on(task_, cursor_, supervision_.plugin, pipe, *slate_); });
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
    if (record[0] == message::kFinding) keep(current(), finding_from(record));
    if (record[0] == message::kFigure)
      record.at(2).copy(reinterpret_cast<char*>(&current().figures[record.at(1)]), sizeof(double));
    if (record[0] == message::kCaseEnded) {
      current().count(static_cast<Status>(std::stoi(record.at(1))), record.at(2));
      cursor_.step = std::stoul(record.at(3));
    }
    if (record[0] == message::kCheckEnded) next_check();
    if (record[0] == message::kRestart) restarting_ = true;
  }

  void next_check() {
    const Result& ended = current();
    cursor_ = {cursor_.check + 1, 0};
    check_hangs_ = 0;
    if (task_.stops_at_failure && ended.status() == Status::kFailed)
      give_up("the check of " + ended.name + " failed");
  }

  void give_up(const std::string& reason) {
    for (; checks_left() > 0; ++cursor_.check) current().count(Status::kUnchecked, reason);
  }

  void lose(Finding finding) {
    child_.reset();
    keep(current(), slate_->located(std::move(finding)));
    current().count(Status::kFailed);
    cursor_.step = slate_->step + 1;
    const bool in_case = slate_->step >= 0 && cursor_.step < slate_->step_count;
    if (in_case && check_hangs_ < kMostHangsPerCheck && task_hangs_ < kMostHangsPerTask) return;
    if (in_case) current().cases[Status::kUnchecked] += slate_->step_count - cursor_.step;
    next_check();
    if (slate_->loading) give_up("the plugin did not start");
    if (task_hangs_ >= kMostHangsPerTask)
      give_up("not run after " + common::counted(task_hangs_, "hang"));
  }

  Task& task_;
  const Supervision& supervision_;
  Cursor cursor_;
  std::unique_ptr<Slate, Unmap> slate_;
  std::unique_ptr<common::Child> child_;
  std::string received_;
  bool restarting_ = false;
  uint64_t beats_ = 0;
  double silence_ = 0;
  size_t check_hangs_ = 0;
  size_t task_hangs_ = 0;
};

// On a terminal, one line that is gone at the end. In a log, a line now and then in a long run.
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

void run_tasks(std::vector<Task>& tasks, const Supervision& supervision) {
  size_t total = 0;
  for (const Task& task : tasks) total += task.checks.size();
  size_t waiting = total;
  auto next = tasks.begin();
  std::list<RunningTask> running;
  ProgressLine progress;
  auto last = std::chrono::steady_clock::now();
  while (next != tasks.end() || !running.empty()) {
    for (; next != tasks.end() && running.size() < supervision.processes; ++next) {
      waiting -= next->checks.size();
      running.emplace_back(*next, supervision);
    }
    // Time in which this process was stopped or starved is not held against a worker either.
    const auto now = std::chrono::steady_clock::now();
    const double seconds = std::chrono::duration<double>(now - std::exchange(last, now)).count();
    running.remove_if([&](RunningTask& task) { return !task.advance(std::min(seconds, 0.05)); });
    if (running.empty()) continue;

    size_t done = total - waiting;
    for (const RunningTask& task : running) done -= task.checks_left();
    progress.show("[" + std::to_string(done) + "/" + std::to_string(total) + "] " +
                      running.front().current().name,
                  seconds);
    poll(nullptr, 0, 4);
  }
}

}  // namespace check
