// Making, viewing, resizing, copying and filling tensors.
#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/ScalarOps.h>
#include <ATen/ops/_local_scalar_dense_native.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/view_native.h>

#include "activity.hpp"

namespace bridge {
namespace {

// A pageable upload up to this size goes through pinned memory, and so need not wait for the
// stream.
constexpr size_t kSmallUpload = size_t{64} << 10;

c10::Device device_for_new(std::optional<c10::Device> device, std::optional<bool> pin_memory) {
  TORCH_CHECK(!pin_memory.value_or(false), "Only dense CPU tensors can be pinned");
  return {kDeviceType, checked_index(device ? device->index() : c10::DeviceIndex{-1})};
}

Tensor empty(IntArrayRef sizes, std::optional<ScalarType> type, std::optional<c10::Layout>,
             std::optional<c10::Device> device, std::optional<bool> pin_memory,
             std::optional<c10::MemoryFormat> format) {
  Tensor tensor =
      new_tensor(device_for_new(device, pin_memory), c10::dtype_or_default(type), sizes);
  if (format && format != c10::MemoryFormat::Contiguous)
    tensor.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  return tensor;
}

Tensor empty_strided(IntArrayRef sizes, IntArrayRef strides, std::optional<ScalarType> type,
                     std::optional<c10::Layout>, std::optional<c10::Device> device,
                     std::optional<bool> pin_memory) {
  return new_tensor(device_for_new(device, pin_memory), c10::dtype_or_default(type), sizes,
                    strides);
}

// For the ops whose CPU kernel touches only a tensor's description.
void describe(const c10::OperatorHandle& op, Stack* stack) {
  op.callBoxedForDispatchKey(c10::DispatchKey::CPU, *stack);
}

// The CPU's kernels would grow a storage with memcpy, so it is made large enough beforehand.
void make_room(const c10::Storage& storage, size_t item_size, int64_t offset,
               const IValue& size_list, const std::vector<int64_t>& strides) {
  const std::vector<int64_t> sizes = size_list.toIntVector();
  at::detail::check_size_nonnegative(sizes);
  TORCH_CHECK(offset >= 0, "Tensor: invalid storage offset ", offset);
  for (const int64_t stride : strides) TORCH_CHECK(stride >= 0, "a stride is negative: ", stride);
  if (std::count(sizes.begin(), sizes.end(), 0) > 0) return;
  const size_t bytes = strides.empty()
                           ? at::detail::computeStorageNbytesContiguous(sizes, item_size, offset)
                           : at::detail::computeStorageNbytes(sizes, strides, item_size, offset);
  if (bytes > storage.nbytes()) resize_storage(storage, bytes);
}

void resize(const c10::OperatorHandle& op, Stack* stack) {
  const Values arguments = torch::jit::last(stack, 3);
  const Tensor& self = arguments[0].toTensor();
  make_room(self.storage(), self.itemsize(), self.storage_offset(), arguments[1], {});
  describe(op, stack);
}

void set_storage(const c10::OperatorHandle& op, Stack* stack) {
  const Values arguments = torch::jit::last(stack, 5);
  const Tensor& self = arguments[0].toTensor();
  const c10::Storage storage = arguments[1].toStorage();
  if (storage.device() == self.device()) {
    make_room(storage, self.itemsize(), arguments[2].toInt(), arguments[3],
              arguments[4].toIntVector());
  }
  describe(op, stack);
}

void set_empty(const c10::OperatorHandle&, Stack* stack) {
  const Tensor& self = stack->back().toTensor();
  self.set_(new_tensor(self.device(), self.scalar_type(), {0}).storage(), 0, {0}, {1});
}

void copy_from(const c10::OperatorHandle&, Stack* stack) {
  const Values arguments = torch::jit::last(stack, 3);
  Tensor to = arguments[1].toTensor();
  copy_tensor(to, arguments[0].toTensor(), arguments[2].toBool());
  torch::jit::drop(stack, 3);
  stack->emplace_back(std::move(to));
}

// The same bytes on the CPU, with the same lazy conjugation and negation.
Tensor host_twin(const Tensor& tensor) {
  Tensor twin = at::detail::empty_cpu(tensor.sizes(), tensor.scalar_type());
  twin._set_conj(tensor.is_conj());
  twin._set_neg(tensor.is_neg());
  return twin;
}

void read_item(const c10::OperatorHandle&, Stack* stack) {
  const Tensor& self = stack->back().toTensor();
  TORCH_CHECK(self.numel() > 0, "an empty tensor has no item");
  const Tensor item = at::detail::empty_cpu({}, self.scalar_type());
  copy_tensor(item, self.as_strided({}, {}));
  stack->back() = item.item();
}

void fill(const c10::OperatorHandle&, Stack* stack) {
  const at::Scalar value = torch::jit::pop(stack).toScalar();
  const Tensor& tensor = stack->back().toTensor();
  if (tensor.numel() > 1) check_fits(value, tensor.scalar_type());  // the CPU lets one element by
  fill_tensor(tensor, value);
}

void fill_from_tensor(const c10::OperatorHandle&, Stack* stack) {
  const Tensor value = torch::jit::pop(stack).toTensor();
  TORCH_CHECK(value.dim() == 0, "fill_ needs a value with no dimensions, but got ", value.sizes());
  const Tensor& self = stack->back().toTensor();
  if (value.is_cpu()) return fill_tensor(self, value.item());
  copy_tensor(self, value.is_alias_of(self) ? value.clone() : value);
}

void zero(const c10::OperatorHandle&, Stack* stack) { fill_tensor(stack->back().toTensor(), 0); }

// The runtime sees each use of a storage, on whichever stream.
void record_stream(const c10::OperatorHandle&, Stack* stack) { torch::jit::drop(stack, 2); }

template <c10::KernelFunction::BoxedKernelFunction* Kernel>
torch::CppFunction boxed() {
  return torch::CppFunction::makeFromBoxedFunction<Kernel>();
}

}  // namespace

void copy_tensor(const Tensor& to, const Tensor& from, bool non_blocking) {
  at::assert_no_internal_overlap(to);
  const Tensor source = from.sizes() == to.sizes() ? from : from.expand(to.sizes());
  if (to.numel() == 0) return;
  const bool convertible =
      to.dtype() == from.dtype() || (dtype_of(to.scalar_type()) && dtype_of(from.scalar_type()));
  if (!convertible || to.is_conj() != from.is_conj() || to.is_neg() != from.is_neg()) {
    const Tensor downloaded = host_twin(from);
    copy_tensor(downloaded, from);
    return copy_tensor(to, host_twin(to).copy_(downloaded));
  }
  if (to.is_cpu() == from.is_cpu()) {
    non_blocking = true;
  } else if (from.is_cpu() && !owner_of(from.storage())) {
    non_blocking |= to.nbytes() <= kSmallUpload;
  }
  profile_copy(to.device(), from.device(), [&] {
    checked(PD_TensorCopy, handle_of(to).get(), handle_of(source).get(),
            non_blocking ? PD_TO_NON_BLOCKING : 0);
  });
}

void check_fits(const at::Scalar& value, ScalarType type) {
  if (type == at::kHalf) value.toHalf();
  if (type == at::kBFloat16) value.toBFloat16();
}

void fill_tensor(const Tensor& tensor, const at::Scalar& value) {
  if (tensor.numel() == 0) return;
  // PyTorch converts the value, with its own rounding and its own check of the range.
  const ScalarType type = tensor.scalar_type();
  const Tensor converted = at::detail::scalar_tensor_static(value, type, at::kCPU);
  // An expanded tensor may be filled, so each of its elements is written once.
  at::DimVector sizes(tensor.sizes());
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (tensor.strides()[i] == 0) sizes[i] = 1;
  }
  if (tensor.is_complex() || tensor.is_neg() || !dtype_of(type))
    return copy_tensor(tensor.as_strided(sizes, tensor.strides()), converted);

