#include "program/fusion/operands.hpp"

#include "ops/builtin/arguments.hpp"
#include "program/fusion/views.hpp"

namespace pdplug {
namespace {

using Pairings = std::optional<std::vector<Pairing>>;

bool is_one_of(const Schema& op, std::initializer_list<std::string_view> builtins) {
  return op.is_builtin() && std::find(builtins.begin(), builtins.end(), op.name) != builtins.end();
}

// Whether the call works on each row of its inputs by itself, and keeps their rank.
bool works_on_rows(const Term& call, const Node& node) {
  if (!is_one_of(*call.op, {"mean", "sum", "max", "min", "var_mean", "softmax", "concat"}))
    return false;
  const std::optional<Attr>& axis = call.attrs[0].value;
  return axis && sole_integer_of(*axis) == -1 &&
         result_of(node).rank() == node.inputs[0].tensors[0].rank();
}

// A factor of a matrix product, with the transpose that the node asks for.
std::optional<Tensor> pull_back_factor(const Tensor& view, const Node& node, size_t input) {
  const Tensor& result = result_of(node);
  const auto flip = [&](const Tensor& factor) {
    return node.call().attrs[input].scalar.i ? transposed(factor) : factor;
  };
  const Tensor factor = flip(node.inputs[input].tensors[0]);
  const std::optional<Tensor> pulled =
      input == 0 ? pull_back_rows(view, result, factor) : pull_back_matrices(view, result, factor);
  return pulled ? std::optional(flip(*pulled)) : std::nullopt;
}

// Gives one of the node's inputs in the shape that goes with `view`.
std::optional<Tensor> pull_back_input(const Term& call, const Tensor& view, const Node& node,
                                      size_t input, const Tensor& tensor) {
  const Tensor& result = result_of(node);
  if (is_elementwise(node)) return pull_back(view, result, tensor);
  if (works_on_rows(call, node)) {
    // A reduction's result may be broadcast along its row, but no other may.
    const bool is_reduction = !node.calls("softmax") && !node.calls("concat");
    const auto width = [](const Tensor& x) { return x.rank() == 0 ? 1 : x.dims()[x.rank() - 1]; };
    if (!is_reduction && width(view) != width(result)) return std::nullopt;
    return pull_back_rows(view, result, tensor);
  }
  if (is_same_view(view, result)) return tensor;
  // A product that is broadcast would be worked out several times if it were fused.
  const bool is_product_of_matrices = node.calls("matmul") && view.rank() >= 2 &&
                                      node.inputs[0].tensors[0].rank() >= 2 &&
                                      node.inputs[1].tensors[0].rank() >= 2;
  if (!is_product_of_matrices || is_broadcast(view)) return std::nullopt;
  return pull_back_factor(view, node, input);
}

// A constant may be spelled as an attribute of `scale` or `pow`, or as a divisor.
Pairings pair_with_number(const Term& call, const Tensor& view, size_t index,
                          const Dataflow& flow) {
  const Node& node = flow[index];
  if (!is_float(view.dtype()) || !may_hold_number(*call.op, node)) return std::nullopt;
  const auto attr = [&](size_t i) { return real_of(node.call().attrs[i]); };
  const bool multiplies = is_one_of(*call.op, {"multiply"});
  std::optional<double> value;
  std::optional<Number> number;
  if (node.calls("scale") && multiplies && attr(1) == 0.0) value = attr(0);
  if (node.calls("scale") && !multiplies && attr(0) == 1.0) value = attr(1);
  if (node.calls("pow")) value = attr(0);
  if (value) number = {*value, widened(view.dtype())};
  if (node.calls("divide")) {
    number = flow.number_in({node.inputs[1].tensors[0], index});
    if (number) number->is_divisor = true;
  }
  if (!number) return std::nullopt;
  const std::optional<Tensor> x = pull_back(view, result_of(node), node.inputs[0].tensors[0]);
  if (!x) return std::nullopt;
  return {{{call.operands[0], {Value{*x, index}, {}}}, {call.operands[1], {{}, number}}}};
}

}  // namespace

Pairings pair_operands(const Term& call, const Tensor& view, size_t index, const Dataflow& flow) {
  const Node& node = flow[index];
  if (node.is_copy) return std::nullopt;
  if (&node.call().schema() != call.op) return pair_with_number(call, view, index, flow);
  std::vector<Pairing> pairings;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const std::vector<Tensor>& tensors = node.inputs[i].tensors;
    const Term* term = call.operands[i];
    const bool is_list = term->kind == Term::Kind::kList;
    if (is_list ? tensors.size() != term->operands.size() : tensors.size() > 1) return std::nullopt;
    if (tensors.empty()) pairings.push_back({term, {}});
    for (size_t j = 0; j < tensors.size(); ++j) {
      const std::optional<Tensor> input = pull_back_input(call, view, node, i, tensors[j]);
      if (!input) return std::nullopt;
      pairings.push_back({is_list ? term->operands[j] : term, {Value{*input, index}, {}}});
    }
  }
  // Only an input can show that the view is one of this node's result.
  if (pairings.empty() && !is_same_view(view, result_of(node))) return std::nullopt;
  return pairings;
}

bool may_hold_number(const Schema& op, const Node& node) {
  if (node.calls("scale")) return is_one_of(op, {"multiply", "add"});
  if (node.calls("divide")) return is_one_of(op, {"multiply"});
  return node.calls("pow") && is_one_of(op, {"elementwise_pow"});
}

bool has_attr(const Node& node, size_t index, const Attr& literal) {
  const Schema& op = node.call().schema();
  const Attr& attr = node.call().attrs[index];
  if (op.is_builtin() && op.attrs[index].name == "axis" && !node.inputs.empty()) {
    const std::optional<int64_t> given = sole_integer_of(attr), wanted = sole_integer_of(literal);
    const auto rank = static_cast<int64_t>(node.inputs[0].tensors[0].rank());
    if (given && wanted && *wanted < 0 && *given == *wanted + rank) return true;
  }
  const std::optional<double> given = real_of(attr), wanted = real_of(literal);
  const PD_DataType dtype = node.call().dtype;
  if (given && wanted && is_float(dtype)) return Number{*given, widened(dtype)}.stands_for(*wanted);
  return is_same_attr(attr, literal);
}

bool is_commutative(const Schema& op) {
  return is_one_of(op, {"add", "multiply", "maximum", "minimum"});
}

}  // namespace pdplug
