// The ops whose kernels compile for host and device, and so can be tested without a GPU.
#pragma once

#include <pdplug/plugin.hpp>

namespace pd::cuda {

void register_map_ops(Plugin& plugin);
void register_grid_ops(Plugin& plugin);
void register_index_ops(Plugin& plugin);

}  // namespace pd::cuda
