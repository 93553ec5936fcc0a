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

// Another library's tensor, as PD_NewTensorFromMemory takes it.
struct Memory {
  PD_DataType dtype;
  uint32_t flags;
  int64_t rank;
  const int64_t* dims;
  const int64_t* strides;
  void* data;
};

// Raises BufferError for a dtype that pdplug lacks.
Memory memory_of(const DLTensor& view, bool read_only);

struct Producer {
  enum class Library : uint8_t { kOther, kNumPy, kPyTorch };

  // Remembered per type, so that a call looks up no attribute.
  static Producer of(nb::handle tensor);

  // Refuses a PyTorch tensor that means more than its memory says: one with a lazy sign, or one
  // that autograd follows. The dtype's code tells which of these are possible.
  void check_plain(nb::handle tensor, uint8_t dtype_code = kDLComplex) const;

  // Before a write. Autograd then refuses to use a value that it had saved for a backward pass.
  void note_write(nb::handle tensor) const;

  // Whether the tensor is on a plugin's device in PyTorch.
  bool is_adapted(DLDevice device) const {
    return library == Library::kPyTorch && device.device_type == kDLExtDev;
  }

  // These three need `api`, and wait for nothing.
  DLTensor borrow(nb::handle tensor) const;
  ManagedPtr take(nb::handle tensor) const;
  PD_Stream work_stream(DLDevice device, pd::Place place) const;

  bool is_readable_array() const { return library == Library::kNumPy && has_known_layout; }

  const DLPackExchangeAPI* api = nullptr;
  Library library = Library::kOther;
  bool has_known_layout = false;  // its objects can be read with no call to Python
};

// Raises BufferError if no plugin has the device.
pd::Place place_of(DLDevice device);

}  // namespace pdplug::python
