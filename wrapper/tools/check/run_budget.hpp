// Deciding whether there is time and memory for the next size of a case, from what the last took.
#pragma once

#include <pdplug/place.hpp>

#include "check/supervisor.hpp"

namespace check {

// Thrown when a size cannot be run. The message is the reason.
struct CannotRun : std::runtime_error {
  using runtime_error::runtime_error;
};

// In each function, `growth` is how many times the last run's cost the next is expected to have.
class RunBudget {
 public:
  RunBudget(Worker& worker, pd::Place place, double timeout)
      : worker_(worker), place_(place), timeout_(timeout) {}

  // Calls `run`, and notes its time.
  void measure(const std::function<void()>& run);

  // Throws CannotRun if the next run would take more CPU time than `share` of the timeout. A run
  // that would only make the host wait for long gets a longer time limit.
  void require_time(int64_t growth, double share) const;

  // Calls `run`, whose own tensors take `bytes`, and notes its memory. Throws CannotRun if the
  // device or the host has too little.
  void with_memory(int64_t bytes, int64_t growth, const std::function<void()>& run);

 private:
  void require_memory(int64_t bytes) const;

  Worker& worker_;
  pd::Place place_;
  double timeout_;
  double cpu_seconds_ = 0;
  double seconds_ = 0;
  int64_t host_bytes_ = 0;
  int64_t device_bytes_ = 0;
};

}  // namespace check
