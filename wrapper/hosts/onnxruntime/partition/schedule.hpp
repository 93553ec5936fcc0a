// Decides where and when each node of a partition runs.
//
// Nodes that only compute shapes run on the host, while a program is recorded, so a replay does not
// repeat them. The others run on the device. Most partitions are one *stage*, which is one program.
// A new stage starts where a shape depends on the device's values, which must first be downloaded.
// An attention with a cache is also a stage of its own.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_PARTITION_SCHEDULE_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_PARTITION_SCHEDULE_HPP

#include "graph/graph.hpp"
#include "ops/table.hpp"

namespace pd::onnx {

using Tensors = std::vector<const TensorInfo*>;

// The list's size if the tensor is not in it.
template <class List>
size_t position_in(const List& tensors, const TensorInfo* tensor) {
  return static_cast<size_t>(std::find(tensors.begin(), tensors.end(), tensor) - tensors.begin());
}

// Whether the tensor is known to have no more elements than a shape might.
bool is_small(const TensorInfo& tensor);

struct Step {
  const Node* node;
  const Row* row;
  bool runs_on_host = false;
  std::vector<bool> input_is_on_host = {};  // where the lowering is given each input
  Tensors last_uses = {};                   // what the rest of the stage does not need
};

struct Stage {
  bool is_eager = false;   // it is not recorded; see Row::kEager
  bool has_cache = false;  // see Row::has_cache
  std::vector<Step> steps;

  // What it reads from the partition's inputs and from earlier stages. A program serves one set of
  // shapes of the former, and one set of values of the latter.
  Tensors device_inputs;
  Tensors host_inputs;
  // What it leaves for the partition's outputs and for later stages.
  Tensors device_outputs;
  Tensors host_outputs;
  Tensors last_uses;  // what no later stage reads

  // Pairs of an input and an output of the partition that may be the same memory; see Row::updates.
  std::vector<std::pair<const TensorInfo*, const TensorInfo*>> updates;
};

// The stages in order. They point into `graph`, of which the table must take every node.
std::vector<Stage> schedule(const Graph& graph);

}  // namespace pd::onnx

#endif
