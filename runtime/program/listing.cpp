#include "program/listing.hpp"

#include "ops/attribute_text.hpp"

namespace pdplug {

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
          concat(op.attrs[i].name, "=",
                 is_drawn ? "drawn" : attr_text(node.call().attrs[i], TextStyle::kBrief)));
    }
    if (!results.empty()) text += join(results) + " = ";
    text += concat(node.is_copy ? "copy" : node.call().schema().name, "(", join(arguments), ")");
    text += node.bound && node.call().falls_back() ? " on the CPU\n" : "\n";
  }
  return text;
}

}  // namespace pdplug
