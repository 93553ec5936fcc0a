// Reading a case file.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "check/ops/numbers.hpp"
#include "check/ops/shapes.hpp"
#include "common/text.hpp"
#include "files/input_file.hpp"
#include "files/toml_value.hpp"
#include "user_files.hpp"

namespace cli {
namespace {

using check::CustomTensor;
using check::ops::Shape;

// Strides may spread a tensor over this many elements. It keeps their products from overflowing.
constexpr long double kWidestSpan = 0x1p40L;

Shape integers_of(const TomlValue& array) {
  Shape integers;
  for (const TomlValue& item : array.as(TomlValue::kArray).items)
    integers.push_back(static_cast<int64_t>(item.as(TomlValue::kInteger).number));
  return integers;
}

Shape shape_of(const TomlValue& array, PD_DataType dtype) try {
  Shape shape;
  for (const int64_t dim : integers_of(array)) {
    if (dim < 0) array.fail("a shape cannot have the dim " + std::to_string(dim));
    append_dim(shape, dim);
  }
  byte_count(dtype, shape);
  return shape;
} catch (const pd::Error& error) {
  array.fail(error.what());
}

Shape strides_of(const TomlValue& array, const Shape* shape) {
  Shape strides = integers_of(array);
  if (shape && strides.size() != shape->size())
    array.fail("the shape " + check::ops::text_of(*shape) + " needs " +
               common::counted(shape->size(), "stride"));
  long double span = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    span += std::fabs(static_cast<long double>(strides[axis])) * (shape ? (*shape)[axis] - 1 : 1);
  }
  if (span > kWidestSpan) array.fail("the strides reach past any memory");
  return strides;
}

// A float keeps its point, because a Scalar attribute tells 1.0 from 1.
std::string number_text(const TomlValue& value) {
  if (value.kind == TomlValue::kBool) return value.number != 0 ? "true" : "false";
  if (value.kind == TomlValue::kInteger) return std::to_string(static_cast<int64_t>(value.number));
  char digits[32];
  const auto number = static_cast<double>(value.as_number());
  const std::string text(digits, std::to_chars(digits, digits + sizeof digits, number).ptr);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

// Returns the number as `dtype` holds it. A float is rounded, but nothing else may change.
long double element_of(const TomlValue& value, PD_DataType dtype) {
  const long double number = value.as_number();
  const long double held = check::rounded({number}, dtype).real;
  const bool fits = check::ops::is_inexact(dtype) ? !std::isfinite(number) || std::isfinite(held)
                                                  : held == number;
  if (!fits) value.fail(PD_DataTypeGetName(dtype) + (" cannot hold " + number_text(value)));
  return held;
}

// Appends the numbers of nested arrays, which must have the dims of `shape` from `axis` on.
void flatten(const TomlValue& value, const Shape& shape, size_t axis, CustomTensor& tensor) {
  if (axis == shape.size()) return tensor.values.push_back({element_of(value, tensor.dtype)});
  if (value.kind != TomlValue::kArray || static_cast<int64_t>(value.items.size()) != shape[axis])
    value.fail("the rows of 'values' differ in length");
  for (const TomlValue& item : value.items) flatten(item, shape, axis + 1, tensor);
}

void read_values(const TomlValue& values, CustomTensor& tensor) {
  for (const TomlValue* row = &values; row && row->kind == TomlValue::kArray;
       row = row->items.empty() ? nullptr : &row->items[0])
    tensor.shape.push_back(static_cast<int64_t>(row->items.size()));
  flatten(values, tensor.shape, 0, tensor);
}

void read_range(const TomlValue& table, CustomTensor& tensor) {
  const auto end = [&](const char* key) {
    const TomlValue& value = table.required(key, "a range of values");
    if (!std::isfinite(value.as_number())) value.fail(common::quote(key) + " must be finite");
    return element_of(value, tensor.dtype);
  };
  tensor.range = {end("min"), end("max")};
  if (tensor.range->first > tensor.range->second) table.fail("'min' is greater than 'max'");
}

// The header is read now and the data later, so no file stays open meanwhile.
void read_file_header(const TomlValue& name, bool keeps_dtype, CustomTensor& tensor) try {
  const std::string path =
      std::filesystem::path(*name.path).parent_path() / name.as(TomlValue::kString).text;
  const InputFile file(path);
  tensor.shape = file.stored().shape;
  if (keeps_dtype) tensor.dtype = file.stored().dtype;
  tensor.load = [path] { return InputFile(path).load(); };
} catch (const pd::Error& error) {
  name.fail(error.what());
}

CustomTensor read_input(const TomlValue& table, PD_DataType kernel_dtype) {
  table.allow_keys({"shape", "dtype", "strides", "min", "max", "values", "file"}, "an input");
  const TomlValue* dtype = table.find("dtype");
  const TomlValue* values = table.find("values");
  const TomlValue* file = table.find("file");
  const bool has_range = table.find("min") || table.find("max");
  if ((values && file) || ((values || file) && has_range))
    table.fail("an input takes only one of 'values', 'file', and 'min' with 'max'");

  CustomTensor tensor;
  tensor.origin = table.origin();
  tensor.dtype = dtype ? dtype->as_dtype() : kernel_dtype;
  if (values) read_values(*values, tensor);
  if (file) read_file_header(*file, !dtype, tensor);
  if (has_range) read_range(table, tensor);
  if (table.find("shape") || !(values || file)) {
    const TomlValue& given = table.required("shape", "an input with no 'values' or 'file'");
    const int64_t count = check::ops::count(tensor.shape);
    tensor.shape = shape_of(given, tensor.dtype);
    const int64_t wanted = check::ops::count(tensor.shape);
    if ((file || (values && count != 1)) && count != wanted)
      given.fail("the shape has " + common::counted(wanted, "element") + ", but " +
                 (file ? "the file" : "'values'") + " has " + std::to_string(count));
  }
  if (const TomlValue* strides = table.find("strides"))
    tensor.strides = strides_of(*strides, &tensor.shape);
  return tensor;
}

// Returns the text that PD_VALUE_TEXT takes.
std::string attribute_text(const TomlValue& value) {
  if (value.kind == TomlValue::kString) return value.text;
  if (value.kind != TomlValue::kArray) return number_text(value);
  std::vector<std::string> items;
  items.reserve(value.items.size());
  for (const TomlValue& item : value.items)
    items.push_back(item.kind == TomlValue::kString ? '"' + item.text + '"' : number_text(item));
  return "[" + common::join(items, ",") + "]";
}

const std::vector<TomlValue>& members_of(const TomlValue& table, const char* key) {
  static const std::vector<TomlValue> none;
  const TomlValue* found = table.find(key);
  return found ? found->as(TomlValue::kTable).items : none;
}

check::CustomCase read_case(const TomlValue& table) {
  table.allow_keys({"name", "op", "dtype", "attributes", "inputs", "outputs", "flops"}, "a case");
  check::CustomCase custom;
  custom.origin = table.origin();
  if (const TomlValue* name = table.find("name")) custom.name = name->as(TomlValue::kString).text;
  const TomlValue& op = table.required("op", "a case");
  custom.op = op.as(TomlValue::kString).text;
  custom.op_origin = op.origin();
  custom.dtype = table.required("dtype", "a case").as_dtype();
  if (const TomlValue* flops = table.find("flops")) {
    custom.flops = static_cast<double>(flops->as_number());
    if (!(custom.flops > 0) || std::isinf(custom.flops)) flops->fail("'flops' must be positive");
  }
  for (const TomlValue& value : members_of(table, "attributes"))
    custom.attrs.push_back({value.origin(), {value.key, attribute_text(value)}});
  for (const TomlValue& input : members_of(table, "inputs")) {
    custom.inputs.push_back({input.origin(), input.key, {}});
    for (const TomlValue* tensor : input.one_or_many())
      custom.inputs.back().tensors.push_back(read_input(*tensor, custom.dtype));
  }
  for (const TomlValue& output : members_of(table, "outputs")) {
    output.allow_keys({"strides"}, "an output");
    CustomTensor tensor;
    tensor.strides = strides_of(output.required("strides", "an output"), nullptr);
    custom.outputs.push_back({output.origin(), output.key, {tensor}});
  }
  return custom;
}

}  // namespace

std::vector<check::CustomCase> read_cases(const std::string& path) {
  const TomlValue file = read_toml(path);
  file.allow_keys({"case"}, "a case file");
  std::vector<check::CustomCase> cases;
  for (const TomlValue& tables : file.items) {
    for (const TomlValue* table : tables.one_or_many()) cases.push_back(read_case(*table));
  }
  if (cases.empty()) throw std::runtime_error(path + " has no [[case]]");
  return cases;
}

}  // namespace cli
