// What passes between a worker and its supervisor.
#pragma once

#include <atomic>
#include <cstring>

#include "check/supervisor.hpp"

namespace check {

// Shared memory, where the worker keeps what it is doing. The supervisor watches the two atomics,
// and reads the rest only once the worker is lost.
struct Slate {
  template <size_t Capacity>
  struct Text {
    char bytes[Capacity];

    void set(std::string_view text) { bytes[text.copy(bytes, Capacity - 1)] = '\0'; }
    std::string get() const { return {bytes, strnlen(bytes, Capacity)}; }
  };

  std::atomic<uint64_t> beats{0};
  std::atomic<bool> loading{true};
  int64_t step = -1;  // between cases
  size_t step_count = 0;
  Text<256> label{};
  Text<256> activity{};
  Text<8192> input{};

  Finding located(Finding finding) const {
    const std::string first = label.get();
    const std::string second = activity.get();
    finding.where = first + (first.empty() || second.empty() ? "" : "; ") + second;
    finding.input = input.get();
    finding.step = step;
    return finding;
  }
};

// The first field of each record on the pipe.
namespace message {
constexpr const char* kFinding = "finding";
constexpr const char* kFigure = "figure";
constexpr const char* kCaseEnded = "case";
constexpr const char* kCheckEnded = "check";
constexpr const char* kRestart = "restart";
}  // namespace message

Finding finding_from(const Record& record);

// Where a task's next process starts.
struct Cursor {
  size_t check = 0;
  size_t step = 0;
};

// The whole life of a worker.
void work_on(const Task& task, Cursor cursor, const std::string& plugin, int pipe, Slate& slate);

}  // namespace check
