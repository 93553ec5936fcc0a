// Comparing results with what is expected, and showing them.
#pragma once

#include <set>

#include "check/trial.hpp"

namespace check {

std::vector<Value> decoded(const std::string& bytes, PD_DataType dtype);

// What an output holds before the kernel runs: NaN if it can, and never the right result.
std::string poison_for(const Array& expected);

// "[2, 3]" and "float32 [2, 3]".
std::string dims_text(const Dims& dims);
std::string type_text(PD_DataType dtype, const Dims& shape);

// A few of the values, around the one at `index`.
std::string excerpt(const Operand& operand, const std::vector<Value>& values, size_t index);

// A line for each input, and one for the attributes.
std::string call_text(const PD_OpInfo& op, const Case& test);

// How wrong elements are wrong. One case seldom has enough of them to tell a habit from chance.
struct Evidence {
  size_t wrong = 0;
  std::map<std::string_view, size_t> fitting;  // how many of them fit each pattern
  std::set<long double> distinct;  // a few of the right values: one that repeats is no habit

  // "rounds toward zero" if every one of them says so, and otherwise "gives wrong values".
  std::string fault() const;
};

// The kinds of finding that compare() gives.
constexpr const char* kUnwritten = "unwritten";
constexpr const char* kWrongValues = "values";

// What is wrong with `bytes` as the output's elements.
std::optional<Finding> compare(const Trial& trial, const Operand& output, const std::string& bytes,
                               Evidence& evidence);

}  // namespace check
