// Taking shared ownership of another library's tensor.
#pragma once

#include <pdplug/tensor.hpp>

#include "producer.hpp"

namespace pdplug::python {

// Whether the producer may hand over a copy. It may not for a tensor that is to be written.
enum class Copy : uint8_t { kAllowed, kNever };

// `object` is a tensor of any library, or a capsule. This thread's current stream is ordered after
// the producer's work.
pd::Tensor import_tensor(nb::handle object, Copy copy);

// Orders no streams.
pd::Tensor import_managed(ManagedPtr managed, Copy copy);

bool has_dlpack(nb::handle object);

inline bool is_tensor_or_capsule(nb::handle object) {
  return has_dlpack(object) || PyCapsule_CheckExact(object.ptr());
}

void refuse_if_copied(const DLManagedTensorVersioned& managed);

// For `copy=False`.
[[noreturn]] void refuse_to_copy(pd::Place from, pd::Place to);

// Where a DLPack tensor or capsule is. A capsule stays unused.
pd::Place place_of_tensor(nb::handle object);

// Reads DLPack's (type, id) pair.
DLDevice to_dlpack_device(nb::handle pair);

void bind_import(nb::module_& module);

}  // namespace pdplug::python
