// Cases for an op that a plugin defines. All that is known of it is what its inference accepts.
#include <algorithm>
#include <cmath>
#include <utility>

#include "common/inference.hpp"
#include "ops/catalog.hpp"

namespace check {
namespace ops {
namespace {

constexpr size_t kMostTrials = 1024;
const Shape kFirstShape{4, 4};

// Its arrays have no values yet.
struct Trial {
  std::vector<Array> inputs;
  std::vector<Attribute> attrs;
};

// An inference that forgets an output has refused nothing, and the case will show its fault.
std::optional<std::string> refusal_of(const PD_OpInfo& op, const Trial& trial) {
  std::vector<op_info::TensorType> inputs;
  inputs.reserve(trial.inputs.size());
  for (const Array& array : trial.inputs) inputs.push_back({array.dtype, array.shape});
  std::vector<PD_Attr> attrs;
  for (const Attribute& attr : trial.attrs) {
    attrs.push_back({attr.name.c_str(), PD_VALUE_TEXT, 0, {}});
    attrs.back().value.s = attr.text.c_str();
  }
  const op_info::Inferred inferred = op_info::infer(op, inputs, attrs);
  if (inferred.accepted || forgot_an_output(inferred.refusal)) return std::nullopt;
  return inferred.refusal;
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
    if (!trial || !refusal_of(op, *trial)) return trial;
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

// Random values up to `limit`, which is among them with both signs.
Array reaching(CaseList& list, Real limit, const Array& like) {
  Array array = list.between(-limit, limit, like.shape, like.dtype);
  array.values.back() = rounded({-limit}, like.dtype);
  array.values.front() = rounded({limit}, like.dtype);
  return array;
}

// One input at a time leaves the everyday range. An integer after the first input may be a count or
// an index, so it stays.
void add_far_values(const PD_OpInfo& op, CaseList& list, const Trial& usual) {
  for (size_t i = 0; i < op.input_count; ++i) {
    const Array& like = usual.inputs[i];
    const PD_DataType dtype = like.dtype;
    const auto add = [&](const std::string& label, Range range, const Array& array) {
      add_trial(list, label + " in " + op.args[i]->name, usual);
      list.last().inputs[i] = {array};
      list.last().range = range;
    };
    if (i == 0 && is_integer(dtype)) {
      // Neither 0 nor -1, which may be divisors. The last two are too long for a float.
      const std::vector<Real> values{highest(dtype), lowest(dtype) < 0 ? lowest(dtype) : 1,
                                     highest(dtype) - 1, 0x1p24L + 1, 0x1p53L + 1};
      add("extremes", Range::kExtreme, list.of(values, like.shape, dtype));
    }
    if (!is_inexact(dtype)) continue;
    // Past where exp overflows; then as far as a sum of squares can go without doing so.
    const Real top = highest(wide(dtype));
    add("large values", Range::kLarge, reaching(list, 2.3L * std::log(top), like));
    add("huge values", Range::kExtreme,
        reaching(list, std::fmin(highest(dtype), std::sqrt(top) / 0x1p14L), like));
    for (const auto& [label, value] :
         {std::pair("NaN", kNaN), {"infinity", kInfinity}, {"-infinity", -kInfinity}}) {
      Array array = list.any(like.shape, dtype);
      array.values[array.values.size() / 3] = rounded({value}, dtype);
      add(label, Range::kExtreme, array);
    }
  }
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
    if (!refusal_of(op, trial)) add_trial(list, label, trial);
  }
}

}  // namespace

bool add_own_op_case(const PD_OpInfo& op, CaseList& list, const char* label, const Shape& shape) {
  const std::optional<Trial> trial = accepted_trial(op, list.dtype, shape);
  if (trial) add_trial(list, label, *trial);
  return trial.has_value();
}

void own_op_cases(const PD_OpInfo& op, CaseList& list) {
  size_t accepted = 0;
  const auto add = [&](const char* label, const Shape& shape) {
    const std::optional<Trial> trial = accepted_trial(op, list.dtype, shape);
    if (!trial) return;
    add_trial(list, label, *trial);
    if (count(shape) == 0 || accepted++ > 0) return;
    add_variants(op, list, *trial);
    add_far_values(op, list, *trial);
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
  add("random shape", list.random_shape(list.pick(1, 4)));
  // An op that took few of those may want whole tiles.
  for (const Shape& shape :
       {Shape{1024}, {2, 1024}, {2, 16, 128}, {1, 2, 64, 128}, {128, 128}, {2, 4096}, {256, 256}}) {
    if (accepted < 3) add(("whole tiles, " + text_of(shape)).c_str(), shape);
  }
}

}  // namespace ops

std::vector<std::string> refusals_of(const PD_OpInfo& op, PD_DataType dtype) {
  std::vector<std::string> refusals;
  for (size_t n = 0; n < ops::kMostTrials && refusals.size() < 3; ++n) {
    const std::optional<ops::Trial> trial = ops::nth_trial(op, dtype, ops::kFirstShape, n);
    if (!trial) break;
    const std::optional<std::string> refusal = ops::refusal_of(op, *trial);
    if (refusal && !std::count(refusals.begin(), refusals.end(), *refusal))
      refusals.push_back(*refusal);
  }
  return refusals;
}

// The host's words. Its code for this is one that a plugin's refusal may have too.
bool forgot_an_output(std::string_view message) {
  return message.find("shape inference gave the output") != std::string_view::npos;
}

// The formula is unknown, so an error is judged against the element and against a typical one,
// which stands for whatever cancelled. Both kernels round, so they may also land on neighbouring
// values. The error of a term such as exp(a * x) grows with x, so the bound does too.
Expected expected_from(Array result, const Case& c) {
  Expected expected{std::move(result), {}};
  const Array& array = expected.array;
  if (array.dtype == PD_DTYPE_UNDEFINED || !ops::is_inexact(array.dtype)) return expected;
  const auto magnitude = [](const Value& value) {
    const ops::Real length = std::hypot(value.real, value.imag);
    return std::isfinite(length) ? length : 0;
  };
  ops::Real typical = 0;
  for (const Value& value : array.values) typical += magnitude(value) / array.values.size();
  const bool is_far = c.range != Range::kEveryday;
  ops::Real greatest_input = 0;
  bool inputs_are_finite = true;
  for (const Argument& argument : c.inputs) {
    if (argument.empty()) continue;
    for (const Value& value : argument[0].values) {
      greatest_input = std::fmax(greatest_input, magnitude(value));
      inputs_are_finite &= std::isfinite(value.real);
    }
  }
  const ops::Real growth = is_far ? std::fmax(1, greatest_input / 4) : 1;
  // A few elements may all have cancelled, and then only the inputs show the size of their terms.
  if (array.values.size() < 8) typical = std::fmax(typical, greatest_input / 64);
  const ops::Real arithmetic = 256 * growth * ops::epsilon(ops::wide(array.dtype));
  const ops::Real underflow = is_far ? growth * ops::least_normal(ops::wide(array.dtype)) : 0;
  for (const Value& value : array.values) {
    const ops::Real step =
        std::fmax(magnitude(value), ops::least_normal(array.dtype)) * ops::epsilon(array.dtype);
    // It may be the reference that overflowed on the way, and the kernel that is right.
    const bool unknown =
        is_far && inputs_are_finite && !(std::isfinite(value.real) && std::isfinite(value.imag));
    expected.tolerance.push_back(
        unknown ? ops::kInfinity : step + underflow + arithmetic * (magnitude(value) + typical));
  }
  return expected;
}

}  // namespace check
