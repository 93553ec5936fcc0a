// A program as text for people.
#pragma once

#include "program/node.hpp"

namespace pdplug {

// It gives a buffer the same name in each listing.
class Lister {
 public:
  // An input's or an output's buffer is named by its position among those.
  Lister(Span<const Tensor> inputs, Span<const Tensor> outputs);
  std::string list(const Nodes& nodes);

 private:
  std::string describe(const Tensor& tensor);
  std::string describe(const Operand& operand);

  std::unordered_map<const char*, std::string> names_;  // by made-up address, which is never reused
  std::array<size_t, 3> counts_{};                      // of the other roles
};

}  // namespace pdplug
