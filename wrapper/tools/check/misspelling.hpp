// Guessing whether an unknown op name is a misspelling of a known one, or a new op.
#pragma once

#include <string_view>
#include <vector>

namespace check {

// Whether Paddle has a kernel or an op of that name.
bool is_paddle_kernel(std::string_view name);

// Returns the item of `known` that `name` was probably meant to be, or null.
const std::string_view* op_meant_by(std::string_view name,
                                    const std::vector<std::string_view>& known);

}  // namespace check
