/* The kernels that a device lacked, so that the CPU or a composite ran instead, and the cost. */
#ifndef PDPLUG_FALLBACK_H
#define PDPLUG_FALLBACK_H

#include <pdplug/data_type.h>
#include <pdplug/place.h>

PD_DETAIL_BEGIN_C

typedef struct PD_MissedKernel {
  size_t size;
  const char* op;
  const char* device_type;
  PD_DataType dtype; /* PD_DTYPE_UNDEFINED if no dtype chose the kernel */
  uint64_t calls;
  double seconds; /* in the CPU's kernel, and in the copies there and back */
} PD_MissedKernel;

/* Calls `visit` on this thread for each kernel that the process has missed, costliest first.
 * `missed` and its strings are valid until `visit` returns. Since 1.0. */
void PD_VisitMissedKernels(void (*visit)(const PD_MissedKernel* missed, void* user), void* user,
                           PD_Status* status);

typedef struct PD_CompositeUse {
  size_t size;
  const char* op;
  const char* device_type;
  PD_DataType dtype;
  uint64_t calls;    /* by the program, not by other composites */
  uint64_t launches; /* of the device's kernels, in all of those calls */
} PD_CompositeUse;

/* Calls `visit` on this thread for each composite that the process has run on a device other than
 * the host. The first is the one whose kernel would save the most launches. `use` and its strings
 * are valid until `visit` returns. Since 1.1. */
void PD_VisitCompositeUses(void (*visit)(const PD_CompositeUse* use, void* user), void* user,
                           PD_Status* status);

/* Forgets both lists, as after a warm-up. Since 1.0. */
void PD_ClearMissedKernels(PD_Status* status);

/* For a framework that runs an op of its own on the CPU in place of `place`. PD_BeginFallback comes
 * first, and applies PDPLUG_FALLBACK: it may warn, or fail. PD_EndFallback comes as the work
 * ends, and counts one call in the report and the trace. `op` is any text. Since 1.0. */
void PD_BeginFallback(const char* op, PD_Place* place, PD_DataType dtype, PD_Status* status);
void PD_EndFallback(const char* op, PD_Place* place, PD_DataType dtype, double seconds,
                    PD_Status* status);

PD_DETAIL_END_C
#endif
