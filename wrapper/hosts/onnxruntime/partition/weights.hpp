// Takes a partition's constants out of ONNX Runtime's memory, which it frees after the compilation.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_PARTITION_WEIGHTS_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_PARTITION_WEIGHTS_HPP

#include "partition/schedule.hpp"

namespace pd::onnx {

// The weights on a device, by name, so that partitions which share one upload it once.
using UploadedWeights = std::map<std::string, Value>;

// Applies each row's `prepare`, and points the nodes to the constants that it gives.
void prepare_constants(Graph& graph);

// Gives each constant memory of its own, on the host or the device, as the stages need it.
void place_constants(Graph& graph, const std::vector<Stage>& stages, Place device,
                     UploadedWeights& uploaded);

}  // namespace pd::onnx

#endif
