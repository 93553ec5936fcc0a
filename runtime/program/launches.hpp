// A program's lowered nodes, ready to be launched one by one.
#pragma once

#include "device/stream.hpp"
#include "dispatch/launch.hpp"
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

  // Lists those calls in the trace as a graph's, and returns that graph's number.
  size_t trace_as_graph(size_t first, size_t last);

 private:
  // All that the loop reads of a node, in one place.
  struct Step {
    void (*kernel)(PD_KernelContext*);  // null if the node has to be planned each time
    Tensor* only_output;                // null unless there is a kernel, and it has exactly one
    PD_KernelContext context;
  };

  void run_simple_steps(size_t& next, size_t last, Stream& stream);
  void run_step(size_t index, Stream& stream, bool is_traced);

  Nodes nodes_;
  std::forward_list<OperandHandles> handles_;
  std::vector<Step> steps_;
};

}  // namespace pdplug
