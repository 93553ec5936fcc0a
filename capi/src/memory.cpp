// The caching allocator's figures. The host has no cache, and takes none of its locks.
#include "guard.hpp"

#include <cstring>

#include "device/memory_pool.hpp"

using namespace pdplug;

void PD_PlaceGetMemoryStats(PD_Place* place, PD_MemoryStats* stats, PD_Status* status) {
  PD_GUARD(status) {
    Device& device = started(PD_NEED(place));
    if (PD_NEED(stats).size < sizeof stats->size)
      fail(PD_ERROR_INVALID_ARGUMENT, entry.function, ": stats->size is not set");
    PD_MemoryStats full = device.is_host() ? PD_MemoryStats{} : device.memory().stats();
    full.size = stats->size;
    if (const auto ask = device.table().device_memory_stats)
      device.call("device_memory_stats", ask, &full.device_total, &full.device_free);
    std::memset(stats, 0, full.size);
    std::memcpy(stats, &full, std::min(full.size, sizeof full));
  };
}

void PD_PlaceResetMemoryPeaks(PD_Place* place, PD_Status* status) {
  PD_GUARD(status) {
    if (!PD_NEED(place).is_host()) started(*place).memory().reset_peaks();
  };
}

void PD_PlaceEmptyCache(PD_Place* place, PD_Status* status) {
  PD_GUARD(status) {
    if (PD_NEED(place).is_host()) return;
    device_of(*place).memory().empty_cache();
    device_of(*place).pinned_memory().empty_cache();
  };
}
