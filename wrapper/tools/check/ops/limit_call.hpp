// Making a case from a call in limit_table.hpp.
#pragma once

#include "ops/case_list.hpp"

namespace check::ops {

// Returns the case that `call` describes for `op`, with N as `size`.
Case case_from_call(const PD_OpInfo& op, PD_DataType dtype, uint64_t seed, const std::string& call,
                    int64_t size);

// Returns the case of `gradient` that follows the case `c` of its op `forward`. Each of its
// arguments is the argument or the result of that name, or else the random gradient of a result.
Case gradient_case(const PD_OpInfo& gradient, const PD_OpInfo& forward, PD_DataType dtype,
                   uint64_t seed, const Case& c);

}  // namespace check::ops
