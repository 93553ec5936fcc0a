// The calls target's steps that run ops and their inference.
#include <algorithm>

#include "sequence.hpp"

namespace fuzz {
namespace {

// By name. A name that a mutation has spoilt leads to some other op, and only "" leads to none.
const PD_OpInfo* choose_op(Choices& choices) {
  static const std::vector<const PD_OpInfo*> ops = [] {
    std::vector<const PD_OpInfo*> all;
    for (size_t i = 0; const PD_OpInfo* op = PD_GetOpAt(i); ++i) {
      // Not sim's controls, which would stall a stream, or change the device for later inputs.
      if (op->tier > 0) all.push_back(op);
    }
    return all;
  }();
  const std::string name = choices.text();
  const auto named =
      std::find_if(ops.begin(), ops.end(), [&](auto op) { return name == op->name; });
  if (named != ops.end()) return *named;
  return name.empty() ? nullptr : ops[std::hash<std::string>()(name) % ops.size()];
}

std::vector<const char*> attribute_names(const PD_OpInfo* op) {
  std::vector<const char*> names(op ? op->attr_count : 0);
  for (size_t i = 0; i < names.size(); ++i) names[i] = op->args[op->input_count + i]->name;
  return names;
}

class Metas {
 public:
  // Null if the description is refused.
  void add(PD_DataType dtype, const Integers& dims) {
    PD_MetaTensor* meta = owned_.emplace_back(PD_NewMetaTensor()).get();
    const bool described =
        succeeds(PD_MetaTensorSetDataType, meta, dtype) &&
        succeeds(PD_MetaTensorSetDims, meta, static_cast<int64_t>(dims.size()), dims.data());
    handles.push_back(described ? meta : nullptr);
  }

  void add_like(const PD_Tensor* tensor) {
    if (!tensor) return handles.push_back(nullptr);
    const Description described(tensor);
    add(described.view.dtype, described.dims);
  }

  PD_DataType dtype(size_t i) const { return must(PD_MetaTensorGetPDDataType, handles[i]); }

  Integers dims(size_t i) const {
    Integers result(must(PD_MetaTensorGetNumDims, handles[i]));
    for (size_t d = 0; d < result.size(); ++d) result[d] = must(PD_MetaTensorGetDim, handles[i], d);
    return result;
  }

  std::vector<PD_MetaTensor*> handles;

 private:
  std::vector<Owned<PD_MetaTensor>> owned_;
};

bool run_inference(const Request& request, const Metas& inputs, const Metas& outputs) {
  const std::vector<PD_Attr>& attrs = request.attrs.list();
  return succeeds(PD_InferOp, request.op.c_str(), inputs.handles.data(), inputs.handles.size(),
                  attrs.data(), attrs.size(), outputs.handles.data(), outputs.handles.size());
}

bool run_by_name(const Request& request, PD_Place* place, const Handles& inputs,
                 const Handles& outputs) {
  const std::vector<PD_Attr>& attrs = request.attrs.list();
  return succeeds(PD_CallOp, request.op.c_str(), place, inputs.data(), inputs.size(), attrs.data(),
                  attrs.size(), outputs.data(), outputs.size());
}

// The plainest form of a call: by name on the host, with each tensor packed in a block of its own.
// Any other form must give the same values, and here ASan sees a kernel that is out by one byte.
class PlainCall {
 public:
  void add_input(const PD_Tensor* tensor) { inputs_.push_back(copy_of(tensor)); }

  void add_input_list(const Handles& items) {
    Handles copies;
    for (const PD_Tensor* item : items) copies.push_back(copy_of(item));
    if (!whole_) return;
    inputs_.push_back(
        owned_.emplace_back(must(PD_NewTensorList, copies.data(), copies.size())).get());
  }

  void check(const Request& request, const Handles& results) {
    const std::deque<Values> inputs_before = values_;
    Handles outputs;
    for (const PD_Tensor* result : results)
      outputs.push_back(result && must(PD_TensorIsInitialized, result) ? copy_of(result) : nullptr);
    if (!settle() || !whole_) return;
    const std::deque<Values> expected = values_;
    for (size_t i = inputs_before.size(); i < values_.size(); ++i)
      std::fill(values_[i].bytes.begin(), values_[i].bytes.end(), 0x5a);
    FUZZ_CHECK(run_by_name(request, nullptr, inputs_, outputs));
    for (size_t i = 0; i < values_.size(); ++i) FUZZ_CHECK(same_values(values_[i], expected[i]));
  }

 private:
  PD_Tensor* copy_of(const PD_Tensor* tensor) {
    std::optional<Values> values = values_of(tensor);
    whole_ &= values || !tensor;
    if (!values) return nullptr;
    return owned_.emplace_back(values_.emplace_back(std::move(*values)).tensor()).get();
  }

