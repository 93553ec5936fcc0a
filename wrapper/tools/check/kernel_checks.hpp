// Checking and timing one kernel, in a worker.
#pragma once

#include <optional>

#include "check/supervisor.hpp"
#include "check/survey.hpp"

namespace check {

// With `only`, just the case of that number.
void check_kernel(Worker& worker, const KernelEntry& entry, uint64_t seed,
                  std::optional<size_t> only);

// Gives the figures below. The last is missing if the CPU has no kernel for the job.
void time_kernel(Worker& worker, const KernelEntry& entry);
constexpr const char* kSeconds = "seconds";
constexpr const char* kBytes = "bytes";
constexpr const char* kFlops = "flops";
constexpr const char* kCpuSeconds = "cpu_seconds";

}  // namespace check
