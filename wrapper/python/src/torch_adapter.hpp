// This module's side of pdplug.torch: what that package asks to be told, and its device tensors.
#pragma once

#include <dlpack/dlpack.h>
#include <pdplug/tensor.hpp>

#include <optional>
#include <string_view>

#include "interpreter.hpp"

namespace pdplug::python {

// The program has named a device or loaded a plugin, so PyTorch may be due to see more devices.
void note_named_device(pd::Place place);
void note_loaded_plugin(const PD_PluginInfo& plugin);

// Whether PyTorch calls the plugins' devices by this type. None does until pdplug has its slot.
bool is_torch_device_type(std::string_view type);

// The runtime numbers kDLExtDev devices in the order of loading. In Python the number is PyTorch's
// index, which has the devices of the vendor who names the slot first. These two translate, on any
// thread, and leave other kinds of device as they are.
DLDevice as_numbered_in_python(DLDevice in_runtime);
DLDevice as_numbered_in_runtime(DLDevice in_python);

void note_stream_deletion(pd::Place place, PD_Stream stream) noexcept;

// For the description of a PyTorch tensor on a plugin's device. If pdplug allocated its memory, the
// result is on the same storage, so each use of either is ordered. If not, this waits for the
// device instead, as PyTorch's own use of such memory does.
std::optional<pd::Tensor> share_with_torch(const DLTensor& view);

// Whether a DLPack tensor with this deleter is PyTorch's. It is known once pdplug.torch has said.
bool is_torch_deleter(const void* deleter);

// PyTorch's exchange API gives a stream only for the device type that is its accelerator. Once that
// is pdplug, this gives the current stream of another type, such as CUDA.
std::optional<void*> displaced_torch_stream(DLDevice device);

void bind_torch_adapter(nb::module_& module);

}  // namespace pdplug::python
