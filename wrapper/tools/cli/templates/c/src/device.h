#ifndef DEVICE_H
#define DEVICE_H

#include <pdplug/pdplug.h>

/* Fills in the device's callbacks. Only from the plugin's init function. */
void register_device(CustomRuntimeParams* params);

#endif
