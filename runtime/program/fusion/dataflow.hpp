// Where a program's values come from, and where they go.
#pragma once

#include "program/fusion/numbers.hpp"
#include "program/node.hpp"

namespace pdplug {

// What a view holds just before the node at index `time` runs.
struct Value {
  Tensor view;
  size_t time;
};

// A node's first output.
inline const Tensor& result_of(const Node& node) { return node.outputs[0].tensors[0]; }

// Whether the node writes its first input unchanged, or converted to another dtype.
bool passes_values_on(const Node& node);

// Whether each element of its result comes from the elements of its inputs at that index.
bool is_elementwise(const Node& node);

// Answers questions about nodes, which must not change while it lasts.
class Dataflow {
 public:
  explicit Dataflow(const Nodes& nodes) : nodes_(nodes), uses_(find_uses(nodes)) {}

  const Node& operator[](size_t index) const { return nodes_[index]; }
  size_t size() const { return nodes_.size(); }

  // The last node before the one at `time` to write the tensor's buffer, in any way.
  std::optional<size_t> last_write(const Tensor& tensor, size_t time) const;

  // The last node to write the value's buffer, if it wrote it as its first output, and a pattern
  // may take its place. The value need not lie inside that output: see pull_back().
  std::optional<size_t> writer_of(const Value& value) const;

  // If the value's writer passes values on: that node's input, viewed as the value is.
  std::optional<Value> source_of(const Value& value) const;

  // The number that each of its elements is at every replay, if that is known.
  std::optional<Number> number_in(const Value& value) const;

  // Whether the two halves of its last dim are known to be equal.
  bool has_equal_halves(const Value& value) const;

  // Whether the view still holds the value when the node at `later` starts.
  bool lasts_until(const Value& value, size_t later) const;

  // Whether one node alone reads the buffer that the node at `index` writes.
  bool has_one_reader(size_t index) const;

  // Whether only `readers` can see what the node at `index` writes to `written`.
  bool is_seen_only_by(size_t index, const Tensor& written,
                       const std::vector<size_t>& readers) const;

 private:
  const Uses& uses_of(const Tensor& tensor) const { return uses_.at(tensor.storage()); }
  std::optional<Number> number_in(const Value& value, int depth) const;
  bool has_equal_halves(const Value& value, int& budget) const;

  const Nodes& nodes_;
  const UsesByBuffer uses_;
};

}  // namespace pdplug
