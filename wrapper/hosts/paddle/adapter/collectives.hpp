// The device's collectives, as Paddle's xccl slots.
#ifndef PDPLUG_HOSTS_PADDLE_ADAPTER_COLLECTIVES_HPP
#define PDPLUG_HOSTS_PADDLE_ADAPTER_COLLECTIVES_HPP

#include "adapter/arguments.hpp"

namespace pd::paddle_adapter {

// Fills those slots of `table`, unless the plugin was written for Paddle and has filled any itself.
// On a device without collectives, they say so.
void give_collectives(C_DeviceInterface& table);

// Call this after a kernel has been queued. `all_gather` splits a temporary into its list with a
// kernel on the process group's stream, and frees it at once. So for a kernel on such a stream,
// this tells Paddle's allocator not to reuse the inputs' memory until the stream has got this far.
void keep_inputs_for_process_group(const Arguments& arguments);

}  // namespace pd::paddle_adapter

#endif
