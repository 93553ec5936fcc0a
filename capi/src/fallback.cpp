// The report of missed kernels, and the fallbacks that a framework adds to it.
#include "guard.hpp"

#include "dispatch/fallback.hpp"
#include "trace/missed_kernels.hpp"

using namespace pdplug;

void PD_VisitMissedKernels(void (*visit)(const PD_MissedKernel* missed, void* user), void* user,
                           PD_Status* status) {
  PD_GUARD(status) {
    PD_NEED(visit);
    for (const MissedKernel& kernel : missed_kernels()) {
      const PD_MissedKernel missed{sizeof missed, kernel.op.c_str(), kernel.device_type.c_str(),
                                   kernel.dtype,  kernel.calls,      kernel.seconds};
      visit(&missed, user);
    }
  };
}

void PD_VisitCompositeUses(void (*visit)(const PD_CompositeUse* use, void* user), void* user,
                           PD_Status* status) {
  PD_GUARD(status) {
    PD_NEED(visit);
    for (const CompositeUse& counted : composite_uses()) {
      const PD_CompositeUse use{
          sizeof use,    counted.op->name.c_str(), counted.device_type->name.c_str(), counted.dtype,
          counted.calls, counted.launches};
      visit(&use, user);
    }
  };
}

void PD_ClearMissedKernels(PD_Status* status) {
  PD_GUARD(status) { clear_missed_kernels(); };
}

void PD_BeginFallback(const char* op, PD_Place* place, PD_DataType dtype, PD_Status* status) {
  PD_GUARD(status) {
    check_dtype_or_undefined(dtype);
    const std::string_view name = PD_TEXT(op);
    Device& device = device_of(PD_NEED(place));
    if (recorders_exist())
      refuse_if_recorded(device, concat("running ", quote(name), " on the CPU"));
    permit_fallback(name, device, dtype);
  };
}

void PD_EndFallback(const char* op, PD_Place* place, PD_DataType dtype, double seconds,
                    PD_Status* status) {
  PD_GUARD(status) {
    check_dtype_or_undefined(dtype);
    if (!(seconds >= 0 && seconds < 1e9))
      fail(PD_ERROR_INVALID_ARGUMENT, "a fallback cannot have taken ", seconds, " seconds");
    count_fallback(PD_TEXT(op), device_of(PD_NEED(place)), dtype, seconds);
  };
}