  const int64_t count = tensor.numel();
  const bool packed = tensor.is_non_overlapping_and_dense();
  if (packed) sizes = {count};
  const Handle out = handle_of(tensor, sizes, packed ? IntArrayRef({1}) : tensor.strides());
  PD_Tensor* const outputs[] = {out.get()};
  const PD_Attr attrs[] = {{"shape", PD_VALUE_INTS, sizes.size(), {.ints = sizes.data()}},
                           attr_of("value", at::native::_local_scalar_dense_cpu(converted)),
                           {"dtype", PD_VALUE_DATA_TYPE, 0, {.i = dtype_of(type)}}};
  profile_kernel("pdplug::full", tensor.device(), [&] {
    checked(PD_CallOp, "pdplug::full", nullptr, nullptr, 0, attrs, 3, outputs, 1);
  });
}

void install_tensor_ops(torch::Library& aten) {
  aten.impl("empty.memory_format", TORCH_FN(empty));
  aten.impl("empty_strided", TORCH_FN(empty_strided));
  // Models make these views by the thousand, so they are not boxed.
  aten.impl("as_strided", TORCH_FN(at::native::as_strided_tensorimpl));
  aten.impl("view", TORCH_FN(at::native::view));
  aten.impl("_reshape_alias", TORCH_FN(at::native::_reshape_alias));
  for (const char* name : {"unfold", "view_as_real", "view_as_complex", "set_.source_Storage",
                           "set_.source_Tensor", "is_set_to"}) {
    aten.impl(name, boxed<describe>());
  }
  aten.impl("resize_", boxed<resize>());
  aten.impl("set_", boxed<set_empty>());
  aten.impl("set_.source_Storage_storage_offset", boxed<set_storage>());
  aten.impl("_copy_from", boxed<copy_from>());
  aten.impl("_local_scalar_dense", boxed<read_item>());
  aten.impl("fill_.Scalar", boxed<fill>());
  aten.impl("fill_.Tensor", boxed<fill_from_tensor>());
  aten.impl("zero_", boxed<zero>());
  aten.impl("record_stream", boxed<record_stream>());
}

}  // namespace bridge
