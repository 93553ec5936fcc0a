#include "ops/inference.hpp"

#include "core/error.hpp"

namespace pdplug {
namespace {

void check_group(const Signature& op, const char* role, const std::vector<Argument>& declared,
                 Tensors given) {
  if (given.size() != declared.size()) {
    fail(PD_ERROR_WRONG_TYPE, "expected ", declared.size(), " ", role,
         declared.size() == 1 ? "" : "s", ", got ", given.size(), "; the op is ", op.text());
  }
  for (size_t i = 0; i < given.size(); ++i) {
    if (!given[i] && !declared[i].is_optional())
      fail(PD_ERROR_INVALID_ARGUMENT, role, " ", quote(declared[i].name), " is null");
    if (given[i] && given[i]->is_list() != declared[i].is_list()) {
      fail(PD_ERROR_WRONG_TYPE, role, " ", quote(declared[i].name),
           declared[i].is_list() ? ": expected a list of tensors, got one tensor"
                                 : ": expected a tensor, got a list of tensors");
    }
  }
}

}  // namespace

void check_arguments(const Signature& op, Tensors inputs, Tensors outputs) {
  check_group(op, "input", op.inputs, inputs);
  check_group(op, "output", op.outputs, outputs);
}

void infer_op(const Schema& schema, Tensors inputs, Span<const PD_Attr> attrs, Tensors outputs,
              PlaceLookup find_place) try {
  if (!schema.infer()) fail(PD_ERROR_UNSUPPORTED, "it has no shape inference");
  check_arguments(schema, inputs, outputs);
  // Inference may change any meta tensor, so it gets the inputs as copies, which are not meta.
  std::vector<Tensor> copies(inputs.size());
  std::vector<Tensor*> fixed_inputs(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    if (inputs[i]->dtype() == PD_DTYPE_UNDEFINED)
      fail(PD_ERROR_WRONG_TYPE, "input ", quote(schema.inputs[i].name), " has no dtype");
    fixed_inputs[i] = &(copies[i] = *inputs[i]);
  }
  Arena arena;
  InferredOutputs inferred(outputs);
  inferred.run(schema, fixed_inputs, convert_attrs(schema, attrs, find_place, arena),
               schema.has(Schema::kKeyedByScalars) ? outputs[0]->dtype() : PD_DTYPE_UNDEFINED);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i]) outputs[i]->reserve_for(inferred.at(i, 0));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i]) *outputs[i] = inferred.at(i, 0);
  }
} catch (const Error&) {
  rethrow_in("op ", quote(schema.name));
}

Tensor& InferredOutputs::make_meta() {
  if (made_ < kInline) return *::new (&inline_metas_[made_++].tensor) Tensor(Tensor::Kind::kMeta);
  return *more_metas_.emplace_back(std::make_unique<Tensor>(Tensor::Kind::kMeta));
}

// Delegating makes the destructor run if this throws.
InferredOutputs::InferredOutputs(Tensors outputs) : InferredOutputs() {
  if (outputs.size() > kInline) more_addresses_.resize(outputs.size());
  Tensor** addresses = outputs.size() > kInline ? more_addresses_.data() : inline_addresses_.data();
  for (size_t i = 0; i < outputs.size(); ++i) {
    addresses[i] = &make_meta();
    if (!outputs[i] || !outputs[i]->is_list()) continue;
    std::vector<Tensor*> items(outputs[i]->items().size());
    for (Tensor*& item : items) item = &make_meta();
    addresses[i]->make_list(items);
  }
  metas_ = {addresses, outputs.size()};
}

void InferredOutputs::run(const Schema& schema, Tensors inputs, Attrs attrs, PD_DataType key) {
  PD_InferMetaContext context{inputs, attrs, metas_, schema, key};
  FailureScope::run(PD_ERROR_INVALID_ARGUMENT, [&] { schema.infer()(&context); });
  for (size_t i = 0; i < metas_.size(); ++i) {
    for_each_tensor(metas_[i], [&](const Tensor& meta) {
      if (meta.dtype() != PD_DTYPE_UNDEFINED || schema.outputs[i].is_optional()) return;
      fail(PD_ERROR_KERNEL, "shape inference gave the output ", quote(schema.outputs[i].name),
           " no dtype");
    });
  }
}

}  // namespace pdplug
