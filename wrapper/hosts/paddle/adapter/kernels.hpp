// The kernels that Paddle gets for a device: one for each op and dtype that anything can run.
#ifndef PDPLUG_HOSTS_PADDLE_ADAPTER_KERNELS_HPP
#define PDPLUG_HOSTS_PADDLE_ADAPTER_KERNELS_HPP

#include <pdplug/catalog.h>

namespace pd::paddle_adapter {

// Follows give_device. `composites` has the ops under Paddle's names, which are written for its
// newest release. An earlier one gets only those whose parameters can be checked.
void give_kernels(const PD_PluginInfo& plugin, const PD_PluginInfo& composites,
                  bool is_newest_release);

}  // namespace pd::paddle_adapter

#endif