  bool whole_ = true;
  std::deque<Values> values_;
  std::vector<Owned<PD_Tensor>> owned_;
  Handles inputs_;
};

// The random ops may draw a seed, and strided_copy writes only a part of its output.
bool is_repeatable(const std::string& op) {
  return op != "uniform" && op != "gaussian" && op.rfind("random_", 0) != 0 && op != "strided_copy";
}

}  // namespace

Request::Request(Choices& choices)
    : info(choose_op(choices)),
      op(info ? info->name : ""),
      place(choose_place(choices)),
      attrs(choices, attribute_names(info)) {}

bool Sequence::call(const Request& request, const PD_BoundOp* bound) {
  const bool miscounts = choices_.rarely() || !request.info;
  Handles inputs(miscounts ? choices_.below(4) : request.info->input_count);
  Handles outputs(miscounts ? choices_.below(4) : request.info->output_count);
  Metas input_metas;
  Metas output_metas;
  for (PD_Tensor*& input : inputs) input_metas.add_like(input = argument());
  for (PD_Tensor*& output : outputs) output_metas.add_like(output = argument());
  const bool inferred = lists_.empty() && run_inference(request, input_metas, output_metas);

  // A broadcast view can have any number of elements. One that is too large to read is passed only
  // where the call must fail: for its arguments, or for the size of its result.
  int64_t most_read = 0;
  int64_t most_written = 0;
  const auto note_input = [&](const PD_Tensor* input) {
    if (input) most_read = std::max(most_read, must(PD_TensorGetElementCount, input));
  };
  std::for_each(inputs.begin(), inputs.end(), note_input);
  for (const List& list : lists_) std::for_each(list.items.begin(), list.items.end(), note_input);
  for (const PD_MetaTensor* meta : output_metas.handles) {
    if (inferred && meta)
      most_written = std::max(most_written, must(PD_MetaTensorGetElementCount, meta));
  }
  if (is_slow(most_read) || is_slow(most_written)) return false;
  if (inferred && most_read > kMostElements && most_written < kHopelessElements) return false;

  if (body_trace_ && !is_repeatable(request.op)) body_trace_->is_repeatable = false;
  PlainCall plain;
  const bool compares = checks_values_ && is_repeatable(request.op);
  for (size_t i = 0; compares && i < inputs.size(); ++i) {
    const auto list = std::find_if(lists_.begin(), lists_.end(), [&](const List& each) {
      return each.handle.get() == inputs[i];
    });
    list == lists_.end() ? plain.add_input(inputs[i]) : plain.add_input_list(list->items);
  }
  if (bound ? !succeeds(PD_BoundOpCall, bound, inputs.data(), inputs.size(), outputs.data(),
                        outputs.size())
            : !run_by_name(request, request.place, inputs, outputs))
    return false;

  FUZZ_CHECK(inferred || !lists_.empty());
  for (size_t i = 0; inferred && i < outputs.size(); ++i) {
    if (!outputs[i] || output_metas.dtype(i) == PD_DTYPE_UNDEFINED) continue;
    const Description result(outputs[i]);
    FUZZ_CHECK(result.storage != nullptr);
    const auto expected = output_metas.dims(i);
    const auto agrees = [](int64_t got, int64_t wanted) { return got == wanted || wanted == -1; };
    FUZZ_CHECK(request.op == "strided_copy" ||
               std::equal(result.dims.begin(), result.dims.end(), expected.begin(), expected.end(),
                          agrees));
    // A bound op's dtype can choose that of its result.
    FUZZ_CHECK(bound || result.view.dtype == output_metas.dtype(i));
  }
  if (compares) plain.check(request, outputs);
  return true;
}

bool Sequence::call_by_name() { return call(Request(choices_), nullptr); }

bool Sequence::bind() {
  const Request& request = bound_request_.emplace(choices_);
  const std::vector<PD_Attr>& attrs = request.attrs.list();
  bound_.reset(made_by(PD_NewBoundOp, request.op.c_str(), request.place, choices_.dtype(),
                       attrs.data(), attrs.size()));
  return bound_ != nullptr;
}

bool Sequence::call_bound() {
  return bound_ && bound_request_ && call(*bound_request_, bound_.get());
}

// On shapes alone, which may be of any size, or unknown.
bool Sequence::infer() {
  const Request request(choices_);
  Metas inputs;
  Metas outputs;
  for (size_t i = 0; request.info && i < request.info->input_count; ++i) {
    const PD_DataType dtype = choices_.dtype();
    dtype == PD_DTYPE_UNDEFINED ? inputs.add_like(nullptr) : inputs.add(dtype, choices_.dims());
  }
  const size_t count = request.info ? request.info->output_count : 1;
  for (size_t i = 0; i < count; ++i) outputs.add(PD_DTYPE_UNDEFINED, {});
  const bool inferred = run_inference(request, inputs, outputs);
  for (size_t i = 0; i < count; ++i) {
    Integers dims = outputs.dims(i);
    std::replace(dims.begin(), dims.end(), -1, 1);
    const bool blank = outputs.dtype(i) == PD_DTYPE_UNDEFINED && dims.empty();
    FUZZ_CHECK(blank || (inferred && reach_of(outputs.dtype(i), dims, nullptr)));
  }
  return inferred;
}

}  // namespace fuzz
