// What limits a device when Paddle has other custom devices too.
#ifndef PDPLUG_HOSTS_PADDLE_ADAPTER_DEVICE_TYPES_HPP
#define PDPLUG_HOSTS_PADDLE_ADAPTER_DEVICE_TYPES_HPP

namespace pd::paddle_adapter {

// Fails if Paddle has a device of this type already, and warns if it has one of another type.
void check_against_other_devices(const char* device_type);

}  // namespace pd::paddle_adapter

#endif
