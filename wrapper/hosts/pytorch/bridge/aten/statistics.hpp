// PyTorch's norms save 1 / sqrt(variance + epsilon), where pdplug's ops have the variance.
#pragma once

#include "mapping.hpp"

namespace bridge {

inline Tensor inverse_deviation_of(const Tensor& variance, double epsilon) {
  return builtin("pow", {builtin("scale", {variance}, {1, epsilon})}, {-0.5});
}

// The result has epsilon in it already.
inline Tensor variance_of(const Tensor& inverse_deviation) {
  return builtin("pow", {widen(inverse_deviation)}, {-2});
}

}  // namespace bridge
