// Comparing a kernel's output with the expected values, and describing how they differ.
//
// Poison is what an output is filled with before the call, so that unwritten elements show. A
// pattern is a way of being wrong that points to a cause, such as "rounds toward zero".
#pragma once

#include <set>

#include "check/prepared_case.hpp"

namespace check {

// Converts the bytes of a dense tensor to values.
std::vector<Value> decoded(const std::string& bytes, PD_DataType dtype);

// Returns the poison for an output. It is NaN if the dtype has one, and never the right result.
std::string poison_for(const Array& expected);

constexpr const char* kNoPattern = "gives wrong values";

// Counts the wrong elements that fit each pattern, over all of a kernel's cases. One case seldom
// has enough of them to tell a pattern from chance.
struct MismatchStats {
  size_t wrong = 0;
  std::map<std::string_view, size_t> count_by_pattern;
  // A few distinct right values of the wrong elements. A pattern of rounding is believed only if
  // there are several, because one value that is off by an ulp many times proves little.
  std::set<long double> expected_values;
  // The PD_ARITHMETIC_* bits under which the wrong cases would pass, and whether any would not.
  uint32_t explaining_arithmetic = 0;
  bool has_unexplained_case = false;

  uint32_t undeclared_arithmetic() const {
    return has_unexplained_case ? 0 : explaining_arithmetic;
  }
  // Returns the undeclared arithmetic or a pattern that every wrong element fits, or else
  // kNoPattern.
  std::string fault() const;
  // Returns each way to describe the elements that were added since this was `earlier`.
  std::vector<std::string> faults_since(const MismatchStats& earlier) const;
};

// The values of Finding::kind that compare() gives.
constexpr const char* kUnwritten = "unwritten";
constexpr const char* kWrongValues = "values";

// Compares the downloaded `bytes` of an output with what is expected, and adds the wrong elements
// to `mismatches`. Without a reference, it looks only for unwritten elements.
std::optional<Finding> compare(const PreparedCase& prepared, const Operand& output,
                               const std::string& bytes, MismatchStats& mismatches);

}  // namespace check
