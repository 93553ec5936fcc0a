// Formatting values, shapes and inputs for the text of a finding.
#pragma once

#include "check/prepared_case.hpp"

namespace check {

std::string value_text(Value value, PD_DataType dtype);

// Returns a name such as "out[1, 2]" for the element at a row-major index.
std::string element_name(const Operand& operand, size_t index);

// These return texts such as "[2, 3]" and "float32 [2, 3]".
std::string dims_text(const Dims& dims);
std::string type_text(PD_DataType dtype, const Dims& shape);

// Formats a few of the values, around the one at `index`.
std::string excerpt(const Operand& operand, const std::vector<Value>& values, size_t index);

// Formats a case as a line for each input, and one for the attributes.
std::string call_text(const PD_OpInfo& op, const Case& test);

}  // namespace check
