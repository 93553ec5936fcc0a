// How a worker process and its supervisor communicate; supervisor.hpp introduces both. The worker
// sends results as records on a pipe. It also keeps its progress in shared memory, which the
// supervisor can still read after the worker has crashed.
#pragma once

#include <atomic>
#include <cstring>

#include "check/supervisor.hpp"

namespace check {

// What the worker is doing now. This lives in shared memory. The supervisor reads only the
// atomics while the worker runs, and reads the rest once the worker is lost.
struct WorkerProgress {
  template <size_t Capacity>
  struct Text {
    char bytes[Capacity];

    void set(std::string_view text) { bytes[text.copy(bytes, Capacity - 1)] = '\0'; }
    std::string get() const { return {bytes, strnlen(bytes, Capacity)}; }
  };

  std::atomic<uint64_t> heartbeats{0};  // goes up whenever the worker makes progress
  std::atomic<bool> loading{true};      // until the plugin has loaded and its device has started
  std::atomic<bool> is_patient{false};  // see Worker::be_patient()
  int64_t case_index = -1;              // -1 between cases
  size_t case_count = 0;
  Text<256> label{};
  Text<256> activity{};
  Text<256> condition{};
  Text<8192> input{};

  // Fills in the case, activity and input at which `finding` happened.
  Finding with_location(Finding finding) const {
    const std::string first = label.get();
    const std::string second = activity.get();
    finding.where = first + (first.empty() || second.empty() ? "" : "; ") + second;
    finding.input = input.get();
    finding.case_index = case_index;
    return finding;
  }
};

// The first field of each record on the pipe.
namespace message {
constexpr const char* kFinding = "finding";
constexpr const char* kMeasurement = "measurement";
constexpr const char* kOmission = "omission";
constexpr const char* kVastCase = "vast";
constexpr const char* kCaseEnded = "case";
constexpr const char* kCheckEnded = "check";
constexpr const char* kRestart = "restart";
}  // namespace message

// Reads a record of the type message::kFinding.
Finding decode_finding(const Record& record);

// The check and the case at which a task's next worker starts.
struct ResumePoint {
  size_t check = 0;
  size_t case_index = 0;
};

// The main function of a worker: loads the plugin, and runs the task's checks from `resume` on.
void run_worker(const Task& task, ResumePoint resume, const std::string& plugin, int pipe,
                WorkerProgress& progress);

}  // namespace check
