// Reading a node as a call in a pattern.
//
// A matcher goes from a call's result to its inputs. It holds each value in the shape in which the
// next call reads it, with broadcasting written out as strides of 0. So reshapes need no words in a
// pattern, and two uses of a variable agree only if they name the same element at each index.
#pragma once

#include "program/fusion/dataflow.hpp"
#include "program/fusion/pattern.hpp"

namespace pdplug {

// What a term is matched with: a tensor, a number that is an attribute, or neither for an absent
// input.
struct Subject {
  std::optional<Value> value;
  std::optional<Number> number;
  bool is_rounded_next = false;  // the call reads it through a cast to 16 bits
};

struct Pairing {
  const Term* term;
  Subject subject;
};

// The node at `index` wrote `view`. If it can be read as a call of the op of `call`, gives each of
// the node's operands with its term. Their attributes are not compared.
std::optional<std::vector<Pairing>> pair_operands(const Term& call, const Tensor& view,
                                                  size_t index, const Dataflow& flow);

// Whether the node, which calls another op, may be `op` with a number as its second operand.
bool may_hold_number(const Schema& op, const Node& node);

// Whether the node's attribute is the literal. `axis = -1` is the last dim, however it is counted.
bool has_attr(const Node& node, size_t index, const Attr& literal);

bool is_commutative(const Schema& op);

}  // namespace pdplug
