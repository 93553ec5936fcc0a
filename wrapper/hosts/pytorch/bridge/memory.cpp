// Storage. Each one owns a pdplug tensor, so the runtime caches the memory and orders its uses
// across streams. The owner has the dtype and dims of the storage's first tensor, if it can, so
// that most calls need no other handle.
#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/CachingHostAllocator.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/util/accumulate.h>
#include <c10/util/strides.h>

#include <cstring>
#include <unordered_set>

#include "activity.hpp"

namespace bridge {
namespace {

constexpr size_t kUsualRank = 8;  // pdplug describes a tensor of more dims on the heap

std::atomic<bool> has_memory[kMaxDevices];

// PyTorch pins memory for its one accelerator, which is now pdplug. The copies of the one that it
// had before are safe only in that one's own pinned memory, while ours are safe in any.
std::optional<c10::DeviceType> displaced_accelerator;

// Guarded by table_mutex(). It is never freed, since tensors may outlive static destructors.
std::unordered_set<const void*>& pinned_addresses() {
  static auto* const addresses = new std::unordered_set<const void*>();
  return *addresses;
}

void* address_of(const PD_Tensor* tensor) { return PD_TensorGetView(tensor, nullptr)->data; }

// A storage's memory, as torch.profiler is told of it.
class ProfiledBlock {
 public:
  explicit ProfiledBlock(const PD_Tensor* owner)
      : address_(address_of(owner)),
        place_(PD_TensorGetPlace(owner, nullptr)),
        bytes_(PD_TensorGetByteSize(owner, nullptr)) {}

  void report_allocated() const { report(bytes_); }
  void report_freed() const { report(-bytes_); }

 private:
  void report(int64_t change) const {
    for (c10::DeviceIndex index = 0; change != 0 && index < device_count(); ++index) {
      const c10::Device device(kDeviceType, index);
      if (place_of(device) != place_) continue;
      PD_MemoryStats stats{};
      stats.size = sizeof stats;
      PD_Status ignored = C_SUCCESS;  // a destructor may be running, so the totals are then 0
      PD_PlaceGetMemoryStats(place_, &stats, &ignored);
      c10::reportMemoryUsageToProfiler(address_, change, stats.allocated, stats.reserved, device);
    }
  }

  void* address_;
  PD_Place* place_;
  int64_t bytes_;
};

void release(void* context) {
  auto* owner = static_cast<PD_Tensor*>(context);
  if (!memory_is_profiled()) return PD_DeleteTensor(owner);
  const ProfiledBlock block(owner);
  PD_DeleteTensor(owner);
  block.report_freed();
}

void release_pinned(void* owner) {
  {
    const std::lock_guard lock(table_mutex());
    pinned_addresses().erase(address_of(static_cast<PD_Tensor*>(owner)));
  }
  release(owner);
}

c10::DataPtr own(Handle bytes, c10::Device device, c10::DeleterFnPtr deleter = release) {
  if (!device.is_cpu()) has_memory[device.index()].store(true, std::memory_order_relaxed);
  if (memory_is_profiled()) ProfiledBlock(bytes.get()).report_allocated();
  void* address = address_of(bytes.get());
  return {address, bytes.release(), deleter, device};
}

Handle new_bytes(c10::Device device, size_t bytes) {
  const auto length = static_cast<int64_t>(bytes);
  return Handle(checked(PD_NewTensorOn, place_of(device), PD_DTYPE_UINT8, 1, &length, nullptr));
}

Tensor tensor_on(Handle owner, c10::Device device, size_t bytes, ScalarType type,
                 IntArrayRef sizes) {
  const bool on_cpu = device.is_cpu();
  c10::Storage storage(c10::Storage::use_byte_size_t(), bytes, own(std::move(owner), device),
                       on_cpu ? c10::GetCPUAllocator() : device_allocator(), true);
  Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), c10::DispatchKeySet(on_cpu ? c10::DispatchKey::CPU : kKey),
      c10::scalarTypeToTypeMeta(type));
  tensor.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  return tensor;
}

