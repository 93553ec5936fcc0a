// The checks that need no device: what the file exports and needs, and what it registers.
#pragma once

#include "check/survey.hpp"

namespace check {

// With an `op`, only loading and what concerns that op.
std::vector<Result> check_binary(const std::string& plugin, const Survey& survey,
                                 const std::string& op);

}  // namespace check
