// The cases that try the limits of real hardware: more rows than a grid has blocks, rows longer
// than shared memory, indices past 32 bits, long masked runs and extreme attributes. The folder
// ops/ implements this header, and limit_checks.hpp runs the cases.
#pragma once

#include <functional>

#include "cases.hpp"

namespace check {

// A case with many independent rows is computed by the reference for only this many, which are then
// repeated: see stretched_case.hpp. No other dim of such a case has this size. It is a prime that
// divides neither 2^n nor 65535, so an index that wraps around lands on a row with other values.
constexpr int64_t kPeriod = 13;

// A case that can be made in any size.
struct LimitCase {
  enum Kind {
    kFixed,   // it has one size, and ignores the one that it is given
    kLong,    // the size is that of a dim along which results depend on each other
    kRows,    // the size counts independent rows
    kLookup,  // a table grows past 2^31 elements, and the other inputs are indices of its rows
    kVast,    // as kRows, but it grows until a tensor has more than 2^31 elements
    kSpread,  // there are few rows, and their stride grows until they span 2^31 elements
  };

  Kind kind;
  // For kFixed, what is special about the case. Otherwise what the size counts, such as "rows".
  std::string what;
  // For a plugin's own op, the case has no inputs if its inference refuses that size.
  std::function<Case(int64_t size)> make;
  bool is_large = true;      // --quick leaves it out
  bool is_favoured = false;  // 32-bit indices are common in the op, so it gets more time

  bool passes_32_bits() const { return kind >= kLookup; }
};

// Returns the limit cases of a kernel, those past 32 bits last. `ordinary` is what cases_for()
// gave. The results borrow it and `op`.
std::vector<LimitCase> limit_cases_for(const PD_OpInfo& op, PD_DataType dtype, uint64_t seed,
                                       const std::vector<Case>& ordinary);

}  // namespace check
