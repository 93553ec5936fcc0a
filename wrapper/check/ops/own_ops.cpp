// Cases for an op that a plugin defines. All that is known of it is what its inference accepts.
#include <pdplug/call.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/catalog.hpp"

namespace check {
namespace ops {
namespace {

constexpr size_t kMostTrials = 1024;

class MetaTensors {
 public:
  MetaTensors() = default;
  MetaTensors(const MetaTensors&) = delete;
  ~MetaTensors() {
    for (PD_MetaTensor* handle : handles) {
      if (handle) PD_DeleteMetaTensor(handle);
    }
  }
  std::vector<PD_MetaTensor*> handles;
};

// Its arrays have no values yet.
struct Trial {
  std::vector<Array> inputs;
  std::vector<Attribute> attrs;
};

bool is_accepted(const PD_OpInfo& op, const Trial& trial) {
  MetaTensors inputs, outputs;
  for (const Array& array : trial.inputs) {
    PD_MetaTensor*& meta = inputs.handles.emplace_back();
    if (array.dtype == PD_DTYPE_UNDEFINED) continue;
    meta = PD_NewMetaTensor();
    PD_MetaTensorSetDataType(meta, array.dtype, nullptr);
    PD_MetaTensorSetDims(meta, array.shape.size(), array.shape.data(), nullptr);
  }
  for (size_t i = 0; i < op.output_count; ++i) outputs.handles.push_back(PD_NewMetaTensor());
  std::vector<PD_Attr> attrs;
  for (const Attribute& attr : trial.attrs) {
    attrs.push_back({attr.name.c_str(), PD_VALUE_TEXT, 0, {}});
    attrs.back().value.s = attr.text.c_str();
  }
  PD_Status status = C_SUCCESS;
  PD_InferOp(op.name, inputs.handles.data(), op.input_count, attrs.data(), attrs.size(),
             outputs.handles.data(), op.output_count, &status);
  return status == C_SUCCESS;
}

// Values to try for an attribute, likeliest first.
std::vector<std::string> guesses(const PD_ArgInfo& attr, PD_DataType dtype, const Shape& shape) {
  switch (attr.kind) {
    case PD_ARG_TYPE_BOOL:
      return {"true", "false"};
    case PD_ARG_TYPE_INT32:
    case PD_ARG_TYPE_INT64:
      return {"1", "0", "2"};
    case PD_ARG_TYPE_FLOAT32:
    case PD_ARG_TYPE_FLOAT64:
      return {"0.75", "2"};
    case PD_ARG_TYPE_SCALAR:
      return {"2", "0"};
    case PD_ARG_TYPE_DATA_TYPE:
      return {PD_DataTypeGetName(dtype)};
    case PD_ARG_TYPE_DATA_LAYOUT:
    case PD_ARG_TYPE_STRING:
      return {"NCHW"};
    case PD_ARG_TYPE_PLACE:
      return {"cpu"};
    default:
      return {text_of(shape), "[0]", "[1,1]", "[]"};
  }
}

// The n-th way to fill in the arguments after the first input, or nothing past the last way.
std::optional<Trial> nth_trial(const PD_OpInfo& op, PD_DataType dtype, const Shape& shape,
                               size_t n) {
  const auto choose = [&n](size_t choices) {
    const size_t choice = n % choices;
    n /= choices;
    return choice;
  };
  Trial trial;
  for (size_t i = op.input_count; i < op.input_count + op.attr_count; ++i) {
    if (op.args[i]->default_value) continue;
    const auto texts = guesses(*op.args[i], dtype, shape);
    trial.attrs.push_back({op.args[i]->name, texts[choose(texts.size())]});
  }
  const Shape shapes[] = {shape, shape.empty() ? shape : Shape{shape.back()},
                          Shape(shape.rbegin(), shape.rend()), Shape{}};
  const PD_DataType dtypes[] = {dtype, PD_DTYPE_INT64, PD_DTYPE_BOOL, PD_DTYPE_FLOAT32};
  trial.inputs.assign(op.input_count, {dtype, shape, {}});
  for (size_t i = 1; i < op.input_count; ++i) trial.inputs[i].shape = shapes[choose(4)];
  for (size_t i = 1; i < op.input_count; ++i) trial.inputs[i].dtype = dtypes[choose(4)];
  if (n > 0) return std::nullopt;
  return trial;
}

std::optional<Trial> accepted_trial(const PD_OpInfo& op, PD_DataType dtype, const Shape& shape) {
  for (size_t n = 0; n < kMostTrials && op.output_count > 0; ++n) {
    std::optional<Trial> trial = nth_trial(op, dtype, shape, n);
    if (!trial || is_accepted(op, *trial)) return trial;
  }
  return std::nullopt;
}

// An integer of another dtype is likely an index, and one of the kernel's own may be a divisor.
void add_trial(CaseList& list, std::string label, Trial trial) {
  int64_t shortest = 2;
  for (const Array& array : trial.inputs) {
    for (const int64_t dim : array.shape) shortest = std::min(shortest, std::max<int64_t>(dim, 1));
  }
  for (Array& array : trial.inputs) {
    if (array.dtype == PD_DTYPE_UNDEFINED) continue;
    if (!is_integer(array.dtype)) {
      array = list.any(array.shape, array.dtype);
    } else if (array.dtype == list.dtype) {
      array = list.whole(1, 9, array.shape);
    } else {
      array = list.whole(0, shortest - 1, array.shape, array.dtype);
    }
  }
  std::string attrs;
  for (const Attribute& attr : trial.attrs) attrs += attr.name + "=" + attr.text + " ";
  list.add(std::move(label), std::move(trial.inputs), attrs);
}

// Leaves out each optional input in turn, and changes each bool or number that has a default.
void add_variants(const PD_OpInfo& op, CaseList& list, const Trial& usual) {
  for (size_t i = 0; i < op.input_count + op.attr_count; ++i) {
    const PD_ArgInfo& arg = *op.args[i];
    Trial trial = usual;
    std::string label = arg.name;
    if (arg.kind == PD_ARG_TYPE_OPTIONAL_TENSOR && i > 0) {
      trial.inputs[i] = kOmitted;
      label += " left out";
    } else if (arg.default_value &&
               (arg.kind == PD_ARG_TYPE_BOOL || arg.kind == PD_ARG_TYPE_FLOAT32 ||
                arg.kind == PD_ARG_TYPE_FLOAT64 || arg.kind == PD_ARG_TYPE_SCALAR)) {
      const auto texts = guesses(arg, list.dtype, {});
      trial.attrs.push_back({arg.name, texts[texts[0] == arg.default_value]});
      label += " changed";
    } else {
      continue;
    }
    if (is_accepted(op, trial)) add_trial(list, label, trial);
  }
}

}  // namespace

bool add_own_op_case(const PD_OpInfo& op, CaseList& list, const char* label, const Shape& shape) {
  const std::optional<Trial> trial = accepted_trial(op, list.dtype, shape);
  if (trial) add_trial(list, label, *trial);
  return trial.has_value();
}

void own_op_cases(const PD_OpInfo& op, CaseList& list) {
  const std::pair<const char*, Shape> shapes[] = {
      {"small", {4, 4}},
      {"tail", {67}},
      {"rank 3", {2, 3, 8}},
      {"rank 4", {2, 4, 6, 6}},
      {"rank 0", {}},
      {"empty", {0, 3}},
      {"one element", {1}},
      {"large", {3, 691}},
      {"random shape", list.random_shape(list.pick(1, 4))}};
  bool is_first = true;
  for (const auto& [label, shape] : shapes) {
    const std::optional<Trial> trial = accepted_trial(op, list.dtype, shape);
    if (!trial) continue;
    add_trial(list, label, *trial);
    if (std::exchange(is_first, false)) add_variants(op, list, *trial);
  }
}

}  // namespace ops

// The formula is unknown, so an error is judged against the element and against a typical one,
// which stands for whatever cancelled. Both kernels round, so they may also land on neighbouring
// values.
Expected expected_from(Array result) {
  Expected expected{std::move(result), {}};
  const Array& array = expected.array;
  if (array.dtype == PD_DTYPE_UNDEFINED || !ops::is_inexact(array.dtype)) return expected;
  const auto magnitude = [](const Value& value) {
    const ops::Real length = std::hypot(value.real, value.imag);
    return std::isfinite(length) ? length : 0;
  };
  ops::Real typical = 0;
  for (const Value& value : array.values) typical += magnitude(value) / array.values.size();
  const ops::Real arithmetic = 256 * ops::epsilon(ops::wide(array.dtype));
  for (const Value& value : array.values) {
    const ops::Real step =
        std::fmax(magnitude(value), ops::least_normal(array.dtype)) * ops::epsilon(array.dtype);
    expected.tolerance.push_back(step + arithmetic * (magnitude(value) + typical));
  }
  return expected;
}

}  // namespace check
