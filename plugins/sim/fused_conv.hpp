// sim's own fused op: a convolution with the bias, the residual and the ReLU that follow it.
#pragma once

#include <pdplug/plugin.hpp>

namespace sim {

// Defines the op, with its kernel and the patterns by which programs reach it.
void register_fused_conv(pd::Plugin& plugin);

}  // namespace sim
