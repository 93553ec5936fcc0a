/* What a device's hardware is and has. */
#ifndef PDPLUG_PROPERTIES_H
#define PDPLUG_PROPERTIES_H

#include <pdplug/device_interface.h>
#include <pdplug/place.h>

PD_DETAIL_BEGIN_C

/* The caller sets `properties->size`. What the plugin does not say is 0. If it has no callback for
 * this, the device is started, to ask about its memory. Since 1.1. */
void PD_PlaceGetProperties(PD_Place* place, PD_DeviceProperties* properties, PD_Status* status);

/* Whether the device computes in `dtype`. If its plugin does not say, that is whether it has a
 * kernel for `add`, `multiply` or `matmul` in that dtype. Any dtype can be stored and copied.
 * Since 1.1. */
bool PD_PlaceHasDataType(PD_Place* place, PD_DataType dtype, PD_Status* status);

/* Whether the device's plugin has timers, and whether it has collectives. Since 1.1. */
bool PD_PlaceHasTimers(PD_Place* place, PD_Status* status);
bool PD_PlaceHasCollectives(PD_Place* place, PD_Status* status);

PD_DETAIL_END_C
#endif
