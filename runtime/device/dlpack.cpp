#include "device/dlpack.hpp"

#include "device/allocate.hpp"
#include "device/recorder.hpp"
#include "device/tracked_storage.hpp"

namespace pdplug {
namespace {

struct TypeCode {
  PD_DataType dtype;
  uint8_t code;
};

constexpr TypeCode kTypeCodes[] = {{PD_DTYPE_FLOAT32, kDLFloat},
                                   {PD_DTYPE_FLOAT16, kDLFloat},
                                   {PD_DTYPE_FLOAT64, kDLFloat},
                                   {PD_DTYPE_BFLOAT16, kDLBfloat},
                                   {PD_DTYPE_INT8, kDLInt},
                                   {PD_DTYPE_INT16, kDLInt},
                                   {PD_DTYPE_INT32, kDLInt},
                                   {PD_DTYPE_INT64, kDLInt},
                                   {PD_DTYPE_UINT8, kDLUInt},
                                   {PD_DTYPE_UINT16, kDLUInt},
                                   {PD_DTYPE_UINT32, kDLUInt},
                                   {PD_DTYPE_UINT64, kDLUInt},
                                   {PD_DTYPE_BOOL, kDLBool},
                                   {PD_DTYPE_COMPLEX64, kDLComplex},
                                   {PD_DTYPE_COMPLEX128, kDLComplex},
                                   {PD_DTYPE_FLOAT8_E4M3FN, kDLFloat8_e4m3fn},
                                   {PD_DTYPE_FLOAT8_E5M2, kDLFloat8_e5m2}};

template <class Managed>
constexpr bool kVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;

int32_t dlpack_type(const DeviceType& type) {
  return type.extension.dlpack_device_type != 0 ? type.extension.dlpack_device_type : kDLExtDev;
}

// Calls `visit(device, its DLDevice)` for plugins' devices until one returns true, and gives that
// one.
template <class Visit>
Device* find_plugin_device(Visit&& visit) {
  int32_t position = 0;  // among all devices, which is also the index that PyTorch knows it by
  for (const DeviceType* type : plugin_device_types().get()) {
    const int32_t code = dlpack_type(*type);
    for (const auto& device : type->devices) {
      const int32_t id = code == kDLExtDev ? position : device->id;
      ++position;
      if (visit(*device, DLDevice{static_cast<DLDeviceType>(code), id})) return device.get();
    }
  }
  return nullptr;
}

template <class Managed>
struct Export : InSmallBlock<Export<Managed>> {
  explicit Export(const Tensor& tensor) : tensor(tensor) {}

  Managed managed{};
  Tensor tensor;

