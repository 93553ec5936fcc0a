/* The caching allocator that stands between tensors and a device's memory. */
#ifndef PDPLUG_MEMORY_H
#define PDPLUG_MEMORY_H

#include <pdplug/place.h>

PD_DETAIL_BEGIN_C

/* Sizes are bytes, after rounding up to the allocator's size classes. */
typedef struct PD_MemoryStats {
  size_t size;
  uint64_t allocated; /* held by tensors */
  uint64_t peak_allocated;
  uint64_t reserved; /* taken from the device: `allocated` and the cache */
  uint64_t peak_reserved;
  uint64_t cache_hits;
  uint64_t cache_misses;
  uint64_t retries;      /* times that the cache was emptied because the device had no room */
  uint64_t device_total; /* the driver's own figures; 0 if it gives none */
  uint64_t device_free;
} PD_MemoryStats;

/* The caller sets `stats->size`. The host's memory is not cached, so its figures are 0. Since 1.0.
 */
void PD_PlaceGetMemoryStats(PD_Place* place, PD_MemoryStats* stats, PD_Status* status);

/* Lowers both peaks to the present figures. Since 1.0. */
void PD_PlaceResetMemoryPeaks(PD_Place* place, PD_Status* status);

/* Waits for the device, then gives back its cached blocks, pinned ones too. Since 1.0. */
void PD_PlaceEmptyCache(PD_Place* place, PD_Status* status);

PD_DETAIL_END_C
#endif
