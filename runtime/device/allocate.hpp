// Giving tensors storage.
#pragma once

#include "core/tensor.hpp"
#include "device/device.hpp"

namespace pdplug {

// Gives a described tensor new storage, for use on the device's current stream.
void allocate(Tensor& tensor, Device& device, int64_t at_least_bytes = 0);

// New memory for the device's current stream, of which no recorder is told.
StorageRef allocate_unrecorded(Device& device, int64_t bytes);

inline bool can_pin(const Device& device) { return device.table().host_memory_allocate != nullptr; }

// As allocate, but in host memory that `device` can copy to and from in the background.
void allocate_pinned(Tensor& tensor, Device& device);

// Null `strides` means row-major.
Tensor make_tensor(Device& device, PD_DataType dtype, Dims dims, const int64_t* strides = nullptr);

// A tensor on someone else's memory; `data` is its element (0, ..., 0). `release` is
// taken over only if this succeeds.
[[gnu::noinline]] std::unique_ptr<Tensor> tensor_on_memory(Device& device, PD_DataType dtype,
                                                           Dims dims, const int64_t* strides,
                                                           void* data, bool read_only,
                                                           void (*release)(void*), void* owner);

// Makes an existing tensor refer to someone else's memory, with no `release`. On failure it is
// unchanged.
void set_memory(Tensor& tensor, Device& device, PD_DataType dtype, Dims dims,
                const int64_t* strides, void* data, bool read_only);

}  // namespace pdplug
