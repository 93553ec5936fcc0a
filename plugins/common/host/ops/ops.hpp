// The kernels that the cpu and sim plugins share. Each family has a file, and launch.hpp says how
// they are written.
#ifndef PDPLUG_PLUGINS_COMMON_HOST_OPS_OPS_HPP
#define PDPLUG_PLUGINS_COMMON_HOST_OPS_OPS_HPP

#include <pdplug/plugin.hpp>

namespace pd::plugins::host {

inline void register_ops([[maybe_unused]] Plugin& plugin) {}

}  // namespace pd::plugins::host

#endif
