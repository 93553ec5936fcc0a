// What conv.cpp offers to the ops that are built on a convolution.
#ifndef PDPLUG_PLUGINS_CPU_OPS_CONV_HPP
#define PDPLUG_PLUGINS_CPU_OPS_CONV_HPP

#include "cpu/gemm_loops.hpp"
#include "cpu/window.hpp"

namespace pd::plugins::host {

// The tensors have their channels first, and none is empty. The residual of `finish` has a row
// for each channel of each image.
void convolve_floats(const Convolution& shape, float* input, float* filter, float* output,
                     const Finish& finish);

}  // namespace pd::plugins::host

#endif
