// The caching allocator's figures. The host has no cache, and takes none of its locks.
#include "guard.hpp"

#include "device/memory_pool.hpp"

using namespace pdplug;

void PD_PlaceGetMemoryStats(PD_Place* place, PD_MemoryStats* stats, PD_Status* status) {
  PD_GUARD(status) {
    Device& device = started(PD_NEED(place));
    PD_MemoryStats full = device.is_host() ? PD_MemoryStats{} : device.memory().stats();
    if (const auto ask = device.table().device_memory_stats)
      device.call("device_memory_stats", ask, &full.device_total, &full.device_free);
    entry.fill(PD_NEED(stats), full, "stats");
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
