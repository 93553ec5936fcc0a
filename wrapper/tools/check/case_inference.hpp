// Running an op's shape inference on a case. The folder ops/ implements this header.
#pragma once

#include "cases.hpp"
#include "common/inference.hpp"

namespace check {

// Of a list, the inference is shown only the first tensor.
op_info::Inferred inferred_for(const PD_OpInfo& op, const Case& c);

// Returns how many elements the op's inference gives the outputs of a case.
int64_t output_size(const PD_OpInfo& op, const Case& c);

}  // namespace check
