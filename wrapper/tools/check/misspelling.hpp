// Telling a misspelt op from a new one.
#pragma once

#include <string_view>
#include <vector>

namespace check {

// The item of `known` that `name` was likely meant to be, or null.
const std::string_view* op_meant_by(std::string_view name,
                                    const std::vector<std::string_view>& known);

}  // namespace check
