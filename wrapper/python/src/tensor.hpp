// The Python class Tensor, which is a pd::Tensor that always has storage.
#pragma once

#include <pdplug/tensor.hpp>

#include "interpreter.hpp"

namespace pdplug::python {

// Null if `object` is not a pdplug.Tensor.
const pd::Tensor* own_tensor(nb::handle object);

// Another handle on the same memory.
pd::Tensor shared(pd::TensorRef tensor);

// The same memory as another dtype of the same size.
pd::Tensor reinterpreted(pd::TensorRef tensor, pd::DataType dtype);

// Whether any use of the tensor may have to wait for a device.
bool may_wait(pd::TensorRef tensor);

// Whether work on the tensor is worth letting go of the GIL, which can cost milliseconds to get
// back from a busy thread.
bool may_take_long(pd::TensorRef tensor);
inline constexpr int64_t kMostElementsWithGil = 2048;

void bind_tensor(nb::module_& module);

// Tensor.to and Tensor.contiguous.
void bind_to(nb::class_<pd::Tensor>& tensor_class);

}  // namespace pdplug::python
