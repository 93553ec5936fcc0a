// Asking PyTorch about a tensor: its memory, its lazy signs, and whether autograd follows it.
#pragma once

#include <dlpack/dlpack.h>

#include "interpreter.hpp"

namespace pdplug::python {

// `tensor_class` is torch.Tensor. This comes before any check.
void learn_torch_methods(nb::handle tensor_class);

// Looks for the C++ functions behind those methods and behind `api`. Called directly, they do not
// let go of the GIL or count a reference, which is most of the cost. False if this PyTorch lacks
// them, or lays `tensor` out in another way.
bool learn_torch_functions(nb::handle tensor, const DLPackExchangeAPI& api);

// Only with those functions. False if PyTorch refuses: its exchange API will say why.
bool describe_torch(nb::handle tensor, DLTensor& view) noexcept;

// See Producer::note_write.
void bump_torch_version(nb::handle tensor, bool by_functions);

// See Producer::check_plain. `by_functions` only if those have been found.
void check_plain_torch(nb::handle tensor, uint8_t dtype_code, bool by_functions);

}  // namespace pdplug::python
