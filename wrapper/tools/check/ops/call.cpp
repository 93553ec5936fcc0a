#include "ops/call.hpp"

#include <cmath>
#include <stdexcept>

namespace check {

std::vector<int64_t> integers_in(std::string text) {
  std::vector<int64_t> items;
  for (size_t start, length; (start = text.find_first_of("-0123456789")) != std::string::npos;
       text.erase(0, start + length)) {
    items.push_back(std::stoll(text.substr(start), &length));
  }
  return items;
}

namespace ops {

Input::Input(const Array& array)
    : dtype(array.dtype), shape(array.shape), size(count(array.shape)), values_(array.values) {}

Value Input::at(int64_t i) const {
  const Value& value = values_.at(i);
  return dtype == PD_DTYPE_BOOL && value.real != 0 ? Value{1} : value;
}

size_t Input::greatest(const Indices& group, int sign) const {
  size_t best = 0;
  for (size_t k = 0; k < group.size(); ++k) {
    if (std::isnan(at(group[k]).real)) return k;
    if (sign * at(group[k]).real > sign * at(group[best]).real) best = k;
  }
  return best;
}

Expected Input::gathered(Shape result_shape, const Indices& indices) const {
  std::vector<Value> values;
  values.reserve(indices.size());
  for (const int64_t i : indices) values.push_back(i == -1 ? Value{} : at(i));
  return exactly(dtype, std::move(result_shape), std::move(values));
}

Expected Input::added_into(PD_DataType result_dtype, Shape result_shape,
                           const Indices& indices) const {
  std::vector<Sum> sums(count(result_shape));
  for (int64_t i = 0; i < size; ++i) {
    if (indices[i] != -1) sums[indices[i]] += (*this)[i];
  }
  return within_error(result_dtype, std::move(result_shape), totals(sums));
}

Expected Input::copy() const { return gathered(shape, broadcast_sources(shape, shape)); }

size_t position_of(const PD_OpInfo& op, std::string_view name) {
  for (size_t i = 0; i < op.input_count + op.attr_count; ++i) {
    if (op.args[i]->name == name) return i;
  }
  throw std::logic_error(op.name + (" has no argument " + std::string(name)));
}

std::vector<PD_Attr> text_attrs(const std::vector<Attribute>& attrs) {
  std::vector<PD_Attr> result;
  result.reserve(attrs.size());
  for (const Attribute& attr : attrs) {
    result.push_back({attr.name.c_str(), PD_VALUE_TEXT, 0, {}});
    result.back().value.s = attr.text.c_str();
  }
  return result;
}

std::string Call::text(std::string_view name) const {
  const char* given = op_.args[position_of(op_, name)]->default_value;
  for (const Attribute& attr : case_.attrs) {
    if (attr.name == name) given = attr.text.c_str();
  }
  if (!given) throw std::logic_error(op_.name + (" needs the attribute " + std::string(name)));
  const std::string text = given;
  return text[0] == '"' ? text.substr(1, text.size() - 2) : text;
}

Scalar Call::scalar(std::string_view name) const {
  const std::string number = text(name);
  if (number == "true" || number == "false") return {number == "true" ? 1.0L : 0, PD_DTYPE_INT64};
  const PD_KernelArgumentType kind = op_.args[position_of(op_, name)]->kind;
  if (kind == PD_ARG_TYPE_FLOAT32) return {static_cast<float>(std::stod(number)), PD_DTYPE_FLOAT64};
  const bool is_whole = number.find_first_not_of("-0123456789") == std::string::npos;
  if (is_whole) return {std::stold(number), PD_DTYPE_INT64};
  return {std::stod(number), PD_DTYPE_FLOAT64};
}

Shape Call::integers(std::string_view name) const { return integers_in(text(name)); }

PD_DataType Call::dtype(std::string_view name) const {
  const std::string given = text(name);
  return given == "undefined" ? PD_DTYPE_UNDEFINED : PD_DataTypeFromName(given.c_str(), nullptr);
}

}  // namespace ops
}  // namespace check
