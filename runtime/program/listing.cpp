#include "program/listing.hpp"

namespace pdplug {
namespace {

std::string text_of(const PD_Scalar& scalar) {
  if (scalar.dtype == PD_DTYPE_FLOAT64) return concat(scalar.f);
  if (scalar.dtype == PD_DTYPE_BOOL) return scalar.i ? "true" : "false";
  return scalar.dtype == PD_DTYPE_UINT64 ? concat(scalar.u) : concat(scalar.i);
}
std::string text_of(char* text) { return quote(text); }
template <class Number>
std::string text_of(Number number) {
  return concat(number);
}

template <class Item>
std::string list_text(const Attr& attr) {
  std::vector<std::string> parts;
  for (const Item& item : attr.items<Item>()) parts.push_back(text_of(item));
  return concat("[", join(parts), "]");
}

std::string attr_text(const Attr& attr) {
  switch (attr.kind) {
    case PD_ARG_TYPE_BOOL:
      return attr.scalar.i ? "true" : "false";
    case PD_ARG_TYPE_INT32:
    case PD_ARG_TYPE_INT64:
      return concat(attr.scalar.i);
    case PD_ARG_TYPE_FLOAT32:
    case PD_ARG_TYPE_FLOAT64:
      return concat(attr.scalar.f);
    case PD_ARG_TYPE_STRING:
      return quote(attr.string);
    case PD_ARG_TYPE_DATA_TYPE:
      return concat(attr.dtype());
    case PD_ARG_TYPE_DATA_LAYOUT:
      return concat(static_cast<PD_DataLayout>(attr.scalar.i));
    case PD_ARG_TYPE_PLACE:
      return attr.place->name;
    case PD_ARG_TYPE_LIST_BOOL:
      return list_text<uint8_t>(attr);
    case PD_ARG_TYPE_LIST_INT32:
      return list_text<int32_t>(attr);
    case PD_ARG_TYPE_INT_ARRAY:
    case PD_ARG_TYPE_LIST_INT64:
      return list_text<int64_t>(attr);
    case PD_ARG_TYPE_LIST_FLOAT32:
      return list_text<float>(attr);
    case PD_ARG_TYPE_LIST_FLOAT64:
      return list_text<double>(attr);
    case PD_ARG_TYPE_LIST_STRING:
      return list_text<char*>(attr);
    case PD_ARG_TYPE_LIST_SCALAR:
      return list_text<PD_Scalar>(attr);
    default:
      return text_of(attr.scalar);
  }
}

}  // namespace

Lister::Lister(Span<const Tensor> inputs, Span<const Tensor> outputs) {
  for (size_t i = 0; i < inputs.size(); ++i)
    names_.emplace(inputs[i].storage()->data, concat("in", i));
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (buffer_of(outputs[i]).role == Buffer::Role::kOutput)
      names_.emplace(outputs[i].storage()->data, concat("out", i));
  }
}

std::string Lister::describe(const Tensor& tensor) {
  constexpr const char* kPrefixes[] = {"t", "const", "kept"};
  std::string& name = names_[tensor.storage()->data];
  // A temporary gets a new name if it has become a constant.
  if (const auto role = static_cast<size_t>(buffer_of(tensor).role);
      role < counts_.size() && !starts_with(name, kPrefixes[role]))
    name = concat(kPrefixes[role], counts_[role]++);
  std::string text = name;
  if (tensor.offset() != 0) text += concat("+", tensor.offset());
  text += concat(":", tensor.dtype(), tensor.dims());
  if (!tensor.is(traits::kContiguous)) text += concat(" by ", tensor.strides());
  return text;
}

std::string Lister::describe(const Operand& operand) {
  std::vector<std::string> parts;
  parts.reserve(operand.tensors.size());
  for (const Tensor& tensor : operand.tensors) parts.push_back(describe(tensor));
  return operand.is_list ? concat("[", join(parts), "]") : parts.empty() ? "none" : parts[0];
}

std::string Lister::list(const Nodes& nodes) {
  std::string text;
  for (const Node& node : nodes) {
    std::vector<std::string> arguments;
    std::vector<std::string> results;
    arguments.reserve(node.inputs.size());
    results.reserve(node.outputs.size());
    for (const Operand& input : node.inputs) arguments.push_back(describe(input));
    for (const Operand& output : node.outputs) results.push_back(describe(output));
    for (size_t i = 0; !node.is_copy && i < node.call().attrs.size(); ++i) {
      const Schema& op = node.call().schema();
      const bool is_drawn = node.seed && seed_attribute(op) == i;
      arguments.push_back(
          concat(op.attrs[i].name, "=", is_drawn ? "drawn" : attr_text(node.call().attrs[i])));
    }
    if (!results.empty()) text += join(results) + " = ";
    text += concat(node.is_copy ? "copy" : node.call().schema().name, "(", join(arguments), ")");
    text += node.bound && node.call().falls_back() ? " on the CPU\n" : "\n";
  }
  return text;
}

}  // namespace pdplug
