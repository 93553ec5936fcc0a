// `to`: what the result should be like. The copying itself is in copy.cpp.
#include "copy/copy.hpp"
#include "device/allocate.hpp"

namespace pdplug {
namespace {

DimArray strides_for(const Tensor& tensor, PD_MemoryFormat format) {
  if (format == PD_FORMAT_PRESERVE) return packed_strides_like(tensor.dims(), tensor.strides());
  const bool channels_last =
      format == PD_FORMAT_CHANNELS_LAST || format == PD_FORMAT_CHANNELS_LAST_3D;
  if (!channels_last && format != PD_FORMAT_CONTIGUOUS) {
    fail(PD_ERROR_INVALID_ARGUMENT, "no memory format has the value ",
         static_cast<int64_t>(format));
  }
  const size_t rank = format == PD_FORMAT_CHANNELS_LAST ? 4 : 5;
  if (channels_last && tensor.rank() != rank) {
    fail(PD_ERROR_INVALID_ARGUMENT, "the memory format channels_last", rank == 5 ? "_3d" : "",
         " needs rank ", rank, ", but the shape is ", tensor.dims());
  }
  DimArray order;
  if (channels_last) order.push_back(1);
  for (size_t i = tensor.rank(); i-- > 0;) {
    if (!channels_last || i != 1) order.push_back(static_cast<int64_t>(i));
  }
  return strides_in_order(tensor.dims(), order);
}

// The device that the data comes from, or else the one loaded last, as the likeliest destination.
Device& pinning_device(Device& source) {
  if (can_pin(source)) return source;
  const std::vector<Device*> devices = all_devices();
  for (auto device = devices.rbegin(); device != devices.rend(); ++device) {
    if (can_pin(**device)) return *(*device)->type().devices[0];
  }
  fail(PD_ERROR_UNSUPPORTED, "pinned memory needs a device that provides it, and none is loaded");
}

}  // namespace

Tensor to(const Tensor& tensor, const ToOptions& options) {
  tensor.check_usable();
  check_dtype_or_undefined(options.dtype);
  Device& source = device_of(*tensor.place());
  Device& target = options.device ? *options.device : source;
  const PD_DataType dtype = options.dtype == PD_DTYPE_UNDEFINED ? tensor.dtype() : options.dtype;
  const bool non_blocking = (options.flags & PD_TO_NON_BLOCKING) != 0;
  const bool pin = (options.flags & PD_TO_PINNED) != 0;
  if (pin && !target.is_host())
    fail(PD_ERROR_INVALID_ARGUMENT, "only host memory can be pinned, but the target is ",
         target.name);

  const DimArray strides = strides_for(tensor, options.format);
  const bool in_format = options.format == PD_FORMAT_PRESERVE ||
                         same_strides(tensor.dims(), tensor.strides(), strides);
  if (&target == &source && dtype == tensor.dtype() && in_format && !(options.flags & PD_TO_COPY) &&
      (!pin || tensor.storage()->pinned_for)) {
    return tensor;
  }

  Tensor result;
  result.describe(dtype, tensor.dims(), strides.data());
  result.set_layout(tensor.layout());
  // A download can run in the background only into pinned memory.
  if (pin || (non_blocking && target.is_host() && can_pin(source))) {
    allocate_pinned(result, pinning_device(source));
  } else {
    allocate(result, target);
  }
  copy(result, tensor, non_blocking ? Blocking::kNo : Blocking::kYes);
  return result;
}

}  // namespace pdplug
