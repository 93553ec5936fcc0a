// DLPack's two kinds of capsule.
#pragma once

#include <dlpack/dlpack.h>

namespace pdplug::python {

template <class Managed>
struct CapsuleNames;

template <>
struct CapsuleNames<DLManagedTensor> {
  static constexpr const char* kFresh = "dltensor";
  static constexpr const char* kUsed = "used_dltensor";
};

template <>
struct CapsuleNames<DLManagedTensorVersioned> {
  static constexpr const char* kFresh = "dltensor_versioned";
  static constexpr const char* kUsed = "used_dltensor_versioned";
};

}  // namespace pdplug::python
