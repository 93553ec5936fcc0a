// Making the calls that take the place of a match.
#pragma once

#include "program/fusion/operands.hpp"

namespace pdplug {

// What a variable stands for in a match. A variable that the match has not met has neither.
struct Binding {
  std::optional<Subject> tensor;
  std::optional<Attr> attr;  // borrows from a node
};

// The device's own kernel for the op, if it has one. A composite or the CPU would gain nothing.
const Kernel* own_kernel(const Schema& op, Device& device, PD_DataType dtype);

// The nodes that write `result` as the pattern's replacement says. Gives nothing if the device
// lacks the kernel, or if the op does not take these arguments or gives another shape or dtype.
std::optional<Nodes> make_replacement(const Pattern& pattern, const std::vector<Binding>& bindings,
                                      const Tensor& result, Device& device);

}  // namespace pdplug
