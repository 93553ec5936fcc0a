// Reads ONNX Runtime's graphs into ours. Their constants stay in its memory.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_PROVIDER_GRAPH_READER_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_PROVIDER_GRAPH_READER_HPP

#include "graph/graph.hpp"
#include "provider/ort.hpp"

namespace pd::onnx {

// A graph of these nodes, in the same order, with no inputs or outputs.
Graph read_nodes(const std::vector<Ort::ConstNode>& nodes);

// A partition, with the inputs and outputs of the node that stands for it in the model.
Graph read_partition(Ort::ConstGraph partition, Ort::ConstNode fused);

}  // namespace pd::onnx

#endif
