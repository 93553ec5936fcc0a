// The small functions that mappings share.
#include <ATen/native/TypeProperties.h>
#include <c10/util/accumulate.h>
#include <c10/util/strides.h>

#include "mapping.hpp"

namespace bridge {

namespace {

// Whether this thread is in a mapping below autograd, where the dispatcher may be passed by.
bool is_below_autograd() {
  return c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::ADInplaceOrView);
}

}  // namespace

Tensor converted(const Tensor& x, ScalarType type) {
  if (!x.defined() || x.scalar_type() == type) return x;
  if (!is_below_autograd() || x.is_cpu() || !x.is_contiguous()) return x.to(type);
  Tensor result = new_tensor(x.device(), type, x.sizes());
  copy_tensor(result, x);
  return result;
}

Tensor widen(const Tensor& x) { return x.defined() ? converted(x, wide(x.scalar_type())) : x; }

Tensor scalar_on(c10::Device device, ScalarType type, const Scalar& value) {
  Tensor result = new_tensor(device, type, {});
  fill_tensor(result, value);
  return result;
}

double greatest_finite(ScalarType type) {
  if (type == at::kHalf) return std::numeric_limits<c10::Half>::max();
  if (type == at::kBFloat16) return std::numeric_limits<c10::BFloat16>::max();
  return type == at::kFloat ? std::numeric_limits<float>::max()
                            : std::numeric_limits<double>::max();
}

ScalarType result_type(Values operands) {
  at::native::ResultTypeState state;
  for (const IValue& value : operands) {
    if (value.isScalar()) state = at::native::update_result_type_state(value.toScalar(), state);
    for_each_tensor(value, [&](const Tensor& tensor) {
      state = at::native::update_result_type_state(tensor, state);
    });
  }
  return at::native::result_type(state);
}

Tensor view_of(const Tensor& x, IntArrayRef sizes, IntArrayRef strides) {
  Tensor view = at::detail::make_tensor<c10::TensorImpl>(
      c10::TensorImpl::VIEW, c10::Storage(x.storage()), x.key_set(), x.dtype());
  view.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, x.storage_offset());
  return view;
}

Tensor reshaped(const Tensor& x, IntArrayRef sizes) {
  if (!x.defined() || x.sizes() == sizes) return x;
  if (!x.is_contiguous() || c10::multiply_integers(sizes) != x.numel()) return x.reshape(sizes);
  return view_of(x, sizes, c10::contiguous_strides(sizes));
}

void require_floats(std::initializer_list<std::reference_wrapper<const Tensor>> tensors) {
  const Tensor& first = *tensors.begin();
  require(first.defined() && first.is_floating_point());
  for (const Tensor& tensor : tensors)
    require(!tensor.defined() || (tensor.dtype() == first.dtype() && !tensor.is_cpu()));
}

int64_t axis_of(const Tensor& x, int64_t dim) {
  require(-x.dim() <= dim && dim < x.dim());
  return dim < 0 ? dim + x.dim() : dim;
}

bool is_channels_last(const Tensor& x) {
  return x.suggest_memory_format() != c10::MemoryFormat::Contiguous;
}

Tensor in_format(const Tensor& result, bool channels_last) {
  if (!channels_last) return result.contiguous();
  return result.contiguous(result.dim() == 4 ? c10::MemoryFormat::ChannelsLast
                                             : c10::MemoryFormat::ChannelsLast3d);
}

}  // namespace bridge