PD_MemoryStats stats_of(c10::DeviceIndex index) {
  PD_MemoryStats stats{};
  stats.size = sizeof stats;
  checked(PD_PlaceGetMemoryStats, place_of({kDeviceType, index}), &stats);
  return stats;
}

void empty_caches() {
  for (c10::DeviceIndex i = 0; i < device_count(); ++i) {
    if (has_memory[i]) checked(PD_PlaceEmptyCache, place_of({kDeviceType, i}));
  }
}

class DeviceMemory final : public c10::DeviceAllocator {
  c10::DataPtr allocate(size_t bytes) override {
    const c10::Device device(kDeviceType, checked_index(-1));
    return own(new_bytes(device, bytes), device);
  }
  void copy_data(void*, const void*, size_t) const override {
    TORCH_CHECK_NOT_IMPLEMENTED(false, "pdplug devices have no copy-on-write storage");
  }
  bool initialized() override { return true; }
  void recordStream(const c10::DataPtr&, c10::Stream) override {}  // the runtime sees each use

  void emptyCache(c10::MempoolId_t) override { empty_caches(); }
  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex index) override {
    const PD_MemoryStats ours = stats_of(index);
    c10::CachingDeviceAllocator::DeviceStats stats;
    stats.allocated_bytes[0].current = static_cast<int64_t>(ours.allocated);
    stats.allocated_bytes[0].peak = static_cast<int64_t>(ours.peak_allocated);
    stats.reserved_bytes[0].current = static_cast<int64_t>(ours.reserved);
    stats.reserved_bytes[0].peak = static_cast<int64_t>(ours.peak_reserved);
    return stats;
  }
  void resetAccumulatedStats(c10::DeviceIndex) override {}  // none are reported
  void resetPeakStats(c10::DeviceIndex index) override {
    checked(PD_PlaceResetMemoryPeaks, place_of({kDeviceType, index}));
  }
  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex index) override {
    const PD_MemoryStats stats = stats_of(index);
    TORCH_CHECK_NOT_IMPLEMENTED(stats.device_total > 0, "the plugin of ",
                                PD_PlaceGetName(place_of({kDeviceType, index})),
                                " does not say how much memory the device has");
    return {stats.device_free, stats.device_total};
  }
};

class PinnedMemory final : public at::HostAllocator {
  c10::DataPtr allocate(size_t bytes) override {
    if (displaced_accelerator)
      return at::globalContext().getPinnedMemoryAllocator(displaced_accelerator)->allocate(bytes);
    const int64_t length = std::max<int64_t>(static_cast<int64_t>(bytes), 1);
    Handle memory(
        PD_NewTensorPinned(place_of(kDeviceType), PD_DTYPE_UINT8, 1, &length, nullptr, nullptr));
    if (!memory && PD_GetLastErrorCode() != PD_ERROR_UNSUPPORTED) throw_last_error();
    // If the current device cannot pin, plain memory serves, and its copies block.
    if (!memory) memory = new_bytes(at::kCPU, length);
    const std::lock_guard lock(table_mutex());
    pinned_addresses().insert(address_of(memory.get()));
    return own(std::move(memory), at::kCPU, release_pinned);
  }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    std::memcpy(to, from, bytes);
  }
  bool record_event(void*, void*, c10::Stream) override { return true; }  // as for recordStream
  void empty_cache() override { empty_caches(); }
  at::HostStats get_stats() override {
    TORCH_CHECK_NOT_IMPLEMENTED(false, "pdplug keeps no statistics of pinned memory");
  }
  void reset_accumulated_stats() override {}
  void reset_peak_stats() override {}
};

