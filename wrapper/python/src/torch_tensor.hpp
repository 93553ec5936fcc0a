// What DLPack does not say of a PyTorch tensor: its lazy signs, and whether autograd follows it.
#pragma once

#include <dlpack/dlpack.h>

#include "interpreter.hpp"

namespace pdplug::python {

// `tensor_class` is torch.Tensor. This comes before the others.
void learn_torch_methods(nb::handle tensor_class);

// See Producer::note_write.
void bump_torch_version(nb::handle tensor);

// See Producer::check_plain.
void check_plain_torch(nb::handle tensor, uint8_t dtype_code);

}  // namespace pdplug::python
