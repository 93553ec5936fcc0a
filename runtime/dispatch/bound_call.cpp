#include "dispatch/bound_call.hpp"

using namespace pdplug;

namespace {

// What one of pdplug's elementwise ops gives for inputs that all have `dtype`, whatever their dims
// so long as those are equal. Nothing if it refuses them.
std::optional<PD_DataType> elementwise_result(const Schema& op, Attrs attrs,
                                              PD_DataType dtype) try {
  if (!op.has(Schema::kElementwise) || op.info().tier == 0) return std::nullopt;
  Tensor input;
  Tensor output;
  input.describe(dtype, {});
  const std::vector<Tensor*> inputs(op.inputs.size(), &input);
  Tensor* const address = &output;
  InferredOutputs inferred({&address, 1});
  inferred.run(op, inputs, attrs, dtype);
  return inferred.at(0, 0).dtype();
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

PD_BoundOp::PD_BoundOp(const CallRequest& request, PlaceLookup find_place)
    : call_(bind(request, find_place, arena_)) {
  const Span<const ArgDef> inputs = call_.input_defs_;
  if (!call_.host_context_ || call_.output_defs_.size() != 1 || inputs.size() > kMostPlainInputs)
    return;
  PD_DataType result = PD_DTYPE_UNDEFINED;
  if (call_.infers_) {
    if (call_.dtype_ == PD_DTYPE_UNDEFINED) return;
    const auto inferred = elementwise_result(*call_.kernel_.schema, call_.attrs_, call_.dtype_);
    if (!inferred) return;
    result = *inferred;
    needs_equal_dims_ = true;
  }
  for (size_t i = 0; i <= inputs.size(); ++i) {
    const ArgDef& def = i == 0 ? call_.output_defs_[0] : inputs[i - 1];
    TraitTest& test = i == 0 ? output_test_ : input_tests_[i - 1];
    test = def.as_it_is;
    if (!call_.infers_) continue;
    const PD_DataType dtype = i == 0 ? result : call_.dtype_;
    if (def.required_dtype != PD_DTYPE_UNDEFINED && def.required_dtype != dtype) return;
    test.require(traits::kDtypeMask, dtype);
  }
  plain_input_count_ = inputs.size();
}

[[gnu::noinline]] bool PD_BoundOp::try_into_blank(Tensors inputs, Tensor& output) const {
  if (!needs_equal_dims_ || plain_input_count_ != inputs.size() || inputs.empty() ||
      !output.is_blank() || call_.output_defs_[0].names_layout())
    return false;
  if (misfit_of(inputs) != 0) return false;
  const Dims dims = inputs[0]->dims();
  const auto is_nchw = [](const Tensor* input) { return input->layout() == PD_LAYOUT_NCHW; };
  if (!all_have({inputs.data() + 1, inputs.size() - 1}, dims) ||
      !std::all_of(inputs.begin(), inputs.end(), is_nchw))
    return false;
  const auto dtype = static_cast<PD_DataType>(output_test_.wanted & traits::kDtypeMask);
  try {
    // As on the general path it is the kernel that allocates, so one that does not always fails.
    output.reset(dtype, dims, nullptr, checked_numel(dims, dtype_size(dtype)), 0);
    Tensor* const address = &output;
    call_.invoke(*call_.host_context_, nullptr, inputs, {&address, 1});
    if (!output.is(traits::kUsable)) check_allocated(output);
  } catch (...) {
    output.replace(Tensor());
    call_.rethrow_with_context();
  }
  return true;
}

void pdplug::keep_default_call(const Op& op, const Tensor& first_input,
                               PlaceLookup find_place) noexcept try {
  // The slot comes first: if a plugin loads meanwhile, this fills one that is no longer read.
  std::atomic<const BoundCall*>* slot = default_call_slot(op, first_input);
  if (!slot || slot->load() || op.schema.key_input() != 0) return;
  auto made = std::make_unique<const BoundCall>(
      CallRequest{op, host_device(), first_input.dtype(), PD_LAYOUT_NCHW, {}}, find_place);
  const BoundCall* none = nullptr;
  if (slot->compare_exchange_strong(none, made.get())) std::ignore = made.release();
} catch (const std::exception&) {
  return;  // the next call looks its kernel up again
}
