// One element of a matrix product, as a case of its own. The reference would take minutes over the
// products of a real model, but it can judge any one element at once, and by the same bound.
#pragma once

#include "verify/launch.hpp"

namespace verifier {

bool is_matrix_product(const Launch& launch);

// Returns the case with two vectors whose result is the element at a row-major `index` of the
// launch's output.
check::Case dot_product_case(const Launch& launch, size_t index);

}  // namespace verifier
