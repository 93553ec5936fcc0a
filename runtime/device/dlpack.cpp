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

// The same rows as tables: DLPack's type by dtype_index(), and the dtype by code and bytes.
constexpr auto kTypeOfDtype = [] {
  std::array<DLDataType, kDtypeIndexCount> types{};
  for (const auto& [dtype, code] : kTypeCodes)
    types[dtype_index(dtype)] = {code, static_cast<uint8_t>(8 * dtype_size(dtype)), 1};
  return types;
}();
constexpr auto kDtypeOfCode = [] {
  std::array<std::array<uint16_t, 32>, kDLFloat8_e5m2 + 1> dtypes{};
  for (const auto& [dtype, code] : kTypeCodes) dtypes[code][dtype_size(dtype)] = dtype;
  return dtypes;
}();
#define PD_ONE(value, name, size) 1,
static_assert(std::size(kTypeCodes) == std::size({PD_FOR_EACH_DTYPE(PD_ONE)}),
              "a dtype has no row");
#undef PD_ONE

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

// An export is a new handle, its `manager_ctx`, with this struct in the same block. The holder may
// edit the dims and strides, so it gets a copy of them. Above kInlineRank it gets the handle's own,
// and an import takes them for edited.
template <class Managed>
struct Export {
  Managed managed;
  int64_t dims[Tensor::kInlineRank];
  int64_t strides[Tensor::kInlineRank];

  static void destroy(Managed* self) { Tensor::destroy(static_cast<Tensor*>(self->manager_ctx)); }
};

// Device addresses are flat too, so the offset is folded in, which is all that some readers accept.
void* exported_data(const Tensor& tensor) { return tensor.numel() > 0 ? tensor.data() : nullptr; }

// Whether the holder of an export has surely left its dims and strides as they were.
bool has_geometry_of(const Tensor& original, Dims dims, const int64_t* strides) {
  if (dims.size() != original.rank() || dims.size() > Tensor::kInlineRank || !strides) return false;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (PD_UNLIKELY(dims[i] != original.dims()[i] || strides[i] != original.strides()[i]))
      return false;
  }
  return true;
}

[[gnu::noinline]] std::unique_ptr<Tensor> edited_view(const Tensor& original, PD_DataType dtype,
                                                      Dims dims, const int64_t* strides) {
  auto tensor = std::make_unique<Tensor>(dtype, dims, strides);
  tensor->attach(original.storage_ref(), original.offset());
  tensor->check_usable();
  return tensor;
}

// If `source` is one of our own exports, returns a tensor on its original storage, which remembers
// the pending work. That is the export's own handle, unless the holder has edited the description.
// Otherwise returns null.
template <class Managed>
std::unique_ptr<Tensor> reclaim(Managed& source, bool read_only, PD_DataType dtype, Dims dims) {
  if (source.deleter != Export<Managed>::destroy) return nullptr;
  auto& original = *static_cast<Tensor*>(source.manager_ctx);
  const DLTensor& described = source.dl_tensor;
  const Device* device =
      find_dlpack_device(described.device.device_type, described.device.device_id);
  if (described.data != exported_data(original) || described.byte_offset != 0 ||
      device != original.place() || read_only != original.storage()->read_only)
    return nullptr;
  // DLPack has no layouts, so every import has the default one.
  if (dtype == original.dtype() && original.layout() == PD_LAYOUT_NCHW &&
      has_geometry_of(original, dims, described.strides))
    return std::unique_ptr<Tensor>(&original);
  std::unique_ptr<Tensor> tensor = edited_view(original, dtype, dims, described.strides);
  source.deleter(&source);
  return tensor;
}

}  // namespace

DLDataType to_dlpack(PD_DataType dtype) {
  check_dtype(dtype);
  return kTypeOfDtype[dtype_index(dtype)];
}

PD_DataType from_dlpack(DLDataType dtype) {
  if (dtype.lanes != 1)
    fail(PD_ERROR_UNSUPPORTED, "the DLPack dtype has ", dtype.lanes, " lanes; only 1 is supported");
  if (dtype.code < kDtypeOfCode.size() && dtype.bits % 8 == 0) {
    const auto found = static_cast<PD_DataType>(kDtypeOfCode[dtype.code][dtype.bits / 8]);
    if (found != PD_DTYPE_UNDEFINED) return found;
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

[[gnu::noinline]] static Device* plugin_device_named(int32_t type, int32_t id) {
  if (type == kDLCUDAManaged) type = kDLCUDA;
  int32_t position = 0;
  return find_plugin_device([&](const Device&, DLDevice name) {
    // PyTorch calls every plugin's device kDLExtDev, even one that has a type of its own.
    if (type == kDLExtDev) return position++ == id;
    return name.device_type == type && name.device_id == id;
  });
}

Device* find_dlpack_device(int32_t type, int32_t id) {
  const bool is_host = type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost;
  return is_host ? &host_device() : plugin_device_named(type, id);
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
  auto handle = std::make_unique<Tensor>(tensor);
  auto& [managed, dims, strides] = make_beside<Export<Managed>>(*handle);
  fill_dltensor(*handle, managed.dl_tensor);
  if (tensor.rank() <= Tensor::kInlineRank) {
    for (size_t i = 0; i < tensor.rank(); ++i) {
      dims[i] = tensor.dims()[i];
      strides[i] = tensor.strides()[i];
    }
    managed.dl_tensor.shape = dims;
    managed.dl_tensor.strides = strides;
  }
  if constexpr (kVersioned<Managed>) {
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    managed.flags = read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  }
  managed.deleter = Export<Managed>::destroy;
  managed.manager_ctx = handle.release();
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
