#include "copy/copy.hpp"

#include "device/allocate.hpp"
#include "dispatch/fallback.hpp"
#include "dispatch/launch.hpp"

namespace pdplug {
namespace {

struct MovementOps {
  const Op& cast = find_op("pdplug::cast");
  const Op& contiguous = find_op("pdplug::contiguous");
  const Op& strided_copy = find_op("pdplug::strided_copy");
};

const MovementOps& ops() {
  static Lazy<const MovementOps> found;
  return found.get();
}

Device& device_holding(const Tensor& tensor) { return device_of(*tensor.place()); }
bool packed(const Tensor& tensor) {
  return tensor.is(traits::kContiguous) || is_packed(tensor.dims(), tensor.strides());
}

bool same_bytes(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && same_strides(a.dims(), a.strides(), b.strides()) && packed(a);
}

const Kernel* kernel_for(const Op& op, const Device& device, PD_DataType dtype) {
  return op.find_kernel(device.type(), dtype, PD_LAYOUT_STRIDED);
}

// The device's kernel that casts and changes strides in one pass, if it has one.
const Kernel* fused_kernel(const Device& device, PD_DataType from) {
  const Kernel* cast = kernel_for(ops().cast, device, from);
  return cast && cast->args.inputs[0].takes_strides() && cast->args.outputs[0].takes_strides()
             ? cast
             : nullptr;
}

// The recorder of either side of a copy, or null.
std::shared_ptr<Recorder> recorder_of_copy(const Tensor& dst, const Tensor& src) {
  if (!recorders_exist()) return nullptr;
  const std::shared_ptr<Recorder> of_target = recorder_for(device_holding(dst));
  const std::shared_ptr<Recorder> of_source = recorder_for(device_holding(src));
  if (of_target && of_source && of_target != of_source)
    of_target->refuse("a copy from another recording");
  return of_target ? of_target : of_source;
}

void move_bytes(const Tensor& dst, const Tensor& src, Blocking blocking) {
  if (const auto recorder = recorder_of_copy(dst, src);
      recorder && recorder->take_transfer(dst, src))
    return;
  if (!trace::is_on()) return transfer(dst, src, blocking);
  const trace::Time begin = trace::begin_copy(dst, src);
  transfer(dst, src, blocking);
  trace::add_copy(dst, src, begin);
}

Tensor packed_like(const Tensor& model, Device& device) {
  return make_tensor(device, model.dtype(), model.dims(),
                     packed_strides_like(model.dims(), model.strides()).data());
}

// Allocates a tensor on another place, with the same strides and extent.
Tensor mirror(const Tensor& tensor, Device& device) {
  Tensor result = make_tensor(device, tensor.dtype(), tensor.dims(), tensor.strides().data());
  move_bytes(result, tensor, Blocking::kYes);
  return result;
}

// The same memory as uint8, with one more dim for the bytes of an element.
Tensor as_bytes(const Tensor& tensor) {
  DimArray dims;
  DimArray strides;
  for (size_t i = 0; i < tensor.rank(); ++i) {
    if (tensor.dims()[i] == 1) continue;  // which leaves room, as the element count fits in int64
    dims.push_back(tensor.dims()[i]);
    strides.push_back(tensor.strides()[i] * tensor.element_size());
  }
  dims.push_back(tensor.element_size());
  strides.push_back(1);
  Tensor bytes(tensor);
  bytes.describe(PD_DTYPE_UINT8, dims, strides.data());
  return bytes;
}

// The kernel gets its own handles, since it may redescribe an output. If it refuses the call, there
// is no fallback to the CPU: falling back makes copies, so it would recurse.
bool try_kernel(const Kernel& kernel, Attrs attrs, Tensor dst, Tensor src) {
  Tensor* const input = &src;
  Tensor* const output = &dst;
  Arena arena;
  const Call call(kernel, device_holding(dst), attrs, src.dtype(), arena);
  return run_unless_refused(call, {&input, 1}, {&output, 1});
}

Attr integer_attr(ArgKind kind, int64_t value) {
  return {kind, {PD_Scalar{PD_DTYPE_INT64, {value}}}};
}

Attr list_attr(Dims values) {
  Attr attr{PD_ARG_TYPE_LIST_INT64, {}};
  attr.array = {{values.size(), const_cast<int64_t*>(values.data())}};
  return attr;
}

// False if the device has no kernel that will do the job.
bool copy_with_kernel(const Tensor& dst, const Tensor& src) {
  const Device& device = device_holding(dst);
  const Kernel* cast = dst.dtype() == src.dtype() ? fused_kernel(device, src.dtype())
                                                  : kernel_for(ops().cast, device, src.dtype());
  if (cast) {
    Attr dtype = integer_attr(PD_ARG_TYPE_DATA_TYPE, dst.dtype());
    if (try_kernel(*cast, {&dtype, 1}, dst, src)) return true;
  }
  if (dst.dtype() != src.dtype()) return false;
  if (const Kernel* kernel = kernel_for(ops().contiguous, device, src.dtype());
      kernel && dst.is(traits::kContiguous) && try_kernel(*kernel, {}, dst, src)) {
    return true;
  }
  const Kernel* kernel = kernel_for(ops().strided_copy, device, src.dtype());
  std::array attrs{list_attr(dst.dims()), list_attr(dst.strides()),
                   integer_attr(PD_ARG_TYPE_INT64, dst.offset())};
  return kernel && try_kernel(*kernel, attrs, dst, src);
}

void copy_misaligned(const Tensor& dst, const Tensor& src) {
  if (dst.dtype() == src.dtype()) return copy(as_bytes(dst), as_bytes(src), Blocking::kNo);
  const Tensor aligned = packed_like(src.is(traits::kAligned) ? dst : src, device_holding(dst));
  copy(aligned, src, Blocking::kNo);
  copy(dst, aligned, Blocking::kNo);
}

void copy_within(const Tensor& dst, const Tensor& src) {
  Device& device = device_holding(dst);
  const bool aligned = dst.is(traits::kAligned) && src.is(traits::kAligned);
  if (dst.may_overlap(src)) {
    if (dst.dtype() == src.dtype() && dst.same_elements(src)) return;
    const Tensor saved = packed_like(src, device);
    copy_within(saved, src);
    return copy_within(dst, saved);
  }
  // A kernel is preferred even for plain bytes: the host's uses threads, and a device's is queued.
  if (aligned && copy_with_kernel(dst, src)) return;
  if (same_bytes(dst, src)) return move_bytes(dst, src, Blocking::kNo);
  if (!aligned) return copy_misaligned(dst, src);

  const Op& missing = dst.dtype() == src.dtype() ? ops().strided_copy : ops().cast;
  if (device.is_host()) missing.fail_without_kernel(device, src.dtype());
  fallback_kernel(missing, device, src.dtype(), PD_LAYOUT_STRIDED);
  run_fallback(missing.schema.name, device, src.dtype(), [&] {
    const Tensor result =
        packed(dst) ? packed_like(dst, host_device()) : mirror(dst, host_device());
    copy_within(result, mirror(src, host_device()));
    move_bytes(dst, result, Blocking::kYes);
  });
}

// Copies a large tensor in slices that each fit a staging buffer. The slices are cut across the
// outermost dim of `model`, which is one of the two tensors. If that is packed, so are its slices.
void copy_in_slices(const Tensor& dst, const Tensor& src, const Tensor& model, size_t bytes,
                    Blocking blocking) {
  size_t slowest = 0;
  const auto pace = [&](size_t d) {
    return model.dims()[d] > 1 ? std::abs(model.strides()[d]) : -1;
  };
  for (size_t d = 1; d < model.rank(); ++d) {
    if (pace(d) > pace(slowest)) slowest = d;
  }
  const int64_t length = model.dims()[slowest];
  const auto step = static_cast<int64_t>(std::max<size_t>(kStagingBytes / (bytes / length), 1));
  std::vector<int64_t> dims(model.dims().begin(), model.dims().end());
  for (int64_t start = 0; start < length; start += step) {
    dims[slowest] = std::min(step, length - start);
    const auto slice = [&](const Tensor& whole) {
      return whole.with_geometry(
          dims, whole.strides().data(),
          whole.offset() + start * whole.strides()[slowest] * whole.element_size());
    };
    copy(slice(dst), slice(src), blocking);
  }
}

// A copy between places that also converts. Only packed bytes cross the bus, and only once. The
// conversion runs on the source or else the destination, if it has a kernel, or else on the host.
void copy_across(const Tensor& dst, const Tensor& src, Blocking blocking) {
  if (same_bytes(dst, src)) return move_bytes(dst, src, blocking);
  Device& from = device_holding(src);
  Device& to = device_holding(dst);
  const auto in_two_steps = [&](const Tensor& model, Device& device) {
    const auto bytes = static_cast<size_t>(model.numel() * model.element_size());
    if (bytes > kStagingBytes) {
      // A queued upload of pageable memory would keep a pinned copy of every slice.
      const bool pageable = from.is_host() && (device.is_host() || !src.storage()->pinned_for);
      return copy_in_slices(dst, src, model, bytes, pageable ? Blocking::kYes : blocking);
    }
    const Tensor middle = packed_like(model, device);
    copy(middle, src, blocking);
    copy(dst, middle, blocking);
  };
  const bool source_converts = !from.is_host() && fused_kernel(from, src.dtype());
  const bool target_converts = to.is_host() || fused_kernel(to, src.dtype());
  if (!source_converts && packed(src) && target_converts) return in_two_steps(src, to);
  if (!packed(dst)) return in_two_steps(dst, to);
  if (source_converts || from.is_host()) return in_two_steps(dst, from);
  copy(dst, mirror(src, host_device()), blocking);
}

}  // namespace

void copy(const Tensor& dst, const Tensor& src, Blocking blocking) {
  src.check_usable();
  dst.check_writable();
  if (!equal(dst.dims(), src.dims())) {
    fail(PD_ERROR_INVALID_ARGUMENT, "cannot copy a tensor of shape ", src.dims(),
         " into one of shape ", dst.dims());
  }
  if (dst.numel() == 0) return;
  if (recorders_exist()) {
    const std::shared_ptr<Recorder> recorder = recorder_of_copy(dst, src);
    if (recorder && recorder->take_copy(dst, src, blocking)) return;
    check_has_values(src);
    check_has_values(dst);
  }
  if (dst.place() == src.place()) return copy_within(dst, src);
  copy_across(dst, src, blocking);
}

}  // namespace pdplug
