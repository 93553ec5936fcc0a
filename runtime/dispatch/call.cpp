#include "dispatch/call.hpp"

#include "dispatch/composite.hpp"
#include "dispatch/fallback.hpp"
#include "ops/attribute_words.hpp"
#include "ops/inference.hpp"

namespace pdplug {
namespace {

const Tensor* first_tensor(Tensors arguments, bool (*wanted)(const Tensor&)) {
  const Tensor* first = nullptr;
  for_each_tensor(arguments, [&](const Tensor& tensor) {
    if (!first && wanted(tensor)) first = &tensor;
  });
  return first;
}

bool has_dtype(const Tensor& tensor) { return tensor.dtype() != PD_DTYPE_UNDEFINED; }
bool has_storage(const Tensor& tensor) { return tensor.storage() != nullptr; }

PD_DataType dtype_from_attrs(const CallRequest& request, Attrs attrs) {
  for (const Attr& attr : attrs) {
    if (attr.kind == PD_ARG_TYPE_DATA_TYPE && attr.dtype() != PD_DTYPE_UNDEFINED)
      return attr.dtype();
  }
  if (request.dtype != PD_DTYPE_UNDEFINED) return request.dtype;
  const bool by_scalars =
      request.output_dtype == PD_DTYPE_UNDEFINED && request.op.schema.has(Schema::kKeyedByScalars);
  return by_scalars ? dtype_of_scalars(attrs) : request.output_dtype;
}

}  // namespace

[[gnu::flatten]] void Call::pack_attrs(Arena& arena) {
  size_t count = 0;
  for (const Attr& attr : attrs) for_each_word(attr, [&](uint64_t) { ++count; });
  const Span<uint64_t> words = arena.make<uint64_t>(count);
  uint64_t* next = words.data();
  for (const Attr& attr : attrs) for_each_word(attr, [&](uint64_t word) { *next++ = word; });
  for (const uint64_t word : words) hash = hash * 31 + word + (word >> 32);
  attr_words = words;
}

Attrs detail::convert_attrs_of(const Schema& schema, Span<const PD_Attr> attrs,
                               PlaceLookup find_place, Arena& arena) try {
  return convert_attrs(schema, attrs, find_place, arena);
} catch (const Error&) {
  rethrow_in("op ", quote(schema.name));
}

const Kernel& detail::choose_kernel(const CallRequest& request, PD_DataType dtype) {
  const Kernel* kernel = request.op.find_kernel(request.device.type(), dtype, request.layout);
  if (!kernel) kernel = find_composite(request.op, request.device.type(), dtype);
  return kernel ? *kernel : fallback_kernel(request.op, request.device, dtype, request.layout);
}

// An attribute may choose the kernel, so the attributes are converted before that is known.
Call detail::bind_by_attrs(const CallRequest& request, PlaceLookup find_place, Arena& arena) {
  const Schema& definition = request.op.meaning_on(request.device.type());
  Attrs attrs = convert_attrs_of(definition, request.attrs, find_place, arena);
  const PD_DataType dtype = dtype_from_attrs(request, attrs);
  const Kernel& kernel = choose_kernel(request, dtype);
  if (kernel.schema != &definition)
    attrs = convert_attrs_of(*kernel.schema, request.attrs, find_place, arena);
  return {kernel, request.device, attrs, dtype, arena};
}

CallRequest detail::search_tensors(const Op& op, Device* device, Tensors inputs,
                                   Span<const PD_Attr> attrs, Tensors outputs) {
  if (!device) {
    const Tensor* placed = first_tensor(inputs, has_storage);
    if (!placed) placed = first_tensor(outputs, has_storage);
    device = placed ? &device_of(*placed->place()) : &host_device();
  }
  CallRequest request{op, *device, PD_DTYPE_UNDEFINED, PD_LAYOUT_NCHW, attrs};
  const size_t skipped = op.schema.key_input() < inputs.size() ? op.schema.key_input() : 0;
  if (const Tensor* key =
          first_tensor({inputs.data() + skipped, inputs.size() - skipped}, has_dtype)) {
    request.dtype = key->dtype();
    request.layout = key->layout();
  } else {
    // With no tensor to choose a kernel by, say what is wrong with the inputs, if anything is.
    try {
      check_arguments(op.schema, inputs, outputs);
      for (size_t i = 0; i < inputs.size(); ++i) {
        for_each_tensor(inputs[i], [&](const Tensor&) {
          fail(PD_ERROR_INVALID_ARGUMENT, "input ", quote(op.schema.inputs[i].name),
               " is a blank tensor, with no dtype");
        });
        if (inputs[i] && !op.schema.inputs[i].is_optional() && op.schema.is_builtin())
          fail(PD_ERROR_INVALID_ARGUMENT, "input ", quote(op.schema.inputs[i].name),
               " is an empty list");
      }
    } catch (const Error&) {
      rethrow_in("op ", quote(op.schema.name));
    }
    if (const Tensor* output = first_tensor(outputs, has_dtype))
      request.output_dtype = output->dtype();
  }
  return request;
}

}  // namespace pdplug
