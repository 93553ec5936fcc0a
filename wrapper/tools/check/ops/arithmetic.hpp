// Running a reference with the bounds of the arithmetic that a plugin has declared.
// docs/arithmetic.md gives those bounds.
#pragma once

#include "ops/catalog.hpp"

namespace check::ops {

Results compute_with(uint32_t arithmetic, const Reference& known, const PD_OpInfo& op,
                     PD_DataType dtype, const Case& c);

}  // namespace check::ops
