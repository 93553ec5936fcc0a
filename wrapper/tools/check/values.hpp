// Comparing results with what is expected.
#pragma once

#include <set>

#include "check/trial.hpp"

namespace check {

std::vector<Value> decoded(const std::string& bytes, PD_DataType dtype);

// What an output holds before the kernel runs: NaN if it can, and never the right result.
std::string poison_for(const Array& expected);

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
