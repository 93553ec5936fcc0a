/* The whole C API, for plugins and for hosts. The rules common to all of it are in base.h. */
#ifndef PDPLUG_PDPLUG_H
#define PDPLUG_PDPLUG_H

#include <pdplug/api.h>
#include <pdplug/plugin.h>

#endif
