// Where a 16-bit float is not rounded between two nodes.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_PARTITION_PRECISION_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_PARTITION_PRECISION_HPP

#include "graph/graph.hpp"

namespace pd::onnx {

// Formulas such as log(sum(exp(x))) and sqrt(sum(x^2)) overflow or lose their small terms in 16
// bits. Models get away with them on ONNX Runtime's CPU, which keeps float32 between nodes. So this
// gives float32 to each 16-bit tensor whose maker and readers all have the trait kNeedsRange. Any
// other is rounded as the model says, which takes half the memory and lets fusion match.
void widen_fragile_tensors(Graph& graph);

}  // namespace pd::onnx

#endif
