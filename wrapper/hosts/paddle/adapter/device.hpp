// The plugin's devices, as Paddle drives them.
#ifndef PDPLUG_HOSTS_PADDLE_ADAPTER_DEVICE_HPP
#define PDPLUG_HOSTS_PADDLE_ADAPTER_DEVICE_HPP

#include <pdplug/catalog.h>

#include <pdplug/detail/paddle_error.hpp>
#include <pdplug/place.hpp>

namespace pd::paddle_adapter {

// What the adapter shares with a plugin that Paddle loads directly.
namespace glue = detail::paddle;

// Fills Paddle's table. Streams are the runtime's. Memory is the driver's, and Paddle caches it.
void give_device(const PD_PluginInfo& plugin, C_DeviceInterface& host);

// After that, the place of one of the devices, and of the first.
Place place_of(int device_id);
Place first_place();

}  // namespace pd::paddle_adapter

#endif
