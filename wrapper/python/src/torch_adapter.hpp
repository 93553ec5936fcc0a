// This module's side of pdplug.torch: what that package asks to be told, and its device tensors.
#pragma once

#include <dlpack/dlpack.h>
#include <pdplug/tensor.hpp>

#include <optional>

#include "interpreter.hpp"

namespace pdplug::python {

// The program has named a device or loaded a plugin, so PyTorch may be due to see more devices.
void note_named_device(pd::Place place);
void note_loaded_plugin(const PD_PluginInfo& plugin);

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
