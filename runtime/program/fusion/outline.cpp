#include "program/fusion/outline.hpp"

#include "program/fusion/operands.hpp"

namespace pdplug {

bool Outline::may_match(const Term& term, const Tensor& tensor, size_t time) {
  // Above this many copies in a row, the matcher is left to decide.
  constexpr int kMostCopies = 8;
  if (term.kind != Term::Kind::kCall) {
    // A variable or a number has no operands. A choice and each word of the language have some.
    const auto may_be = [&](const Term* operand) { return may_match(*operand, tensor, time); };
    return term.operands.empty() || std::any_of(term.operands.begin(), term.operands.end(), may_be);
  }
  std::optional<size_t> writer = flow_.last_write(tensor, time);
  for (int copies = 0; writer; ++copies) {
    if (copies == kMostCopies || may_be_call(term, *writer)) return true;
    if (!passes_values_on(flow_[*writer])) break;
    writer = flow_.last_write(flow_[*writer].inputs[0].tensors[0], *writer);
  }
  return false;
}

bool Outline::may_be_call(const Term& call, size_t index) {
  const Node& node = flow_[index];
  if (node.is_copy) return false;
  if (&node.call().schema() != call.op && !may_hold_number(*call.op, node)) return false;
  for (const auto& [term, answer] : answers_[index]) {
    if (term == &call) return answer;
  }
  const bool answer = may_take_operands(call, index);
  answers_[index].emplace_back(&call, answer);
  return answer;
}

bool Outline::may_take_operands(const Term& call, size_t index) {
  const Node& node = flow_[index];
  const auto fits = [&](size_t operand, size_t input) {
    if (input >= node.inputs.size()) return true;  // the node has it as an attribute
    const Term& term = *call.operands[operand];
    const std::vector<Tensor>& tensors = node.inputs[input].tensors;
    return term.kind == Term::Kind::kList || tensors.size() != 1 ||
           may_match(term, tensors[0], index);
  };
  bool fits_in_order = true;
  for (size_t i = 0; fits_in_order && i < call.operands.size(); ++i) fits_in_order = fits(i, i);
  return fits_in_order || (is_commutative(*call.op) && fits(0, 1) && fits(1, 0));
}

}  // namespace pdplug
