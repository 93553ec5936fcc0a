// Cases for an op that a plugin defines. All that is known of it is what its inference accepts.
#include <algorithm>
#include <cmath>
#include <utility>

#include "common/inference.hpp"
#include "common/op_info.hpp"
#include "ops/catalog.hpp"

namespace check {
namespace ops {
namespace {

constexpr size_t kMaxCandidates = 1024;
const Shape kFirstShape{4, 4};

// Arguments that the op's inference might accept. The arrays have dtypes and shapes, but no values.
struct Candidate {
  std::vector<Array> inputs;
  std::vector<Attribute> attrs;
};

// Returns the reason why the op's inference refuses the arguments, if it does. An inference that
// fails to describe an output counts as accepting them, so that running the case reports that bug.
std::optional<std::string> refusal_of(const PD_OpInfo& op, const Candidate& candidate) {
  std::vector<op_info::TensorType> inputs;
  inputs.reserve(candidate.inputs.size());
  for (const Array& array : candidate.inputs) inputs.push_back({array.dtype, array.shape});
  const op_info::Inferred inferred = op_info::infer(op, inputs, text_attrs(candidate.attrs));
  if (inferred.accepted || forgot_an_output(inferred.refusal)) return std::nullopt;
  return inferred.refusal;
}

// Returns values for an attribute, starting with the one most likely to be accepted.
std::vector<std::string> values_to_try(const PD_ArgInfo& attr, PD_DataType dtype,
                                       const Shape& shape) {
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

// Returns the n-th way to choose the arguments after the first input, or nothing if there are
// fewer.
std::optional<Candidate> nth_candidate(const PD_OpInfo& op, PD_DataType dtype, const Shape& shape,
                                       size_t n) {
  const auto choose = [&n](size_t choices) {
    const size_t choice = n % choices;
    n /= choices;
    return choice;
  };
  Candidate candidate;
  for (size_t i = op.input_count; i < op.input_count + op.attr_count; ++i) {
    if (op.args[i]->default_value) continue;
    const auto texts = values_to_try(*op.args[i], dtype, shape);
    candidate.attrs.push_back({op.args[i]->name, texts[choose(texts.size())]});
  }
  const Shape shapes[] = {shape, shape.empty() ? shape : Shape{shape.back()},
                          Shape(shape.rbegin(), shape.rend()), Shape{}};
  const PD_DataType dtypes[] = {dtype, PD_DTYPE_INT64, PD_DTYPE_BOOL, PD_DTYPE_FLOAT32};
  candidate.inputs.assign(op.input_count, {dtype, shape, {}});
  for (size_t i = 1; i < op.input_count; ++i) candidate.inputs[i].shape = shapes[choose(4)];
  for (size_t i = 1; i < op.input_count; ++i) candidate.inputs[i].dtype = dtypes[choose(4)];
  if (n > 0) return std::nullopt;
  return candidate;
}

std::optional<Candidate> first_accepted(const PD_OpInfo& op, PD_DataType dtype,
                                        const Shape& shape) {
  for (size_t n = 0; n < kMaxCandidates && op_info::has_results(op); ++n) {
    std::optional<Candidate> candidate = nth_candidate(op, dtype, shape, n);
    if (!candidate || !refusal_of(op, *candidate)) return candidate;
  }
  return std::nullopt;
}

// Gives the inputs values, and adds the case. An integer input of another dtype than the kernel's
// is probably an index, so it stays small. One of the kernel's dtype may be a divisor, so it is not
// 0.
void add_candidate(CaseList& list, std::string label, Candidate candidate) {
  int64_t shortest = 2;
  for (const Array& array : candidate.inputs) {
    for (const int64_t dim : array.shape) shortest = std::min(shortest, std::max<int64_t>(dim, 1));
  }
  for (Array& array : candidate.inputs) {
    if (array.dtype == PD_DTYPE_UNDEFINED) continue;
    if (!is_integer(array.dtype)) {
      array = list.random(array.shape, array.dtype);
    } else if (array.dtype == list.dtype) {
      array = list.random_integers(1, 9, array.shape);
    } else {
      array = list.random_integers(0, shortest - 1, array.shape, array.dtype);
    }
  }
  std::string attrs;
  for (const Attribute& attr : candidate.attrs) attrs += attr.name + "=" + attr.text + " ";
  list.add(std::move(label), std::move(candidate.inputs), attrs);
}

// Returns random values from -limit to limit, with both ends among them.
Array random_up_to(CaseList& list, Real limit, const Array& like) {
  Array array = list.random_between(-limit, limit, like.shape, like.dtype);
  array.values.back() = rounded({-limit}, like.dtype);
  array.values.front() = rounded({limit}, like.dtype);
  return array;
}

// Adds cases in which one input at a time has large or special values. An integer input after the
// first may be a count or an index, so it keeps its ordinary values.
void add_extreme_values(const PD_OpInfo& op, CaseList& list, const Candidate& usual) {
  for (size_t i = 0; i < op.input_count; ++i) {
    const Array& like = usual.inputs[i];
    const PD_DataType dtype = like.dtype;
    const auto add = [&](const std::string& label, Range range, const Array& array) {
      add_candidate(list, label + " in " + op.args[i]->name, usual);
      list.last().inputs[i] = {array};
      list.last().range = range;
    };
    if (i == 0 && is_integer(dtype)) {
      // The input may be a divisor, so 0 and -1 are left out. The last two values are the first
      // integers that float32 and float64 cannot hold.
      const std::vector<Real> values{highest(dtype), lowest(dtype) < 0 ? lowest(dtype) : 1,
                                     highest(dtype) - 1, 0x1p24L + 1, 0x1p53L + 1};
      add("extremes", Range::kExtreme, list.filled(values, like.shape, dtype));
    }
    if (!is_inexact(dtype)) continue;
    // The large values make exp overflow. The huge ones are as large as they can be without making
    // a sum of squares overflow.
    const Real top = highest(wide(dtype));
    add("large values", Range::kLarge, random_up_to(list, 2.3L * std::log(top), like));
    add("huge values", Range::kExtreme,
        random_up_to(list, std::fmin(highest(dtype), std::sqrt(top) / 0x1p14L), like));
    for (const auto& [label, value] :
         {std::pair("NaN", kNaN), {"infinity", kInfinity}, {"-infinity", -kInfinity}}) {
      Array array = list.random(like.shape, dtype);
      array.values[array.values.size() / 3] = rounded({value}, dtype);
      add(label, Range::kExtreme, array);
    }
  }
}

// Leaves out each optional input in turn, and then all of them. Also changes each bool or number
// that has a default. The first input chooses the kernel, so it is always given.
void add_variants(const PD_OpInfo& op, CaseList& list, const Candidate& usual) {
  Candidate without_any = usual;
  size_t optional_count = 0;
  for (size_t i = 0; i < op.input_count + op.attr_count; ++i) {
    const PD_ArgInfo& arg = *op.args[i];
    Candidate candidate = usual;
    std::string label = arg.name;
    if (arg.kind == PD_ARG_TYPE_OPTIONAL_TENSOR && i > 0) {
      candidate.inputs[i] = without_any.inputs[i] = kOmitted;
      ++optional_count;
      label += " left out";
    } else if (arg.default_value &&
               (arg.kind == PD_ARG_TYPE_BOOL || arg.kind == PD_ARG_TYPE_FLOAT32 ||
                arg.kind == PD_ARG_TYPE_FLOAT64 || arg.kind == PD_ARG_TYPE_SCALAR)) {
      const auto texts = values_to_try(arg, list.dtype, {});
      candidate.attrs.push_back({arg.name, texts[texts[0] == arg.default_value]});
      label += " changed";
    } else {
      continue;
    }
    if (!refusal_of(op, candidate)) add_candidate(list, label, candidate);
  }
  if (optional_count > 1 && !refusal_of(op, without_any))
    add_candidate(list, "every optional input left out", without_any);
}

}  // namespace

bool add_own_op_case(const PD_OpInfo& op, CaseList& list, const char* label, const Shape& shape) {
  const std::optional<Candidate> candidate = first_accepted(op, list.dtype, shape);
  if (candidate) add_candidate(list, label, *candidate);
  return candidate.has_value();
}

void add_own_op_cases(const PD_OpInfo& op, CaseList& list) {
  size_t accepted = 0;
  const auto add = [&](const char* label, const Shape& shape) {
    const std::optional<Candidate> candidate = first_accepted(op, list.dtype, shape);
    if (!candidate) return;
    add_candidate(list, label, *candidate);
    if (count(shape) == 0 || accepted++ > 0) return;
    add_extreme_attributes(op, list);
    add_variants(op, list, *candidate);
    add_extreme_values(op, list, *candidate);
  };
  add("small", kFirstShape);
  add("tail", {67});
  add("rank 3", {2, 3, 8});
  add("rank 4", {2, 4, 6, 6});
  add("round", {2, 64});
  add("rank 0", {});
  add("empty", {0, 3});
  add("one element", {1});
  add("large", {3, 691});
  add("random shape", list.random_shape(list.random_integer(1, 4)));
  // An op that accepted few of those shapes may need dims that are multiples of a tile.
  for (const Shape& shape :
       {Shape{1024}, {2, 1024}, {2, 16, 128}, {1, 2, 64, 128}, {128, 128}, {2, 4096}, {256, 256}}) {
    if (accepted < 3) add(("whole tiles, " + text_of(shape)).c_str(), shape);
  }
}

}  // namespace ops

std::vector<std::string> refusals_of(const PD_OpInfo& op, PD_DataType dtype) {
  std::vector<std::string> refusals;
  for (size_t n = 0; n < ops::kMaxCandidates && refusals.size() < 3; ++n) {
    const std::optional<ops::Candidate> candidate =
        ops::nth_candidate(op, dtype, ops::kFirstShape, n);
    if (!candidate) break;
    const std::optional<std::string> refusal = ops::refusal_of(op, *candidate);
    if (refusal && !std::count(refusals.begin(), refusals.end(), *refusal))
      refusals.push_back(*refusal);
  }
  return refusals;
}

// This matches the runtime's message, because a plugin's refusal may have the same error code.
bool forgot_an_output(std::string_view message) {
  return message.find("shape inference gave the output") != std::string_view::npos;
}

}  // namespace check
