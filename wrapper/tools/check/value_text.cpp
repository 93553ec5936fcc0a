#include "check/value_text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "check/ops/numbers.hpp"
#include "common/text.hpp"

namespace check {
namespace {

template <class Number>
std::string shortest(Number number) {
  char text[32];
  return {text, std::to_chars(text, text + sizeof text, number).ptr};
}

std::string number_text(long double number, PD_DataType dtype) {
  if (!ops::is_inexact(dtype))
    return number < 0 ? shortest(static_cast<int64_t>(number))
                      : shortest(static_cast<uint64_t>(number));
  if (std::isnan(number)) return "nan";
  const bool wide = dtype == PD_DTYPE_FLOAT64 || dtype == PD_DTYPE_COMPLEX128;
  return wide ? shortest(static_cast<double>(number)) : shortest(static_cast<float>(number));
}

std::string values_text(const std::vector<Value>& values, PD_DataType dtype, size_t first) {
  constexpr size_t kShown = 8;
  const size_t end = std::min(values.size(), first + kShown);
  std::vector<std::string> items;
  if (first > 0) items.emplace_back("...");
  for (size_t i = first; i < end; ++i) items.push_back(value_text(values[i], dtype));
  if (end < values.size()) items.emplace_back("...");
  return "[" + common::join(items) + "]";
}

}  // namespace

std::string value_text(Value value, PD_DataType dtype) {
  if (dtype == PD_DTYPE_BOOL) return value.real != 0 ? "true" : "false";
  if (!ops::is_complex(dtype)) return number_text(value.real, dtype);
  const std::string imag = number_text(value.imag, dtype);
  return number_text(value.real, dtype) + (imag[0] == '-' ? "" : "+") + imag + "j";
}

std::string element_name(const Operand& operand, size_t index) {
  const Dims position = ops::coordinates(static_cast<int64_t>(index), operand.shape);
  return operand.name + (position.empty() ? "" : dims_text(position));
}

std::string dims_text(const Dims& dims) {
  std::vector<std::string> items;
  for (const int64_t dim : dims) items.push_back(std::to_string(dim));
  return "[" + common::join(items) + "]";
}

std::string type_text(PD_DataType dtype, const Dims& shape) {
  return PD_DataTypeGetName(dtype) + (" " + dims_text(shape));
}

std::string excerpt(const Operand& operand, const std::vector<Value>& values, size_t index) {
  const size_t first = index < 8 ? 0 : index - 2;
  return values_text(values, operand.dtype, first) +
         (first > 0 ? " from " + element_name(operand, first) : "");
}

std::string call_text(const PD_OpInfo& op, const Case& test) {
  std::vector<std::string> lines;
  for (size_t arg = 0; arg < test.inputs.size(); ++arg) {
    for (const Array& array : test.inputs[arg]) {
      lines.push_back(op.args[arg]->name + (": " + type_text(array.dtype, array.shape)) + " = " +
                      values_text(array.values, array.dtype, 0));
    }
  }
  std::vector<std::string> attrs;
  attrs.reserve(test.attrs.size());
  for (const Attribute& attr : test.attrs) attrs.push_back(attr.name + "=" + attr.text);
  if (!attrs.empty()) lines.push_back(common::join(attrs, " "));
  return common::join(lines, "\n");
}

}  // namespace check
