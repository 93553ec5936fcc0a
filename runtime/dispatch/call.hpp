// Binding: the first of a call's three steps. It chooses the kernel or composite, and converts the
// attributes. Planning (plan.hpp) then looks at the tensors' descriptions, and launching
// (launch.hpp) runs the kernel on their memory.
#pragma once

#include "dispatch/registry.hpp"
#include "ops/attributes.hpp"

namespace pdplug {

// All of a call but its tensors. It borrows its attributes, and may be used on any thread.
struct Call {
  // `kernel` may be the host's when `device` is not, and then the call falls back to it. `dtype` is
  // the one that it was chosen for. `arena` must outlive the call.
  Call(const Kernel& kernel, Device& device, Attrs attrs, PD_DataType dtype, Arena& arena)
      : kernel(kernel),
        device(device),
        attrs(attrs),
        dtype(dtype),
        infers(kernel.schema->infer() != nullptr),
        hash(reinterpret_cast<uintptr_t>(&kernel) + device.serial) {
    if (infers && !attrs.empty()) pack_attrs(arena);
  }

  const Schema& schema() const { return *kernel.schema; }
  bool falls_back() const {
    return kernel.backend != device.type().index && kernel.backend != Kernel::kAnyBackend;
  }
  Device& kernel_device() const { return falls_back() ? host_device() : device; }

  const Kernel& kernel;
  Device& device;
  Attrs attrs;
  PD_DataType dtype;
  bool infers;  // whether the op has shape inference

  // For the plan cache: the attributes' values in a row, if inference could read them.
  Span<const uint64_t> attr_words;
  uint64_t hash;

 private:
  void pack_attrs(Arena& arena);
};

struct CallRequest {
  const Op& op;
  Device& device;
  PD_DataType dtype;  // if undefined, the op's dtype attribute decides
  PD_DataLayout layout;
  Span<const PD_Attr> attrs;
  PD_DataType output_dtype = PD_DTYPE_UNDEFINED;  // decides if neither of those does
};

namespace detail {
Call bind_by_attrs(const CallRequest& request, PlaceLookup find_place, Arena& arena);
CallRequest search_tensors(const Op& op, Device* device, Tensors inputs, Span<const PD_Attr> attrs,
                           Tensors outputs);
Attrs convert_attrs_of(const Schema& schema, Span<const PD_Attr> attrs, PlaceLookup find_place,
                       Arena& arena);
const Kernel& choose_kernel(const CallRequest& request, PD_DataType dtype);
}  // namespace detail

// The attributes are converted into `arena`.
[[gnu::always_inline]] inline Call bind(const CallRequest& request, PlaceLookup find_place,
                                        Arena& arena) {
  if (request.dtype == PD_DTYPE_UNDEFINED || request.op.schema.inputs.empty())
    return detail::bind_by_attrs(request, find_place, arena);
  const Kernel* kernel =
      request.op.usual_kernel(request.device.type(), request.dtype, request.layout);
  if (!kernel) kernel = &detail::choose_kernel(request, request.dtype);
  const Schema& schema = *kernel->schema;
  const Attrs attrs = request.attrs.empty() && schema.attrs.empty()
                          ? Attrs()
                          : detail::convert_attrs_of(schema, request.attrs, find_place, arena);
  return {*kernel, request.device, attrs, request.dtype, arena};
}

// The request for a call by name, whose tensors give the dtype, and the device if that is null.
[[gnu::always_inline]] inline CallRequest request_for(const Op& op, Device* device, Tensors inputs,
                                                      Span<const PD_Attr> attrs, Tensors outputs) {
  const Tensor* first = inputs.empty() ? nullptr : inputs[0];
  if (!first || !first->is(traits::kUsable) || op.schema.key_input() != 0)
    return detail::search_tensors(op, device, inputs, attrs, outputs);
  return {op, device ? *device : device_of(*first->place()), first->dtype(), first->layout(),
          attrs};
}

}  // namespace pdplug
