// Giving our tensors to other libraries.
#pragma once

#include <pdplug/tensor.hpp>

#include "tensor.hpp"

namespace pdplug::python {

// __dlpack__ and __dlpack_device__.
void bind_export(nb::class_<TensorObject>& tensor_class);

// __dlpack_c_exchange_api__.
void bind_exchange_api(nb::class_<TensorObject>& tensor_class);

}  // namespace pdplug::python
