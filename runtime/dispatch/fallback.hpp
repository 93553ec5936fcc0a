// Running on the CPU what a device has no kernel for, as PDPLUG_FALLBACK allows.
#pragma once

#include "dispatch/registry.hpp"

namespace pdplug {

// The host's kernel, to stand in for the one that `device` lacks. Warns once per op, or fails.
const Kernel& fallback_kernel(const Op& op, const Device& device, PD_DataType dtype,
                              PD_DataLayout layout);

}  // namespace pdplug
