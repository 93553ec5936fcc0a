#include "faults/sweep.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "support/heap.hpp"
#include "support/support.hpp"

namespace faults {
namespace {

using support::heap::live_blocks;

// What the child processes tell their parents.
struct Report {
  int64_t point;
  int64_t failures;
  int64_t errors;
  int64_t blocks_after_clean_run;
  int64_t point_count;
  int64_t points[1 << 17];
  char problem[2000];
};
Report* report = nullptr;

// LeakSanitizer's check at exit is too slow to have for every point.
bool in_child(const std::function<void()>& body, bool exits_fully = true) {
  std::fflush(nullptr);
  if (const pid_t child = fork()) {
    int outcome = -1;
    waitpid(child, &outcome, 0);
    if (outcome != 0 && !*report->problem)
      std::snprintf(report->problem, sizeof report->problem, "the wait status is %d", outcome);
    return outcome == 0;
  }
  try {
    body();
  } catch (const std::exception& error) {
    std::snprintf(report->problem, sizeof report->problem, "%s", error.what());
    _exit(1);
  }
  if (!exits_fully) _exit(0);
  support::heap::refuses = [](const void*) { return true; };
  std::exit(0);
}

Tally try_point(const Sweep& sweep, Fault fault, int64_t point) {
  report->point = point;
  const Tally tally = run_with({fault, point, sweep.on_every_thread}, sweep.scenario);
  report->failures += tally.failed;
  report->errors += tally.reported;
  return tally;
}

// The number of blocks wavers with what other threads have yet to free, but only a leak keeps
// making it grow.
void check_no_leak(const Sweep& sweep, const Plan& plan) {
  constexpr int64_t kRepeats = 60;
  const int64_t before = live_blocks;
  for (int i = 0; i < kRepeats; ++i) run_with(plan, sweep.scenario);
  pd::require(live_blocks - before < kRepeats * 3 / 4, kRepeats, " more runs leaked ",
              live_blocks - before, " blocks of host memory");
}

void list_points(const Sweep& sweep, Fault fault) {
  const bool samples = sweep.by_call_site && fault != Fault::kCallback;
  std::vector<int64_t> points;
  const Tally tally =
      run_with({fault, -1, sweep.on_every_thread}, sweep.scenario, samples ? &points : nullptr);
  for (int64_t point = 0; !samples && point < tally.points; ++point) points.push_back(point);
  pd::require(points.size() <= std::size(report->points), "too many points: ", points.size());
  std::copy(points.begin(), points.end(), report->points);
  report->point_count = static_cast<int64_t>(points.size());
}

void sweep_in_this_process(const Sweep& sweep, Fault fault) {
  try_point(sweep, fault, -1);
  list_points(sweep, fault);
  int64_t most_blocks = live_blocks;
  for (int64_t i = 0; i < report->point_count; ++i) {
    try_point(sweep, fault, report->points[i]);
    if (!sweep.looks_for_leaks || live_blocks <= most_blocks) continue;
    most_blocks = live_blocks;
    check_no_leak(sweep, {fault, report->points[i], sweep.on_every_thread});
  }
}

void sweep_in_new_processes(const Sweep& sweep, Fault fault) {
  bool sound = in_child([&] { list_points(sweep, fault); });
  for (int64_t i = -1; sound && i < report->point_count; ++i) {
    const auto trial = [&] {
      try_point(sweep, fault, i < 0 ? -1 : report->points[i]);
      std::thread([] {}).join();  // glibc frees a thread's variables as it reuses its stack
      if (i < 0) report->blocks_after_clean_run = live_blocks;
      const int64_t leaked = live_blocks - report->blocks_after_clean_run;
      pd::require(!sweep.looks_for_leaks || leaked <= 0, leaked, " blocks of host memory leaked");
    };
    sound = in_child(trial, !SANITIZED);
  }
}

}  // namespace

void Sweep::run(Fault fault) const {
  report = static_cast<Report*>(
      mmap(nullptr, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  in_child([&] {
    setenv("PDPLUG_FALLBACK", "allow", 1);
    prepare();
    in_new_processes ? sweep_in_new_processes(*this, fault) : sweep_in_this_process(*this, fault);
  });
  const char* const what[] = {"allocation", "allocation onward", "callback"};
  INFO(what[static_cast<int>(fault)] << " " << report->point);
  CHECK(std::string(report->problem) == "");  // NOLINT(readability-container-size-empty)
  CHECK(report->errors > 0);
  std::printf("%s: %ld points failed, %ld with an error\n", what[static_cast<int>(fault)],
              report->failures, report->errors);
  munmap(report, sizeof *report);
}

}  // namespace faults