  static void destroy(Managed* self) { delete static_cast<Export*>(self->manager_ctx); }
};

// Device addresses are flat too, so the offset is folded in, which is all that some readers accept.
void* exported_data(const Tensor& tensor) { return tensor.numel() > 0 ? tensor.data() : nullptr; }

// If `source` is one of our own exports, returns a tensor on its original storage, which remembers
// the pending work. The description is read again, since its holder may have edited it. Otherwise
// returns null.
template <class Managed>
std::unique_ptr<Tensor> reclaim(Managed& source, bool read_only, PD_DataType dtype, Dims dims) {
  if (source.deleter != Export<Managed>::destroy) return nullptr;
  const Tensor& original = static_cast<Export<Managed>*>(source.manager_ctx)->tensor;
  const DLTensor& described = source.dl_tensor;
  const Device* device =
      find_dlpack_device(described.device.device_type, described.device.device_id);
  if (described.data != exported_data(original) || described.byte_offset != 0 ||
      device != original.place() || read_only != original.storage()->read_only)
    return nullptr;
  auto tensor = std::make_unique<Tensor>(dtype, dims, described.strides,
                                         checked_numel(dims, dtype_size(dtype)),
                                         original.storage_ref(), original.offset());
  tensor->check_usable();
  source.deleter(&source);
  return tensor;
}

}  // namespace

DLDataType to_dlpack(PD_DataType dtype) {
  for (const TypeCode& entry : kTypeCodes) {
    if (entry.dtype == dtype) return {entry.code, static_cast<uint8_t>(8 * dtype_size(dtype)), 1};
  }
  check_dtype(dtype);
  fail(PD_ERROR_UNSUPPORTED, "DLPack has no ", dtype);
}

PD_DataType from_dlpack(DLDataType dtype) {
  if (dtype.lanes != 1)
    fail(PD_ERROR_UNSUPPORTED, "the DLPack dtype has ", dtype.lanes, " lanes; only 1 is supported");
  for (const TypeCode& entry : kTypeCodes) {
    if (entry.code == dtype.code && 8 * dtype_size(entry.dtype) == dtype.bits) return entry.dtype;
  }
  fail(PD_ERROR_UNSUPPORTED, "the DLPack dtype with code ", dtype.code, " and ", dtype.bits,
       " bits is not supported");
}

[[gnu::noinline]] static DLDevice plugin_device_name(const Device& device) {
  DLDevice result{};
  find_plugin_device([&](const Device& candidate, DLDevice name) {
    result = name;
    return &candidate == &device;
  });
  return result;
}

DLDevice to_dlpack(const Device& device) {
  return device.is_host() ? DLDevice{kDLCPU, 0} : plugin_device_name(device);
}

Device* find_dlpack_device(int32_t type, int32_t id) {
  if (type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost) return &host_device();
  if (type == kDLCUDAManaged) type = kDLCUDA;
  int32_t position = 0;
  return find_plugin_device([&](const Device&, DLDevice name) {
    // PyTorch calls every plugin's device kDLExtDev, even one that has a type of its own.
    if (type == kDLExtDev) return position++ == id;
    return name.device_type == type && name.device_id == id;
  });
}

void fill_dltensor(const Tensor& tensor, DLTensor& out) {
  tensor.check_usable();
  const Device& device = device_of(*tensor.place());
  if (device.is_host()) {
    check_has_values(tensor);
    order_before(*tensor.storage(), Access::kWrite, nullptr);
  }
  out = {exported_data(tensor),
         to_dlpack(device),
         static_cast<int32_t>(tensor.rank()),
         to_dlpack(tensor.dtype()),
         const_cast<int64_t*>(tensor.dims().data()),
         const_cast<int64_t*>(tensor.strides().data()),
         0};
}

template <class Managed>
Managed* export_dlpack(const Tensor& tensor) {
  tensor.check_usable();
  const bool read_only = tensor.storage()->read_only;
  if (read_only && !kVersioned<Managed>) {
    fail(PD_ERROR_READ_ONLY,
         "a read-only tensor cannot be exported as a legacy DLPack tensor, which has no read-only "
         "flag");
  }
  std::unique_ptr<Export<Managed>> result(new Export<Managed>(tensor));
  Managed& managed = result->managed;
  fill_dltensor(result->tensor, managed.dl_tensor);
  if constexpr (kVersioned<Managed>) {
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    managed.flags = read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  }
  managed.deleter = Export<Managed>::destroy;
  managed.manager_ctx = result.release();
  return &managed;
}

template <class Managed>
std::unique_ptr<Tensor> import_dlpack(Managed& source, Device& (*resolve)(int32_t, int32_t)) {
  bool read_only = false;
  if constexpr (kVersioned<Managed>) {
    if (source.version.major != DLPACK_MAJOR_VERSION) {
      fail(PD_ERROR_UNSUPPORTED, "the tensor is of DLPack version ", source.version.major, ".",
           source.version.minor, "; only major version ", DLPACK_MAJOR_VERSION, " is supported");
    }
    read_only = (source.flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
  }
  const DLTensor& described = source.dl_tensor;
  const PD_DataType dtype = from_dlpack(described.dtype);
  const Dims dims = checked_dims(described.ndim, described.shape);
  if (auto tensor = reclaim(source, read_only, dtype, dims)) return tensor;

  uintptr_t address = 0;
  if (described.data && __builtin_add_overflow(reinterpret_cast<uintptr_t>(described.data),
                                               described.byte_offset, &address)) {
    fail(PD_ERROR_INVALID_ARGUMENT, "the byte offset ", described.byte_offset,
         " reaches outside the address space");
  }
  const auto release = [](void* owner) {
    auto* managed = static_cast<Managed*>(owner);
    if (managed->deleter) managed->deleter(managed);
  };
  return tensor_on_memory(resolve(described.device.device_type, described.device.device_id), dtype,
                          dims, described.strides, reinterpret_cast<void*>(address), read_only,
                          release, &source);
}

template DLManagedTensor* export_dlpack(const Tensor&);
template DLManagedTensorVersioned* export_dlpack(const Tensor&);
template std::unique_ptr<Tensor> import_dlpack(DLManagedTensor&, Device& (*)(int32_t, int32_t));
template std::unique_ptr<Tensor> import_dlpack(DLManagedTensorVersioned&,
                                               Device& (*)(int32_t, int32_t));

}  // namespace pdplug
