// A quick test that spares the matcher most of its search.
#pragma once

#include "program/fusion/dataflow.hpp"
#include "program/fusion/pattern.hpp"

namespace pdplug {

// Knows only which op wrote each buffer, and nothing of views, numbers or attributes. It remembers
// its answers, so each pair of a term and a node is looked at once.
class Outline {
 public:
  explicit Outline(const Dataflow& flow) : flow_(flow), answers_(flow.size()) {}

  // False only if the term cannot match what `tensor` holds just before the node at `time` runs.
  bool may_match(const Term& term, const Tensor& tensor, size_t time);

 private:
  bool may_be_call(const Term& call, size_t index);
  bool may_take_operands(const Term& call, size_t index);

  const Dataflow& flow_;
  std::vector<std::vector<std::pair<const Term*, bool>>> answers_;  // for each node
};

}  // namespace pdplug
