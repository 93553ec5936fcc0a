/* Every function of the C API. Include <pdplug/pdplug.h>, which adds the plugin entry point. */
#ifndef PDPLUG_API_H
#define PDPLUG_API_H

#include <pdplug/call.h>
#include <pdplug/catalog.h>
#include <pdplug/communicator.h>
#include <pdplug/dlpack.h>
#include <pdplug/eager_args.h>
#include <pdplug/fallback.h>
#include <pdplug/memory.h>
#include <pdplug/program.h>
#include <pdplug/properties.h>
#include <pdplug/registry.h>
#include <pdplug/stream.h>
#include <pdplug/tensor_copy.h>
#include <pdplug/tensor_factory.h>
#include <pdplug/timestamp.h>

#endif
