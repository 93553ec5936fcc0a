// Finding the calls that a pattern spells.
#pragma once

#include "program/fusion/outline.hpp"
#include "program/fusion/replacement.hpp"

namespace pdplug {

// Nodes are given by their index.
struct Match {
  size_t root() const { return replaced[0]; }  // the last call, where the replacement goes

  // The root and the nodes that are needless without it, from the last to the first.
  std::vector<size_t> replaced;
  // These, and the copies that the replacement reads through but others still need.
  std::vector<size_t> visited;
  Nodes replacement;
};

// Looks for a sound match of the pattern that ends in the node at `root`, and puts it in `best` if
// it replaces more nodes than the one that is there. `result` is that node's result, in any shape.
void find_larger_match(const Pattern& pattern, size_t root, const Tensor& result,
                       const Dataflow& flow, Outline& outline, Device& device,
                       std::optional<Match>& best);

}  // namespace pdplug
