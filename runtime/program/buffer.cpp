#include "program/buffer.hpp"

#include "copy/copy.hpp"
#include "device/recorder.hpp"
#include "program/fusion/numbers.hpp"

namespace pdplug {

StorageRef Buffer::make(Place& place, int64_t bytes, Role role, const void* like) {
  // Far above any address that a process or a device has.
  constexpr uint64_t kFirst = uint64_t{1} << 60U;
  static std::atomic<uint64_t> used{0};
  const uint64_t start = used.fetch_add((bytes / kAlignment + 2) * kAlignment) % kFirst;
  const uintptr_t made_up = kFirst + start + reinterpret_cast<uintptr_t>(like) % kAlignment;
  return StorageRef(new Buffer(place, reinterpret_cast<void*>(made_up), bytes, role));
}

Extent span_in_storage(const Tensor& tensor) {
  const Extent extent = checked_extent(tensor.dims(), tensor.strides(), tensor.element_size());
  return {tensor.offset() + extent.begin, tensor.offset() + extent.end};
}

bool covers_storage(const Tensor& tensor) {
  return tensor.numel() * tensor.element_size() == tensor.storage()->bytes &&
         is_packed(tensor.dims(), tensor.strides());
}

bool is_same_view(const Tensor& a, const Tensor& b) {
  return a.storage() == b.storage() && a.dtype() == b.dtype() && a.layout() == b.layout() &&
         a.same_elements(b);
}

Tensor new_temporary(Device& device, PD_DataType dtype, Dims dims) {
  const int64_t numel = checked_numel(dims, dtype_size(dtype));
  const int64_t bytes = numel * dtype_size(dtype);
  return {dtype, dims, nullptr, numel, Buffer::make(device, bytes, Buffer::Role::kTemporary), 0};
}

Tensor new_constant(Device& device, const Tensor& source) {
  check_has_values(source);
  const RecorderScope runs(device, nullptr);
  Tensor constant = to(
      source, {&device, PD_DTYPE_UNDEFINED, PD_FORMAT_PRESERVE, PD_TO_COPY | PD_TO_NON_BLOCKING});
  const StorageRef real = constant.storage_ref();
  constant.set_storage(Buffer::make(device, real.get()->bytes, Buffer::Role::kConstant),
                       constant.offset());
  buffer_of(constant).address = real.get()->data;
  buffer_of(constant).memory = {real};
  if (source.numel() == 1 && is_float(source.dtype())) {
    const Tensor wide = to(source, {nullptr, PD_DTYPE_FLOAT64, PD_FORMAT_PRESERVE, PD_TO_COPY});
    buffer_of(constant).number = *reinterpret_cast<const double*>(wide.data());
  }
  return constant;
}

}  // namespace pdplug
