// The case that `pdplug bench` times. For a built-in op it is PD_OpInfo's timed sample, whose
// syntax is described in catalog.h.
#include <algorithm>
#include <sstream>

#include "common/inference.hpp"
#include "ops/catalog.hpp"

namespace check {
namespace ops {
namespace {

// Makes the input that a text such as "wide[64]" or "int64[2048]<1024" describes. It holds only
// enough values to be repeated. Those that are not indices are positive, which suits every op.
Array timed_input(CaseList& list, const std::string& text) {
  const Array described = list.described_by(text);
  const PD_DataType dtype = described.dtype;
  const Shape& shape = described.shape;
  const size_t close = text.find(']');
  const Shape stored{std::min<int64_t>(count(shape), 4093)};
  Array array;
  if (text[close + 1] == '<') {
    array = list.random_integers(0, std::stoll(text.substr(close + 2)) - 1, stored, dtype);
  } else if (is_inexact(dtype)) {
    array = list.random_between(0.125, 0.875, stored, dtype);
  } else if (dtype == PD_DTYPE_BOOL) {
    array = list.random_integers(0, 1, stored, dtype);
  } else {
    array = list.random_integers(1, 100, stored, dtype);
  }
  array.shape = shape;
  return array;
}

std::string dtype_attribute(const std::string& text, PD_DataType key) {
  if (text == "key") return PD_DataTypeGetName(key);
  if (text == "other") return key == PD_DTYPE_FLOAT32 ? "float16" : "float32";
  return text;
}

// The label is the shape of the first input. An op with no inputs is labelled with the number of
// elements in its result.
std::string label_of(const PD_OpInfo& op, const TimedCase& timed) {
  if (!timed.inputs.empty()) return text_of(timed.inputs[0].at(0).shape);
  return text_of({count(op_info::infer(op, {}, text_attrs(timed.attrs)).outputs.at(0).shape)});
}

TimedCase timed_sample(const PD_OpInfo& op, PD_DataType dtype) {
  CaseList list(op, dtype, 0);
  TimedCase timed{"", std::vector<Argument>(op.input_count), {}, op.timed_flops};
  std::istringstream words(op.timed_sample);
  for (std::string word; words >> word;) {
    const size_t equals = word.find('=');
    const std::string name = word.substr(0, equals), text = word.substr(equals + 1);
    const size_t position = position_of(op, name);
    if (position < op.input_count) {
      timed.inputs[position].push_back(timed_input(list, text));
    } else {
      const bool is_dtype = op.args[position]->kind == PD_ARG_TYPE_DATA_TYPE;
      timed.attrs.push_back({name, is_dtype ? dtype_attribute(text, dtype) : text});
    }
  }
  timed.label = label_of(op, timed);
  return timed;
}

// A plugin's own op is timed on the first of these shapes that its inference accepts.
std::optional<TimedCase> timed_own_op(const PD_OpInfo& op, PD_DataType dtype) {
  CaseList list(op, dtype, 0);
  for (const Shape& shape : {Shape{512, 512}, {262144}, {16, 128, 128}, {4, 16, 64, 64}}) {
    if (!add_own_op_case(op, list, text_of(shape).c_str(), shape)) continue;
    Case& c = list.last();
    return TimedCase{c.label, std::move(c.inputs), c.attrs};
  }
  return std::nullopt;
}

}  // namespace
}  // namespace ops

std::optional<TimedCase> timed_case_for(const PD_OpInfo& op, PD_DataType dtype) {
  if (ops::is_defined_for(op, dtype)) return ops::timed_sample(op, dtype);
  if (op.tier == 0 && PD_DataTypeGetSize(dtype) > 0) return ops::timed_own_op(op, dtype);
  return std::nullopt;
}

}  // namespace check
