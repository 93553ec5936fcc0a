#include "bridge.hpp"

namespace bridge {
namespace {

constexpr std::pair<ScalarType, PD_DataType> kDtypes[] = {
    {at::kFloat, PD_DTYPE_FLOAT32},
    {at::kLong, PD_DTYPE_INT64},
    {at::kBool, PD_DTYPE_BOOL},
    {at::kBFloat16, PD_DTYPE_BFLOAT16},
    {at::kHalf, PD_DTYPE_FLOAT16},
    {at::kDouble, PD_DTYPE_FLOAT64},
    {at::kInt, PD_DTYPE_INT32},
    {at::kByte, PD_DTYPE_UINT8},
    {at::kChar, PD_DTYPE_INT8},
    {at::kShort, PD_DTYPE_INT16},
    {at::kUInt16, PD_DTYPE_UINT16},
    {at::kUInt32, PD_DTYPE_UINT32},
    {at::kUInt64, PD_DTYPE_UINT64},
    {at::kComplexFloat, PD_DTYPE_COMPLEX64},
    {at::kComplexDouble, PD_DTYPE_COMPLEX128},
    {at::kFloat8_e4m3fn, PD_DTYPE_FLOAT8_E4M3FN},
    {at::kFloat8_e5m2, PD_DTYPE_FLOAT8_E5M2},
};

// A dtype that pdplug lacks can still be moved, as an integer of its size.
PD_DataType carrier_of(ScalarType type) {
  if (const PD_DataType dtype = dtype_of(type)) return dtype;
  const size_t size = c10::elementSize(type);
  return size == 1 ? PD_DTYPE_UINT8 : size == 2 ? PD_DTYPE_UINT16 : PD_DTYPE_UINT32;
}

// A row of bytes that holds a storage which is not the bridge's own, and where in it that starts.
std::pair<Handle, int64_t> borrow(const c10::Storage& storage) {
  PD_Place* place = place_of(storage.device());
  const auto bytes = static_cast<int64_t>(storage.nbytes());
  auto* data = static_cast<char*>(storage.mutable_data());
  const auto wrap = [&](void (*release)(void*), void* owner) {
    return Handle(checked(PD_NewTensorFromMemory, place, PD_DTYPE_UINT8, 1, &bytes, nullptr, data,
                          0, release, owner));
  };
  if (storage.device_type() != kDeviceType || bytes == 0) return {wrap(nullptr, nullptr), 0};
  // As from torch.from_dlpack of a pdplug.Tensor.
  if (Handle whole{checked(PD_NewTensorOnStorageAt, place, data)}) {
    const int64_t start = data - static_cast<char*>(checked(PD_TensorGetView, whole.get())->data);
    return {std::move(whole), start};
  }
  // The runtime cannot know what is queued on any other memory, and must keep it for its own work.
  checked(PD_PlaceSynchronize, place);
  auto held = std::make_unique<c10::Storage>(storage);
  Handle row = wrap([](void* owner) { delete static_cast<c10::Storage*>(owner); }, held.get());
  std::ignore = held.release();
  return {std::move(row), 0};
}

bool may_stay_on_cpu(const c10::Argument& argument, const IValue& value, const Tensor& tensor) {
  if (argument.alias_info() && argument.alias_info()->isWrite()) return false;
  return tensor.dim() == 0 || (value.isList() && argument.name() == "indices") ||
         argument.name().ends_with("lengths");
}

}  // namespace

void throw_last_error() {
  const PD_ErrorCode code = PD_GetLastErrorCode();
  const std::string message = PD_GetLastErrorMessage();
  if (code == PD_ERROR_INTERRUPTED) {
    Stack nothing;  // Python raises the signal handler's own exception
    c10::Dispatcher::singleton()
        .findSchemaOrThrow("_pdplug::raise_interrupt", "")
        .callBoxed(nothing);
  }
  if (code == PD_ERROR_OUT_OF_MEMORY) C10_THROW_ERROR(OutOfMemoryError, message);
  if (code == PD_ERROR_OUT_OF_RANGE) C10_THROW_ERROR(IndexError, message);
  if (code == PD_ERROR_UNSUPPORTED) C10_THROW_ERROR(NotImplementedError, message);
  C10_THROW_ERROR(Error, message);
}

PD_DataType dtype_of(ScalarType type) {
  for (const auto& [theirs, ours] : kDtypes) {
    if (theirs == type) return ours;
  }
  return PD_DTYPE_UNDEFINED;
}

ScalarType scalar_type_of(PD_DataType dtype) {
  for (const auto& [theirs, ours] : kDtypes) {
    if (ours == dtype) return theirs;
  }
  TORCH_CHECK_TYPE(false, "PyTorch has no dtype ", PD_DataTypeGetName(dtype));
}

PD_Attr attr_of(const char* name, const at::Scalar& number) {
  if (number.isBoolean()) return {name, PD_VALUE_BOOL, 0, {.i = number.toBool()}};
  if (number.type() == at::kUInt64) return {name, PD_VALUE_UINT, 0, {.u = number.toUInt64()}};
  if (number.isIntegral(false)) return {name, PD_VALUE_INT, 0, {.i = number.toLong()}};
  return {name, PD_VALUE_FLOAT, 0, {.f = number.toDouble()}};
}

Handle handle_of(const Tensor& tensor) {
  return handle_of(tensor, tensor.sizes(), tensor.strides());
}

Handle handle_of(const Tensor& tensor, IntArrayRef sizes, IntArrayRef strides) {
  const c10::Storage& storage = tensor.storage();
  const PD_Tensor* owner = owner_of(storage);
  const auto [borrowed, start] = owner ? std::pair<Handle, int64_t>() : borrow(storage);
  const PD_Tensor* base = owner ? owner : borrowed.get();
  const PD_DataType dtype = carrier_of(tensor.scalar_type());
  const int64_t offset = start + tensor.storage_offset() * tensor.element_size();
  const int64_t rank = std::ssize(sizes);
  if (PD_TensorGetView(base, nullptr)->dtype == dtype)
    return Handle(checked(PD_NewTensorAsStrided, base, rank, sizes.data(), strides.data(), offset));
  // In the base's dtype these sizes might not fit, so the view starts empty.
  constexpr int64_t kNone = 0;
  Handle view(checked(PD_NewTensorAsStrided, base, 1, &kNone, nullptr, 0));
  checked(PD_TensorSetDataType, view.get(), dtype);
  checked(PD_TensorSetDims, view.get(), rank, sizes.data());
  checked(PD_TensorSetStrides, view.get(), rank, strides.data());
  checked(PD_TensorSetOffset, view.get(), offset);
  return view;
}

PD_Tensor* matching_owner(const Tensor& tensor) {
  PD_Tensor* owner = tensor.is_cpu() ? nullptr : owner_of(tensor.storage());
  if (!owner || tensor.storage_offset() != 0) return nullptr;
  const PD_TensorView& view = *PD_TensorGetView(owner, nullptr);
  const bool matches = view.dtype == dtype_of(tensor.scalar_type()) &&
                       tensor.sizes() == IntArrayRef(view.dims, view.rank) &&
                       tensor.strides() == IntArrayRef(view.strides, view.rank);
  return matches ? owner : nullptr;
}

void for_each_tensor(const IValue& value, c10::function_ref<void(const Tensor&)> visit) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) visit(value.toTensor());
  } else if (value.isList()) {
    for (const IValue& item : value.toListRef()) for_each_tensor(item, visit);
  }
}

c10::Device device_of_call(const c10::FunctionSchema& schema, Values arguments) {
  std::optional<c10::Device> device;
  bool all_on_it = true;
  for (const IValue& value : arguments) {
    for_each_tensor(value, [&](const Tensor& tensor) {
      if (!device && tensor.device().type() == kDeviceType) device = tensor.device();
      all_on_it &= tensor.device() == device;
    });
  }
  if (!device) {
    for (const IValue& value : arguments) {
      if (value.isDevice() && value.toDevice().type() == kDeviceType)
        return {kDeviceType, checked_index(value.toDevice().index())};
    }
    return {kDeviceType, checked_index(-1)};
  }
  for (size_t i = 0; !all_on_it && i < arguments.size(); ++i) {
    const c10::Argument& argument = schema.arguments()[i];
    for_each_tensor(arguments[i], [&](const Tensor& tensor) {
      TORCH_CHECK(tensor.device() == *device ||
                      (tensor.is_cpu() && may_stay_on_cpu(argument, arguments[i], tensor)),
                  "Expected all tensors to be on the same device, but ", schema.name(), " got '",
                  argument.name(), "' on ", tensor.device(), " and another on ", *device);
    });
  }
  return *device;
}

}  // namespace bridge
