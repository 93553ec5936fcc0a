// Moving bytes between any two places, in order with the work on either side.
#pragma once

#include "core/tensor.hpp"
#include "device/device.hpp"

namespace pdplug {

// The size limit of a staging buffer.
constexpr size_t kStagingBytes = size_t{16} << 20;

// Copies the whole extent of `src` over that of `dst`. The two have equal dims, strides and element
// sizes, and do not overlap.
void transfer(const Tensor& dst, const Tensor& src, Blocking blocking);

}  // namespace pdplug
