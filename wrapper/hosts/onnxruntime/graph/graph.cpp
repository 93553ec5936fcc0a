#include "graph/graph.hpp"

#include <unordered_map>

namespace pd::onnx {

// Each node gets the lowest level that is no lower than its inputs'. Even levels are the device's,
// and odd ones the CPU's.
std::vector<std::vector<size_t>> find_partitions(const Graph& graph,
                                                 const std::vector<bool>& is_taken) {
  std::unordered_map<const TensorInfo*, size_t> levels;
  std::map<size_t, std::vector<size_t>> by_level;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    size_t level = 0;
    for (const TensorInfo* input : graph.nodes[i].inputs) level = std::max(level, levels[input]);
    if ((level % 2 == 0) != is_taken[i]) ++level;
    for (const TensorInfo* output : graph.nodes[i].outputs) {
      if (output) levels[output] = level;
    }
    if (is_taken[i]) by_level[level].push_back(i);
  }
  std::vector<std::vector<size_t>> partitions;
  partitions.reserve(by_level.size());
  for (auto& [level, nodes] : by_level) partitions.push_back(std::move(nodes));
  return partitions;
}

}  // namespace pd::onnx
