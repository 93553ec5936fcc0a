// How far a device's results are from the CPU's. This is quick, and decides only whether the
// reference, which is slow, has to be asked.
#pragma once

#include "verify/launch.hpp"

namespace verifier {

struct DifferingElement {
  size_t result;  // an index into Launch::results
  size_t index;   // in row-major order
  // In units of the difference that rounding and the order of a sum commonly make. It is infinite
  // for an integer, a NaN or an infinity.
  long double distance;
};

// Returns up to `count` of the elements that differ, the furthest first. The results must have the
// same dtypes and shapes.
std::vector<DifferingElement> furthest_elements(const Launch& launch, const ArgTensors& on_cpu,
                                                size_t count);

check::Value element_of(const pd::Tensor& dense, size_t index);

}  // namespace verifier
