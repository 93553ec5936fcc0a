// Checking or timing one kernel for one dtype. Both run in a worker process, and report through the
// Worker: see supervisor.hpp.
#pragma once

#include <optional>

#include "check/plugin_summary.hpp"
#include "check/supervisor.hpp"

namespace check {

struct KernelCheckOptions {
  uint64_t seed = 0;
  std::optional<size_t> only_case;  // the number of the one case to run
  bool is_quick = false;            // leaves out the large cases
  bool is_for_one_op = false;       // the large cases then get more time
  double timeout = 0;               // in seconds; a large case may take a share of it
  const std::vector<KernelEntry>* all_kernels = nullptr;  // also those that were not chosen
};

void check_kernel(Worker& worker, const KernelEntry& entry, const KernelCheckOptions& options);

// Reports the measurements that are named below, each for one call. kCpuSeconds is missing if the
// CPU has no kernel to compare with. kByDeviceClock is there if the device's timers gave kSeconds.
void time_kernel(Worker& worker, const KernelEntry& entry);
constexpr const char* kSeconds = "seconds";
constexpr const char* kBytes = "bytes";
constexpr const char* kFlops = "flops";
constexpr const char* kCpuSeconds = "cpu_seconds";
constexpr const char* kByDeviceClock = "by_device_clock";

}  // namespace check
