// Showing values and cases in a finding.
#pragma once

#include "check/trial.hpp"

namespace check {

std::string value_text(Value value, PD_DataType dtype);

// "out[1, 2]", from a row-major index.
std::string element_name(const Operand& operand, size_t index);

// "[2, 3]" and "float32 [2, 3]".
std::string dims_text(const Dims& dims);
std::string type_text(PD_DataType dtype, const Dims& shape);

// A few of the values, around the one at `index`.
std::string excerpt(const Operand& operand, const std::vector<Value>& values, size_t index);

// A line for each input, and one for the attributes.
std::string call_text(const PD_OpInfo& op, const Case& test);

}  // namespace check
