#include "device/allocate.hpp"

#include "device/memory_pool.hpp"
#include "device/recorder.hpp"

namespace pdplug {
namespace {

Extent extent_for(const Tensor& tensor) {
  check_dtype(tensor.dtype());
  if (PD_LIKELY(tensor.is(traits::kContiguous))) return {0, tensor.numel() * tensor.element_size()};
  return checked_extent(tensor.dims(), tensor.strides(), tensor.element_size());
}

// The lowest address of a tensor whose element (0, ..., 0) is at `data`.
[[gnu::always_inline]] inline char* start_of(void* data, Extent extent, Dims dims,
                                             const int64_t* strides) {
  const auto address = reinterpret_cast<uintptr_t>(data);
  if (!data && extent.end > 0)
    fail(PD_ERROR_INVALID_ARGUMENT, "the data pointer is null, but the shape is ", dims);
  if (address + extent.begin > address || address + extent.end < address) {
    fail(PD_ERROR_INVALID_ARGUMENT, "the shape ", dims,
         strides ? concat(" with strides ", Dims(strides, dims.size())) : "",
         " reaches outside the address space");
  }
  return reinterpret_cast<char*>(address + extent.begin);
}

// The record of a device storage's uses is kept. That orders nothing if they were all on the stream
// that will use the new memory.
bool can_reuse(Storage& storage, Device& device) {
  if (&storage.place != &device) return false;
  const TrackedStorage* memory = tracked(storage);
  return !memory || memory->is_used_only_on(device.streams().current());
}

[[gnu::cold, gnu::noinline]] StorageRef allocate_beside_recorders(Device& device, int64_t bytes) {
  const std::shared_ptr<Recorder> recorder = recorder_for(device);
  return recorder ? recorder->allocate(bytes) : allocate_unrecorded(device, bytes);
}

StorageRef new_storage(Device& device, int64_t bytes) {
  return recorders_exist() ? allocate_beside_recorders(device, bytes)
                           : allocate_unrecorded(device, bytes);
}

}  // namespace

StorageRef allocate_unrecorded(Device& device, int64_t bytes) {
  return device.is_host() ? allocate_host_storage(device, bytes)
                          : device.memory().allocate(bytes, device.streams().current());
}

void allocate(Tensor& tensor, Device& device, int64_t at_least_bytes) {
  const Extent extent = extent_for(tensor);
  const int64_t bytes = std::max(extent.end - extent.begin, at_least_bytes);
  tensor.set_storage(new_storage(device, bytes), -extent.begin);
}

void allocate_pinned(Tensor& tensor, Device& device) {
  const Extent extent = extent_for(tensor);
  tensor.set_storage(
      device.pinned_memory().allocate(extent.end - extent.begin, device.streams().current()),
      -extent.begin);
}

Tensor make_tensor(Device& device, PD_DataType dtype, Dims dims, const int64_t* strides) {
  Tensor tensor(dtype, dims, strides);
  const Extent extent = extent_for(tensor);
  tensor.attach(new_storage(device, extent.end - extent.begin), -extent.begin);
  return tensor;
}

[[gnu::flatten]] std::unique_ptr<Tensor> tensor_on_memory(Device& device, PD_DataType dtype,
                                                          Dims dims, const int64_t* strides,
                                                          void* data, bool read_only,
                                                          void (*release)(void*), void* owner) {
  auto tensor = std::make_unique<Tensor>(dtype, dims, strides);
  const Extent extent = extent_for(*tensor);
  char* const start = start_of(data, extent, dims, strides);
  auto* storage = new ForeignStorage(device, start, extent.end - extent.begin);
  storage->read_only = read_only;
  storage->reusable = !release;
  tensor->attach(StorageRef(storage), -extent.begin);
  storage->adopt(release, owner);
  return tensor;
}

[[gnu::flatten]] void set_memory(Tensor& tensor, Device& device, PD_DataType dtype, Dims dims,
                                 const int64_t* strides, void* data, bool read_only) {
  Storage* storage = tensor.reusable_storage();
  if (!storage || !can_reuse(*storage, device) || dims.size() > Tensor::kInlineRank) {
    return tensor.replace(
        *tensor_on_memory(device, dtype, dims, strides, data, read_only, nullptr, nullptr));
  }
  check_dtype(dtype);
  const int64_t size = dtype_size(dtype);
  const int64_t numel = checked_numel(dims, size);
  const Extent extent = !strides || is_row_major(dims, {strides, dims.size()})
                            ? Extent{0, numel * size}
                            : checked_extent(dims, {strides, dims.size()}, size);
  storage->data = start_of(data, extent, dims, strides);
  storage->bytes = extent.end - extent.begin;
  storage->read_only = read_only;
  tensor.reset(dtype, dims, strides, numel, -extent.begin);
}

}  // namespace pdplug
