// Copying values between any two tensors, with the best means that their devices have.
#pragma once

#include <pdplug/tensor_copy.h>

#include "copy/transfer.hpp"
#include "device/device.hpp"

namespace pdplug {

// The tensors must have equal dims. Their places, dtypes and strides may differ, and they may
// overlap.
void copy(const Tensor& dst, const Tensor& src, Blocking blocking);

struct ToOptions {
  Device* device = nullptr;
  PD_DataType dtype = PD_DTYPE_UNDEFINED;
  PD_MemoryFormat format = PD_FORMAT_PRESERVE;
  uint32_t flags = 0;
};

Tensor to(const Tensor& tensor, const ToOptions& options);

}  // namespace pdplug
