// Fusion finds the largest match that ends in each node, and then applies the matches from the
// largest to the smallest, leaving out each that overlaps one before it. The folder fusion/ has the
// steps, and docs/fusion.md the rules.
#include "program/fusion/matcher.hpp"
#include "program/fusion/views.hpp"
#include "program/passes.hpp"

namespace pdplug {
namespace {

// A framework merges the batch and the heads for a matrix product. So the result of one is also
// tried with four dims: as one batch, and with the batch that the calls before it have.
std::vector<Tensor> shapes_of_result(size_t root, const Dataflow& flow) {
  constexpr int kMostCallsBack = 8;
  const Tensor& result = result_of(flow[root]);
  std::vector<Tensor> shapes{result};
  const size_t rank = result.rank();
  if (!flow[root].calls("matmul") || rank < 2 || rank > 3) return shapes;
  const int64_t matrices = rank == 3 ? result.dims()[0] : 1;
  const auto add_shape = [&](int64_t batch) {
    const int64_t dims[] = {batch, matrices / batch, result.dims()[rank - 2],
                            result.dims()[rank - 1]};
    const auto is_it = [&](const Tensor& known) { return equal(known.dims(), {dims, 4}); };
    if (matrices % batch != 0 || std::any_of(shapes.begin(), shapes.end(), is_it)) return;
    if (const std::optional<Tensor> view = reshaped(result, {dims, 4})) shapes.push_back(*view);
  };
  std::optional<size_t> index = root;
  for (int count = 0; index && count < kMostCallsBack; ++count) {
    const Node& node = flow[*index];
    if (result_of(node).rank() == 4) add_shape(result_of(node).dims()[0]);
    if (node.inputs.empty() || node.inputs[0].tensors.empty()) break;
    index = flow.writer_of({node.inputs[0].tensors[0], *index});
  }
  add_shape(1);
  return shapes;
}

bool may_be_root(size_t index, const Dataflow& flow) {
  const Node& node = flow[index];
  if (node.outputs.empty() || node.outputs[0].tensors.empty()) return false;
  const Tensor& result = result_of(node);
  const bool is_plain_copy =
      passes_values_on(node) && node.inputs[0].tensors[0].dtype() == result.dtype();
  return !is_plain_copy && flow.writer_of({result, index + 1}) == index;
}

struct Candidate {
  Match match;
  size_t priority;  // the pattern's place in loaded_patterns
};

std::vector<Candidate> find_candidates(const Nodes& nodes, Device& device) {
  const Dataflow flow(nodes);
  Outline outline(flow);
  const std::vector<const Pattern*>& patterns = loaded_patterns.get();
  std::vector<Candidate> candidates;
  for (size_t root = 0; root < nodes.size(); ++root) {
    if (!may_be_root(root, flow)) continue;
    const std::vector<Tensor> shapes = shapes_of_result(root, flow);
    std::optional<Match> best;
    size_t priority = 0;
    for (size_t i = 0; i < patterns.size(); ++i) {
      const size_t size = best ? best->replaced.size() : 0;
      for (const Tensor& result : shapes)
        find_larger_match(*patterns[i], root, result, flow, outline, device, best);
      if (best && best->replaced.size() > size) priority = i;
    }
    if (best) candidates.push_back({std::move(*best), priority});
  }
  std::stable_sort(candidates.begin(), candidates.end(), [](const auto& a, const auto& b) {
    return std::pair(b.match.replaced.size(), a.priority) <
           std::pair(a.match.replaced.size(), b.priority);
  });
  return candidates;
}

}  // namespace

void fuse(Nodes& nodes, Device& device) {
  std::vector<Candidate> candidates = find_candidates(nodes, device);
  std::vector<bool> is_replaced(nodes.size()), is_visited(nodes.size());
  std::vector<Nodes> replacements(nodes.size());
  const auto any_of = [](const std::vector<size_t>& indices, const std::vector<bool>& is_marked) {
    return std::any_of(indices.begin(), indices.end(), [&](size_t i) { return is_marked[i]; });
  };
  for (auto& [match, priority] : candidates) {
    if (any_of(match.visited, is_replaced) || any_of(match.replaced, is_visited)) continue;
    for (const size_t index : match.replaced) is_replaced[index] = true;
    for (const size_t index : match.visited) is_visited[index] = true;
    replacements[match.root()] = std::move(match.replacement);
  }
  Nodes fused;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!is_replaced[i]) fused.push_back(std::move(nodes[i]));
    for (Node& node : replacements[i]) fused.push_back(std::move(node));
  }
  nodes = std::move(fused);
}

}  // namespace pdplug
