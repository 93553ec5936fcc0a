#include "dispatch/call.hpp"

#include "dispatch/fallback.hpp"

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

Attrs convert_for(const Schema& schema, Span<const PD_Attr> attrs, PlaceLookup find_place,
                  Arena& arena) try {
  return convert_attrs(schema, attrs, find_place, arena);
} catch (const Error&) {
  rethrow_in("op ", quote(schema.name));
}

PD_DataType dtype_from_attrs(const CallRequest& request, Attrs attrs) {
  for (const Attr& attr : attrs) {
    if (attr.kind == PD_ARG_TYPE_DATA_TYPE && attr.dtype() != PD_DTYPE_UNDEFINED)
      return attr.dtype();
  }
  if (request.dtype != PD_DTYPE_UNDEFINED) return request.dtype;
  const bool by_scalars =
      request.last_resort == PD_DTYPE_UNDEFINED && request.op.schema.has(Schema::kKeyedByScalars);
  return by_scalars ? dtype_of_scalars(attrs) : request.last_resort;
}

}  // namespace

Call::Call(const Kernel& kernel, Device& device, Attrs attrs, PD_DataType dtype)
    : kernel_(kernel),
      input_defs_(kernel.args.inputs),
      output_defs_(kernel.args.outputs),
      host_context_(device.is_host() && !kernel.schema->has(Schema::kWritesView) && !trace::is_on()
                        ? device.streams().default_stream().context()
                        : nullptr),
      infers_(kernel.schema->infer() != nullptr),
      attrs_(attrs),
      device_(device),
      dtype_(dtype) {}

bool Call::outputs_match_inference(Tensors inputs, Tensors outputs) const {
  InferredOutputs inferred(outputs);
  inferred.run(*kernel_.schema, inputs, attrs_, dtype_);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& meta = inferred.at(i, 0);
    if (meta.dtype() != outputs[i]->dtype() || !equal(meta.dims(), outputs[i]->dims()))
      return false;
  }
  return true;
}

void Call::rethrow_with_context() const {
  rethrow_in("op ", quote(kernel_.schema->name), " on ", device_.name, " (plugin ",
             quote(kernel_.plugin), ")");
}

Call bind(const CallRequest& request, PlaceLookup find_place, Arena& arena) {
  const Op& op = request.op;
  const bool by_input = request.dtype != PD_DTYPE_UNDEFINED && !op.schema.inputs.empty();
  Attrs attrs = by_input ? Attrs() : convert_for(op.schema, request.attrs, find_place, arena);
  const PD_DataType dtype = by_input ? request.dtype : dtype_from_attrs(request, attrs);
  const Kernel* kernel = op.find_kernel(request.device.type(), dtype, request.layout);
  if (!kernel) kernel = &fallback_kernel(op, request.device, dtype, request.layout);
  if (by_input || kernel->schema != &op.schema)
    attrs = convert_for(*kernel->schema, request.attrs, find_place, arena);
  return {*kernel, request.device, attrs, dtype};
}

void call_op(const Op& op, Device* device, Tensors inputs, Span<const PD_Attr> attrs,
             Tensors outputs, PlaceLookup find_place) {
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
        if (inputs[i] && !op.schema.inputs[i].is_optional() && op.schema.info().tier > 0)
          fail(PD_ERROR_INVALID_ARGUMENT, "input ", quote(op.schema.inputs[i].name),
               " is an empty list");
      }
    } catch (const Error&) {
      rethrow_in("op ", quote(op.schema.name));
    }
    if (const Tensor* output = first_tensor(outputs, has_dtype))
      request.last_resort = output->dtype();
  }
  Arena arena;
  bind(request, find_place, arena)(inputs, outputs);
}

}  // namespace pdplug
