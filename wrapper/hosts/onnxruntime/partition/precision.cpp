#include "partition/precision.hpp"

#include <unordered_set>

#include "ops/table.hpp"

namespace pd::onnx {

void widen_fragile_tensors(Graph& graph) {
  const auto needs_range = [](const Node& node) {
    return Table::all().row_for(node).is(Row::kNeedsRange);
  };
  std::unordered_set<const TensorInfo*> rounded(graph.outputs.begin(), graph.outputs.end());
  for (const Node& node : graph.nodes) {
    if (!needs_range(node)) rounded.insert(node.inputs.begin(), node.inputs.end());
  }
  for (const Node& node : graph.nodes) {
    if (needs_range(node) && node.has_output(0) && !rounded.count(node.outputs[0]))
      node.outputs[0]->dtype = plugins::wide(node.outputs[0]->dtype);
  }
}

}  // namespace pd::onnx
