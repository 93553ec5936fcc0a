// Making, copying and deleting tensors.
#include "guard.hpp"

#include "copy/copy.hpp"
#include "device/allocate.hpp"
#include "device/memory_pool.hpp"
#include "loader/loader.hpp"

using namespace pdplug;

PD_Tensor* PD_NewTensor() {
  PD_GUARD(nullptr) { return new Tensor(); };
}

PD_MetaTensor* PD_NewMetaTensor() {
  PD_GUARD(nullptr) { return as_meta(new Tensor(Tensor::Kind::kMeta)); };
}

[[gnu::flatten]] void PD_DeleteTensor(PD_Tensor* tensor) { Tensor::destroy(tensor); }
void PD_DeleteMetaTensor(PD_MetaTensor* tensor) { delete from_meta(tensor); }

[[gnu::flatten]] PD_Tensor* PD_NewTensorOn(PD_Place* place, PD_DataType dtype, int64_t rank,
                                           const int64_t* dims, const int64_t* strides,
                                           PD_Status* status) {
  PD_GUARD(status) {
    return new Tensor(make_tensor(device_or_host(place), dtype, checked_dims(rank, dims), strides));
  };
}

PD_Tensor* PD_NewTensorPinned(PD_Place* place, PD_DataType dtype, int64_t rank, const int64_t* dims,
                              const int64_t* strides, PD_Status* status) {
  PD_GUARD(status) {
    Device& device = device_of(PD_NEED(place));
    if (!can_pin(device)) fail(PD_ERROR_UNSUPPORTED, device.name, " cannot pin host memory");
    auto tensor = std::make_unique<Tensor>(dtype, checked_dims(rank, dims), strides);
    allocate_pinned(*tensor, device);
    return tensor.release();
  };
}

PD_Tensor* PD_NewTensorFromMemory(PD_Place* place, PD_DataType dtype, int64_t rank,
                                  const int64_t* dims, const int64_t* strides, void* data,
                                  uint32_t flags, void (*release)(void*), void* owner,
                                  PD_Status* status) {
  PD_GUARD(status) {
    check_flags(flags, PD_TENSOR_READ_ONLY);
    return tensor_on_memory(device_or_host(place), dtype, checked_dims(rank, dims), strides, data,
                            flags != 0, release, owner)
        .release();
  };
}

namespace {

[[gnu::noinline]] void set_any_memory(PD_Tensor* tensor, PD_Place* place, PD_DataType dtype,
                                      int64_t rank, const int64_t* dims, const int64_t* strides,
                                      void* data, uint32_t flags, PD_Status* status) {
  Guard{status} << [&] {
    const Entry entry{"PD_TensorSetMemory"};
    check_flags(flags, PD_TENSOR_READ_ONLY);
    set_memory(PD_NEED(tensor), device_or_host(place), dtype, checked_dims(rank, dims), strides,
               data, flags != 0);
  };
}

}  // namespace

void PD_TensorSetMemory(PD_Tensor* tensor, PD_Place* place, PD_DataType dtype, int64_t rank,
                        const int64_t* dims, const int64_t* strides, void* data, uint32_t flags,
                        PD_Status* status) {
  if (!tensor || (place && !place->is_host()) || !dims ||
      !tensor->try_move(dtype, {dims, static_cast<size_t>(rank)}, strides, data, flags))
    return set_any_memory(tensor, place, dtype, rank, dims, strides, data, flags, status);
  if (status) *status = C_SUCCESS;
}

PD_Tensor* PD_NewTensorOnStorageAt(PD_Place* place, const void* address, PD_Status* status) {
  PD_GUARD(status)->PD_Tensor* {
    if (!place || place->is_host()) return nullptr;
    StorageRef storage = started(*place).memory().find(address);
    if (!storage.get()) return nullptr;
    const int64_t bytes = storage.get()->bytes;
    return new Tensor(PD_DTYPE_UINT8, {&bytes, 1}, nullptr, bytes, std::move(storage), 0);
  };
}

PD_Tensor* PD_NewTensorAsStrided(const PD_Tensor* base, int64_t rank, const int64_t* dims,
                                 const int64_t* strides, int64_t offset, PD_Status* status) {
  PD_GUARD(status) {
    return new Tensor(PD_NEED(base).with_geometry(checked_dims(rank, dims), strides, offset));
  };
}

PD_Tensor* PD_NewTensorList(PD_Tensor* const* tensors, size_t count, PD_Status* status) {
  PD_GUARD(status) {
    const Tensors items = PD_ARRAY(tensors, count);
    for (const Tensor* item : items) {
      if (entry.need(item, "an item of tensors").is_list())
        fail(PD_ERROR_WRONG_TYPE, "a list of tensors cannot hold a list");
    }
    auto list = std::make_unique<Tensor>();
    list->make_list(items);
    return list.release();
  };
}

PD_Tensor* PD_NewTensorTo(const PD_Tensor* tensor, PD_Place* place, PD_DataType dtype,
                          PD_MemoryFormat format, uint32_t flags, PD_Status* status) {
  PD_GUARD(status) {
    check_flags(flags, PD_TO_NON_BLOCKING | PD_TO_COPY | PD_TO_PINNED);
    load_cpu_plugin_once();
    return new Tensor(
        to(PD_NEED(tensor), {place ? &device_of(*place) : nullptr, dtype, format, flags}));
  };
}

void PD_TensorCopy(PD_Tensor* dst, const PD_Tensor* src, uint32_t flags, PD_Status* status) {
  PD_GUARD(status) {
    check_flags(flags, PD_TO_NON_BLOCKING);
    load_cpu_plugin_once();
    copy(PD_NEED(dst), PD_NEED(src), flags ? Blocking::kNo : Blocking::kYes);
  };
}
