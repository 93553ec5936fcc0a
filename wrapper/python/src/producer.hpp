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

  // Whether borrow() will do. Only take() can say that a tensor is read-only, which a PyTorch
  // tensor never is.
  bool can_lend(bool to_write) const {
    return api && api->dltensor_from_py_object_no_sync &&
           (!to_write || library == Library::kPyTorch);
  }

  // These need `api`, and wait for nothing. Only describe() skips check_plain().
  DLTensor describe(nb::handle tensor) const;
  DLTensor borrow(nb::handle tensor) const;
  ManagedPtr take(nb::handle tensor) const;
  PD_Stream work_stream(DLDevice device, pd::Place place) const;

  const DLPackExchangeAPI* api = nullptr;
  Library library = Library::kOther;
  bool is_readable_array = false;  // see numpy_array.hpp
};

// Raises BufferError if no plugin has the device.
pd::Place place_of(DLDevice device);

}  // namespace pdplug::python
