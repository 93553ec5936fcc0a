/* Places: the host, and each device of each plugin. */
#ifndef PDPLUG_PLACE_H
#define PDPLUG_PLACE_H

#include <pdplug/error.h>

PD_DETAIL_BEGIN_C

/* Never freed. In pdplug there is one handle per device, so handles compare with ==. NULL stands
 * for the host only where a declaration says so; elsewhere it is refused. */
typedef struct PD_Place PD_Place;

bool PD_PlaceIsHost(PD_Place* place);
int8_t PD_PlaceGetDeviceId(PD_Place* place);

/* The place written "cpu", "sim:1" or "sim" (its first device). A device type that is not loaded
 * yet is first looked for as a plugin of that name, as by PD_LoadPlugin. Since 1.0. */
PD_Place* PD_GetPlace(const char* name, PD_Status* status);

/* The places loaded so far, the host first; NULL past the last. Since 1.0. */
PD_Place* PD_GetPlaceAt(size_t index);

/* "cpu" or "sim:1". The text lasts as long as the process. Since 1.0. */
const char* PD_PlaceGetName(PD_Place* place);

/* The plugin's own words for the hardware, or "". Lasts as long as the process. Since 1.0. */
const char* PD_PlaceGetDescription(PD_Place* place, PD_Status* status);

PD_DETAIL_END_C
#endif
