#include "ops/limit_call.hpp"

#include <algorithm>
#include <sstream>

#include "common/op_info.hpp"

namespace check::ops {
namespace {

// Gives each line along `axis` one of four masked runs: all but the last two elements, the first
// half, all but the first and the last, or everything from a third to the last.
void mask_runs(Array& array, int64_t axis) {
  const Real masked = array.dtype == PD_DTYPE_BOOL ? 0 : -kInfinity;
  size_t turn = 0;
  for (const Indices& line : lines_along(array.shape, axis)) {
    const size_t length = line.size();
    const std::pair<size_t, size_t> runs[] = {
        {0, length - 2}, {0, length / 2}, {1, length - 1}, {length / 3, length - 1}};
    const auto [begin, end] = runs[turn++ % std::size(runs)];
    for (size_t i = begin; i < end; ++i) array.values[line[i]] = {masked};
  }
}

// Positive terms do not cancel, so a sum that skips some is outside its tolerance.
Array small_and_positive(CaseList& list, const Shape& shape, PD_DataType dtype) {
  return is_inexact(dtype) ? list.random_between(0.125, 0.875, shape, dtype)
                           : list.random_integers(0, 1, shape, dtype);
}

Array limit_input(CaseList& list, const std::string& text) {
  if (text == "-") return kOmitted;
  const Array described = list.described_by(text);
  const PD_DataType dtype = described.dtype;
  const Shape& shape = described.shape;
  const size_t close = text.find(']');
  const char mark = text[close + 1];
  const auto number = [&] { return std::stoll(text.substr(close + 2)); };
  if (mark == '<') return list.random_integers(0, number() - 1, shape, dtype);
  if (mark == '=') return list.filled({static_cast<Real>(number())}, shape, dtype);
  if (mark == '#') {
    std::vector<Real> backward;
    for (int64_t i = shape.back(); i-- > 0;) backward.push_back(i);
    return list.filled(backward, shape, dtype);
  }
  if (mark == '+' || mark == '!') {
    Array array = small_and_positive(list, shape, dtype);
    if (mark == '!') {
      array.values.end()[-2] = rounded({lowest(dtype) < 0 ? -2.0L : 0}, dtype);
      array.values.back() = rounded({8}, dtype);
    }
    return array;
  }
  const bool masks = mark == '~' || mark == '|';
  Array array =
      masks && dtype == PD_DTYPE_BOOL ? list.filled({1}, shape, dtype) : list.random(shape, dtype);
  if (masks) mask_runs(array, mark == '~' ? -1 : 0);
  for (auto row = array.values.begin(); mark == '/' && row != array.values.end();
       row += shape.back())
    std::sort(row, row + shape.back(), [](Value a, Value b) { return a.real < b.real; });
  return array;
}

const char* other_dtype(PD_DataType dtype) {
  if (PD_DataTypeGetSize(dtype) == 1 && is_integer(dtype))
    return dtype == PD_DTYPE_UINT8 ? "int8" : "uint8";
  return dtype == PD_DTYPE_FLOAT32 ? "int32" : "float32";
}

}  // namespace

Case case_from_call(const PD_OpInfo& op, PD_DataType dtype, uint64_t seed, const std::string& call,
                    int64_t size) {
  CaseList list(op, dtype, seed);
  std::vector<Array> inputs;
  std::string attrs;
  std::istringstream words(call);
  for (std::string word; words >> word;) {
    for (size_t at; (at = word.find('N')) != std::string::npos;)
      word.replace(at, 1, std::to_string(size));
    if (word == "dtype=key") word = std::string("dtype=") + PD_DataTypeGetName(dtype);
    if (word == "dtype=other") word = std::string("dtype=") + other_dtype(dtype);
    if (word.find('=') < word.find('[')) {
      attrs += word + " ";
    } else {
      inputs.push_back(limit_input(list, word));
    }
  }
  list.add("", std::move(inputs), attrs);
  return std::move(list.last());
}

Case gradient_case(const PD_OpInfo& gradient, const PD_OpInfo& forward, PD_DataType dtype,
                   uint64_t seed, const Case& c) {
  CaseList list(gradient, dtype, seed);
  const std::vector<Expected> results =
      reference(forward, dtype, c).value_or(std::vector<Expected>());
  Case made{c.label, std::vector<Argument>(gradient.input_count), {}};
  for (size_t i = 0; i < gradient.input_count; ++i) {
    const std::string name = gradient.args[i]->name;
    for (size_t k = 0; k < forward.input_count; ++k) {
      if (name == forward.args[k]->name) made.inputs[i] = c.inputs[k];
    }
    for (size_t k = 0; k < results.size(); ++k) {
      const Array& result = results[k].array;
      const std::string result_name = op_info::tensor(forward, forward.input_count + k).name;
      if (result.dtype == PD_DTYPE_UNDEFINED) continue;
      if (name == result_name) made.inputs[i] = {result};
      if (name == result_name + "_grad")
        made.inputs[i] = {small_and_positive(list, result.shape, result.dtype)};
    }
  }
  for (const Attribute& attr : c.attrs) {
    const auto is_named = [&](const PD_ArgInfo* arg) { return attr.name == arg->name; };
    const PD_ArgInfo* const* attrs = gradient.args + gradient.input_count;
    if (std::any_of(attrs, attrs + gradient.attr_count, is_named)) made.attrs.push_back(attr);
  }
  return made;
}

}  // namespace check::ops