class Hooks final : public at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return device_count() > 0; }
  c10::DeviceIndex deviceCount() const override { return device_count(); }
  c10::DeviceIndex getCurrentDevice() const override { return checked_index(-1); }
  bool hasPrimaryContext(c10::DeviceIndex index) const override {
    return has_memory[checked_index(index)];
  }
  const at::Generator& getDefaultGenerator(c10::DeviceIndex index) const override {
    return default_generator(index);
  }
  at::Generator getNewGenerator(c10::DeviceIndex index) const override {
    return new_generator(index);
  }
  bool isPinnedPtr(const void* address) const override {
    if (displaced_accelerator)
      return at::globalContext().isPinnedPtr(address, displaced_accelerator);
    const std::lock_guard lock(table_mutex());
    return pinned_addresses().contains(address);
  }
  c10::Allocator* getPinnedMemoryAllocator() const override {
    return at::getHostAllocator(kDeviceType);
  }
  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t bytes) const override {
    resize_storage(storage, bytes);
  }
};

}  // namespace

c10::Allocator* device_allocator() {
  static auto* const allocator = new DeviceMemory();
  return allocator;
}

bool has_memory_on(c10::DeviceIndex index) { return has_memory[index]; }

PD_Tensor* owner_of(const c10::Storage& storage) {
  const c10::DataPtr& data = storage.data_ptr();
  const bool ours = data.get_deleter() == release || data.get_deleter() == release_pinned;
  return ours ? static_cast<PD_Tensor*>(data.get_context()) : nullptr;
}

Tensor new_tensor(c10::Device device, ScalarType type, IntArrayRef sizes) {
  at::detail::check_size_nonnegative(sizes);
  const size_t bytes = at::detail::computeStorageNbytesContiguous(sizes, c10::elementSize(type));
  const PD_DataType dtype = dtype_of(type);
  if (!dtype || bytes == 0 || sizes.size() > kUsualRank)
    return tensor_on(new_bytes(device, bytes), device, bytes, type, sizes);
  Handle owner(
      checked(PD_NewTensorOn, place_of(device), dtype, std::ssize(sizes), sizes.data(), nullptr));
  return tensor_on(std::move(owner), device, bytes, type, sizes);
}

Tensor new_tensor(c10::Device device, ScalarType type, IntArrayRef sizes, IntArrayRef strides) {
  if (IntArrayRef(c10::contiguous_strides(sizes)) == strides && c10::multiply_integers(sizes) > 0)
    return new_tensor(device, type, sizes);
  const c10::DeviceGuard guard(device);
  return at::detail::empty_strided_generic(sizes, strides, device_allocator(),
                                           c10::DispatchKeySet(kKey), type);
}

Tensor adopt(Handle row_major, c10::Device device) {
  const PD_TensorView& view = *checked(PD_TensorGetView, row_major.get());
  const ScalarType type = scalar_type_of(view.dtype);
  return tensor_on(std::move(row_major), device, view.numel * c10::elementSize(type), type,
                   IntArrayRef(view.dims, view.rank));
}

// The storage object stays, so every view of it follows.
void resize_storage(const c10::Storage& storage, size_t bytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  constexpr int64_t kNone = 0;
  Handle fresh = new_bytes(storage.device(), bytes);
  if (const auto kept = static_cast<int64_t>(std::min(bytes, storage.nbytes()))) {
    const Handle from(checked(PD_NewTensorAsStrided, owner_of(storage), 1, &kNone, nullptr, 0));
    checked(PD_TensorSetDataType, from.get(), PD_DTYPE_UINT8);
    checked(PD_TensorSetDims, from.get(), 1, &kept);
    const Handle to(checked(PD_NewTensorAsStrided, fresh.get(), 1, &kept, nullptr, 0));
    profile_copy(storage.device(), storage.device(),
                 [&] { checked(PD_TensorCopy, to.get(), from.get(), PD_TO_NON_BLOCKING); });
  }
  storage.set_data_ptr_noswap(own(std::move(fresh), storage.device()));
  storage.set_nbytes(bytes);
}

void install_memory(std::optional<c10::DeviceType> displaced) {
  displaced_accelerator = displaced;
  at::RegisterPrivateUse1HooksInterface(new Hooks());
  c10::SetAllocator(kDeviceType, device_allocator());
  at::setHostAllocator(kDeviceType, new PinnedMemory());
}

}  // namespace bridge
