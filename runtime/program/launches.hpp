// A program's lowered nodes, ready to be launched one by one.
#pragma once

#include "device/stream.hpp"
#include "program/node.hpp"

namespace pdplug {

class Launches {
 public:
  explicit Launches(Nodes lowered);

  size_t size() const { return nodes_.size(); }
  const Nodes& nodes() const { return nodes_; }

  // Each tensor of each node, for whoever places their buffers.
  template <class Visit>
  void for_each_tensor(Visit&& visit) {
    for (Node& node : nodes_) node.for_each_tensor(visit);
  }

  // Launches those from `first` up to `last`. The caller has ordered `stream`, which is the current
  // one, after other work on their memory.
  void run(size_t first, size_t last, Stream& stream, Span<const int32_t> seeds);

 private:
  // What the loop reads of a node.
  struct Step {
    const Call* call;  // null if the node has to be planned each time
    Tensors inputs;
    Tensors outputs;
  };

  void run_traced(size_t index, Stream& stream);

  Nodes nodes_;
  std::forward_list<OperandHandles> handles_;
  std::vector<Step> steps_;
};

}  // namespace pdplug
