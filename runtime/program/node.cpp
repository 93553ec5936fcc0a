#include "program/node.hpp"

#include <cstring>

#include "copy/copy.hpp"
#include "dispatch/launch.hpp"

namespace pdplug {
namespace {

char* copy_text(const char* text, Arena& arena) {
  return arena.copy(Span<const char>(text, std::strlen(text) + 1)).data();
}

template <class Item>
Span<Item> copy_items(Attr& attr, Arena& arena) {
  const Span<Item> items = arena.copy(attr.items<Item>());
  attr.array.list.data = items.data();
  return items;
}

void copy_contents(Attr& attr, Arena& arena) {
  switch (attr.kind) {
    case PD_ARG_TYPE_STRING:
      attr.string = copy_text(attr.string, arena);
      return;
    case PD_ARG_TYPE_LIST_STRING:
      for (char*& item : copy_items<char*>(attr, arena)) item = copy_text(item, arena);
      return;
    case PD_ARG_TYPE_LIST_BOOL:
      return void(copy_items<uint8_t>(attr, arena));
    case PD_ARG_TYPE_LIST_INT32:
      return void(copy_items<int32_t>(attr, arena));
    case PD_ARG_TYPE_LIST_FLOAT32:
      return void(copy_items<float>(attr, arena));
    case PD_ARG_TYPE_INT_ARRAY:
    case PD_ARG_TYPE_LIST_INT64:
      return void(copy_items<int64_t>(attr, arena));
    case PD_ARG_TYPE_LIST_FLOAT64:
      return void(copy_items<double>(attr, arena));
    case PD_ARG_TYPE_LIST_SCALAR:
      return void(copy_items<PD_Scalar>(attr, arena));
    default:
      return;
  }
}

Attrs copy_attrs(Attrs attrs, Arena& arena) {
  const Attrs copies = arena.copy<Attr>(attrs);
  for (Attr& attr : copies) copy_contents(attr, arena);
  return copies;
}

std::vector<Operand> operands_of(Tensors arguments) {
  std::vector<Operand> operands(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    operands[i].is_list = arguments[i] && arguments[i]->is_list();
    for_each_tensor(arguments[i], [&](const Tensor& tensor) {
      // An optional output that the arguments do not give is left blank.
      if (tensor.storage()) operands[i].tensors.push_back(tensor);
    });
  }
  return operands;
}

bool has_any_in(const std::vector<size_t>& sorted, size_t first, size_t last) {
  const auto found = std::lower_bound(sorted.begin(), sorted.end(), first);
  return found != sorted.end() && *found <= last;
}

}  // namespace

OwnedCall::OwnedCall(const Kernel& kernel, Device& device, Attrs attrs, PD_DataType dtype)
    : call(kernel, device, copy_attrs(attrs, arena_), dtype, arena_) {}

Node Node::copy(const Tensor& dst, const Tensor& src) {
  Node node;
  node.inputs = {{{src}}};
  node.outputs = {{{dst}}};
  node.is_copy = true;
  return node;
}

Node Node::of_call(const Call& call, Tensors inputs, Tensors outputs) {
  Node node;
  node.bound = std::make_shared<OwnedCall>(call.kernel, call.device, call.attrs, call.dtype);
  node.inputs = operands_of(inputs);
  node.outputs = operands_of(outputs);
  return node;
}

bool Node::calls(std::string_view builtin) const {
  return !is_copy && call().schema().is_builtin() && call().schema().name == builtin;
}

// Nothing is known of what else a plugin's own op does.
bool Node::is_pure() const {
  if (is_copy) return true;
  const Schema& op = call().schema();
  return op.is_builtin() && !seed_attribute(op) && !calls("check_range");
}

void Node::run(Span<const int32_t> seeds) const {
  if (is_copy) return pdplug::copy(outputs[0].tensors[0], inputs[0].tensors[0], Blocking::kNo);
  // A kernel may describe an output anew, so it gets handles of its own.
  std::vector<Operand> own_inputs = inputs;
  std::vector<Operand> own_outputs = outputs;
  Arena arena;
  const Attrs attrs = arena.copy<Attr>(call().attrs);
  if (const auto index = seed_attribute(call().schema()); index && seed)
    attrs[*index].scalar.i = seeds[*seed];
  pdplug::run(Call(call().kernel, call().device, attrs, call().dtype, arena),
              OperandHandles(own_inputs).get(), OperandHandles(own_outputs).get());
}

std::optional<size_t> seed_attribute(const Schema& op) {
  for (size_t i = 0; op.is_builtin() && i < op.attrs.size(); ++i) {
    if (op.attrs[i].name == "seed") return i;
  }
  return std::nullopt;
}

OperandHandles::OperandHandles(std::vector<Operand>& operands) {
  handles_.reserve(operands.size());
  for (Operand& operand : operands) {
    if (!operand.is_list) {
      handles_.push_back(operand.tensors.empty() ? nullptr : operand.tensors.data());
      continue;
    }
    std::vector<Tensor*> items;
    items.reserve(operand.tensors.size());
    for (Tensor& item : operand.tensors) items.push_back(&item);
    handles_.push_back(&lists_.emplace_front());
    handles_.back()->make_list(items);
  }
}

bool Uses::is_read_in(size_t first, size_t last) const { return has_any_in(reads, first, last); }
bool Uses::is_written_in(size_t first, size_t last) const {
  return has_any_in(writes, first, last);
}

UsesByBuffer find_uses(const Nodes& nodes) {
  UsesByBuffer uses;
  for (size_t i = 0; i < nodes.size(); ++i) {
    nodes[i].for_each_read([&](const Tensor& read) { uses[read.storage()].reads.push_back(i); });
    nodes[i].for_each_written(
        [&](const Tensor& written) { uses[written.storage()].writes.push_back(i); });
  }
  return uses;
}

}  // namespace pdplug
