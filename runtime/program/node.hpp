// Nodes: the calls of a program, in the form that its passes read and rewrite.
//
// A program has no view ops. Its tensors are views of buffers (buffer.hpp), so a node depends on an
// earlier one if they use one buffer and either writes it. A buffer may be written many times.
#pragma once

#include <forward_list>
#include <unordered_map>

#include "dispatch/call.hpp"
#include "program/buffer.hpp"

namespace pdplug {

// One argument of a node: no tensor for an absent one, or one tensor, or a list.
struct Operand {
  std::vector<Tensor> tensors;
  bool is_list = false;
};

// A Call with a copy of its attributes.
class OwnedCall {
  Arena arena_;

 public:
  OwnedCall(const Kernel& kernel, Device& device, Attrs attrs, PD_DataType dtype);
  const Call call;
};

struct Node {
  // Copies `src` to `dst`, which may differ in dtype and strides. The ops that only move data, such
  // as `cast` and `contiguous`, are recorded in this form too.
  static Node copy(const Tensor& dst, const Tensor& src);
  // Takes copies of the attributes and of the tensors' descriptions.
  static Node of_call(const Call& call, Tensors inputs, Tensors outputs);

  const Call& call() const { return bound->call; }
  // Whether it is a call of the built-in op of that name.
  bool calls(std::string_view builtin) const;
  // Whether it does nothing but write a function of its inputs and attributes.
  bool is_pure() const;

  // `fill` takes a tensor for its description alone, and that is usually its output.
  bool fills_its_input() const {
    return calls("fill") && inputs[0].tensors[0].storage() == outputs[0].tensors[0].storage();
  }

  // Each calls `visit` on tensors. An input that the op changes in place is both read and written.
  template <class Visit>
  void for_each_read(Visit&& visit) const {
    if (fills_its_input()) return;
    for (const Operand& input : inputs)
      std::for_each(input.tensors.begin(), input.tensors.end(), visit);
  }
  template <class Visit>
  void for_each_written(Visit&& visit) const {
    for (const Operand& output : outputs)
      std::for_each(output.tensors.begin(), output.tensors.end(), visit);
    for (size_t i = 0; !is_copy && i < inputs.size(); ++i) {
      if (call().schema().inputs[i].is_written) visit(inputs[i].tensors[0]);
    }
  }
  template <class Visit>
  void for_each_tensor(Visit&& visit) {
    for (std::vector<Operand>* operands : {&inputs, &outputs}) {
      for (Operand& operand : *operands)
        std::for_each(operand.tensors.begin(), operand.tensors.end(), visit);
    }
  }

  // Makes the call or the copy as a host would. `seeds` has the replay's value for each seed.
  void run(Span<const int32_t> seeds = {}) const;

  std::shared_ptr<const OwnedCall> bound;  // null for a copy, unless lowering has found it a kernel
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  bool is_copy = false;
  // Set by lowering: the kernel can be given exactly these tensors, with no plan.
  bool is_lowered = false;
  // Which of the program's seeds the attribute `seed` stands for; see PD_PlaceRecordSeed.
  std::optional<size_t> seed;
};
using Nodes = std::vector<Node>;

// The index of a built-in op's attribute `seed`, if it has one.
std::optional<size_t> seed_attribute(const Schema& op);

// Operands as the handles that a call takes. They point into `operands`, which must not change.
class OperandHandles {
 public:
  explicit OperandHandles(std::vector<Operand>& operands);
  Tensors get() const { return handles_; }

 private:
  std::vector<Tensor*> handles_;
  std::forward_list<Tensor> lists_;
};

// The nodes that use a buffer, by index and in order. One is listed for each tensor that it uses.
struct Uses {
  // Whether a node from `first` to `last`, both included, does so.
  bool is_read_in(size_t first, size_t last) const;
  bool is_written_in(size_t first, size_t last) const;

  std::vector<size_t> reads;
  std::vector<size_t> writes;
};
using UsesByBuffer = std::unordered_map<const Storage*, Uses>;
UsesByBuffer find_uses(const Nodes& nodes);

}  // namespace pdplug
