// Tensors to and from DLPack.
#pragma once

#include <dlpack/dlpack.h>

#include "core/tensor.hpp"
#include "device/device.hpp"

static_assert(DLPACK_MAJOR_VERSION == 1 && DLPACK_MINOR_VERSION >= 3,
              "dlpack 1.3 or later is needed");

namespace pdplug {

DLDataType to_dlpack(PD_DataType dtype);
PD_DataType from_dlpack(DLDataType dtype);

DLDevice to_dlpack(const Device& device);

// Null if no loaded plugin has that device.
Device* find_dlpack_device(int32_t type, int32_t id);

void fill_dltensor(const Tensor& tensor, DLTensor& out);

// `Managed` is DLManagedTensor or DLManagedTensorVersioned.
template <class Managed>
Managed* export_dlpack(const Tensor& tensor);

// Takes over `source` only if it succeeds. `resolve` finds the device, or fails.
template <class Managed>
std::unique_ptr<Tensor> import_dlpack(Managed& source,
                                      Device& (*resolve)(int32_t type, int32_t id));

}  // namespace pdplug
