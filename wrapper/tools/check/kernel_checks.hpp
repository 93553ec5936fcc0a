// Checking or timing one kernel for one dtype. Both run in a worker process, and report through the
// Worker: see supervisor.hpp.
#pragma once

#include <optional>

#include "check/plugin_summary.hpp"
#include "check/supervisor.hpp"

namespace check {

// Runs all of the kernel's cases, or just the case with the number `only`.
void check_kernel(Worker& worker, const KernelEntry& entry, uint64_t seed,
                  std::optional<size_t> only);

// Reports the measurements that are named below, each for one call. kCpuSeconds is missing if the
// CPU has no kernel to compare with. kByDeviceClock is there if the device's timers gave kSeconds.
void time_kernel(Worker& worker, const KernelEntry& entry);
constexpr const char* kSeconds = "seconds";
constexpr const char* kBytes = "bytes";
constexpr const char* kFlops = "flops";
constexpr const char* kCpuSeconds = "cpu_seconds";
constexpr const char* kByDeviceClock = "by_device_clock";

}  // namespace check
