#include "check/run_budget.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <memory>
#include <optional>

#include "check/host_memory.hpp"

namespace check {

void RunBudget::measure(const std::function<void()>& run) {
  const std::clock_t cpu_start = std::clock();
  const auto start = std::chrono::steady_clock::now();
  run();
  cpu_seconds_ = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  seconds_ = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void RunBudget::require_time(int64_t growth, double share) const {
  // Memory that the system has yet to hand out is slow to touch, above all in a virtual machine. A
  // small run may reuse memory, and so not show that cost.
  constexpr double kSecondsPerNewByte = 1e-9;
  const double touching = static_cast<double>(host_bytes_) * kSecondsPerNewByte;
  const double cpu_seconds = std::max(cpu_seconds_, touching) * static_cast<double>(growth);
  const double seconds = std::max(seconds_, touching) * static_cast<double>(growth);
  if (cpu_seconds > timeout_ * share || seconds > timeout_ * kPatience / 2)
    throw CannotRun("it would take too long; a greater --timeout allows more");
  if (seconds > timeout_ / kPatience) worker_.be_patient();
}

// A device's memory may be the host's, so the host must have room for it too.
void RunBudget::require_memory(int64_t bytes) const {
  constexpr int64_t kGibibyte = int64_t{1} << 30U;
  const std::string needs =
      "it needs " + std::to_string(bytes / kGibibyte + 1) + " GiB, which the ";
  const PD_MemoryStats stats = place_.memory_stats();
  if (stats.device_total > 0 && static_cast<uint64_t>(bytes) > stats.device_free)
    throw CannotRun(needs + "device does not have free");
  if (bytes + bytes / 4 > available_host_memory())
    throw CannotRun(needs + "host does not have free");
}

// The last run's peaks include what the kernel itself allocated.
void RunBudget::with_memory(int64_t bytes, int64_t growth, const std::function<void()>& run) {
  const int64_t needed = std::max({bytes, host_bytes_ * growth, device_bytes_ * growth});
  // The runs that are too small to wait for a turn cannot exhaust the memory together.
  uint64_t free_bytes = available_host_memory();
  if (const PD_MemoryStats stats = place_.memory_stats(); stats.device_total > 0)
    free_bytes = std::min(free_bytes, stats.device_free);
  std::optional<MemoryTurn> turn;
  if (static_cast<uint64_t>(needed) > free_bytes / 16) {
    if (!turn.emplace([&] { worker_.heartbeat(); }).has_come())
      throw CannotRun("another process did not give up its turn with the host's memory");
  }
  require_memory(needed);
  pd::checked(PD_PlaceResetMemoryPeaks, place_.handle());
  const ResidentGrowth resident;
  const std::shared_ptr<void> empties_the_cache(
      nullptr, [&](void*) { PD_PlaceEmptyCache(place_.handle(), nullptr); });
  run();
  host_bytes_ = resident.bytes();
  device_bytes_ = static_cast<int64_t>(place_.memory_stats().peak_allocated);
}

}  // namespace check
