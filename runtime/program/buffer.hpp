// Buffers: a program's names for blocks of memory.
#pragma once

#include "core/tensor.hpp"
#include "device/device.hpp"

namespace pdplug {

// The storage of every tensor in a program. Until it is placed, its address is a made-up one that
// no other buffer shares, so tensors can be viewed, compared and planned with as real ones are.
class Buffer final : public Storage {
 public:
  enum class Role : uint8_t {
    kTemporary,  // nothing outside the program can see it
    kConstant,   // the program's own, and written once, before the first replay
    kKept,       // the caller's, and the same memory at each replay
    kInput,
    kOutput,
  };
  static constexpr int64_t kAlignment = 256;

  // The made-up address is aligned as `like` is.
  static StorageRef make(Place& place, int64_t bytes, Role role, const void* like = nullptr);

  bool is_temporary() const { return role == Role::kTemporary; }

  Role role;
  // For a constant or a kept buffer: where it really is, and the storages that hold that memory.
  char* address = nullptr;
  std::vector<StorageRef> memory;
  // For a constant that is one float: its value, which patterns can match.
  std::optional<double> number;

 private:
  Buffer(Place& place, void* data, int64_t bytes, Role role)
      : Storage(place, data, bytes), role(role) {}
};

inline Buffer& buffer_of(const Tensor& tensor) { return static_cast<Buffer&>(*tensor.storage()); }

// The bytes that a tensor spans, counted from the start of its storage.
Extent span_in_storage(const Tensor& tensor);

// Whether the tensor's elements are all the bytes of its storage.
bool covers_storage(const Tensor& tensor);

// Whether the two are one view of one storage, in one dtype.
bool is_same_view(const Tensor& a, const Tensor& b);

// A row-major tensor on a new temporary buffer.
Tensor new_temporary(Device& device, PD_DataType dtype, Dims dims);

// A tensor on a new constant buffer of `device`, which is given the present values of `source`.
Tensor new_constant(Device& device, const Tensor& source);

}  // namespace pdplug
