// A model, or a part of one, and how it is divided between the device and ONNX Runtime's CPU.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_GRAPH_GRAPH_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_GRAPH_GRAPH_HPP

#include "graph/node.hpp"

namespace pd::onnx {

struct Graph {
  std::vector<std::unique_ptr<TensorInfo>> tensors;  // all that the rest point to
  std::vector<Node> nodes;                           // each after those whose results it reads
  std::vector<TensorInfo*> inputs;                   // apart from the constants
  std::vector<TensorInfo*> outputs;
};

// Groups the positions of the nodes that the device takes into *partitions*, each of which ONNX
// Runtime then runs as one node. So no path may leave a partition and come back to it.
std::vector<std::vector<size_t>> find_partitions(const Graph& graph,
                                                 const std::vector<bool>& is_taken);

}  // namespace pd::onnx

#endif
