#include "device/allocate.hpp"

#include "device/memory_pool.hpp"

namespace pdplug {
namespace {

Extent extent_for(const Tensor& tensor) {
  check_dtype(tensor.dtype());
  if (tensor.is(traits::kContiguous)) return {0, tensor.numel() * tensor.element_size()};
  return checked_extent(tensor.dims(), tensor.strides(), tensor.element_size());
}

}  // namespace

void allocate(Tensor& tensor, Device& device, int64_t at_least_bytes) {
  const Extent extent = extent_for(tensor);
  const int64_t bytes = std::max(extent.end - extent.begin, at_least_bytes);
  tensor.set_storage(device.is_host() ? allocate_host_storage(device, bytes)
                                      : device.memory().allocate(bytes, device.streams().current()),
                     -extent.begin);
}

void allocate_pinned(Tensor& tensor, Device& device) {
  const Extent extent = extent_for(tensor);
  tensor.set_storage(
      device.pinned_memory().allocate(extent.end - extent.begin, device.streams().current()),
      -extent.begin);
}

Tensor make_tensor(Device& device, PD_DataType dtype, Dims dims, const int64_t* strides) {
  Tensor tensor;
  tensor.describe(dtype, dims, strides);
  allocate(tensor, device);
  return tensor;
}

void attach_memory(Tensor& tensor, Device& device, void* data, bool read_only,
                   void (*release)(void*), void* owner) {
  const Extent extent = extent_for(tensor);
  const auto address = reinterpret_cast<uintptr_t>(data);
  if (!data && tensor.numel() > 0)
    fail(PD_ERROR_INVALID_ARGUMENT, "the data pointer is null, but the shape is ", tensor.dims());
  if (address + extent.begin > address || address + extent.end < address) {
    fail(PD_ERROR_INVALID_ARGUMENT, "the shape ", tensor.dims(), " with strides ", tensor.strides(),
         " reaches outside the address space");
  }
  auto* storage = new ForeignStorage(device, reinterpret_cast<void*>(address + extent.begin),
                                     extent.end - extent.begin);
  storage->read_only = read_only;
  tensor.set_storage(StorageRef(storage), -extent.begin);
  storage->adopt(release, owner);
}

}  // namespace pdplug
