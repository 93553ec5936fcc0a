// What is known about another library's tensor type.
#pragma once

#include <dlpack/dlpack.h>
#include <pdplug/place.hpp>

#include <memory>

#include "interpreter.hpp"

namespace pdplug::python {

inline constexpr const char* kExchangeApiAttribute = "__dlpack_c_exchange_api__";
inline constexpr const char* kExchangeApiCapsule = "dlpack_exchange_api";

struct ReleaseManaged {
  void operator()(DLManagedTensorVersioned* managed) const noexcept;
};
using ManagedPtr = std::unique_ptr<DLManagedTensorVersioned, ReleaseManaged>;

struct Producer {
  enum class Library : uint8_t { kOther, kNumPy, kPyTorch };

  // Remembered per type, so that a call looks up no attribute.
  static Producer of(nb::handle tensor);

  // Refuses a PyTorch tensor that means more than its memory says: one with a lazy sign, or one
  // that autograd follows. The dtype's code tells which of these are possible.
  void check_plain(nb::handle tensor, uint8_t dtype_code = kDLComplex) const;

  // These three need `api`, and wait for nothing.
  DLTensor borrow(nb::handle tensor) const;
  ManagedPtr take(nb::handle tensor) const;
  PD_Stream work_stream(DLDevice device, pd::Place place) const;

  const DLPackExchangeAPI* api = nullptr;
  Library library = Library::kOther;
};

// Raises BufferError if no plugin has the device.
pd::Place place_of(DLDevice device);

}  // namespace pdplug::python
