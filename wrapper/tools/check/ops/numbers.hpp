// What each dtype can hold.
#pragma once

#include <limits>

#include "cases.hpp"

namespace check::ops {

using Real = long double;
inline constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
inline constexpr Real kNaN = std::numeric_limits<Real>::quiet_NaN();

std::vector<PD_DataType> all_dtypes();
bool is_integer(PD_DataType dtype);  // bool is not
bool is_complex(PD_DataType dtype);
bool is_inexact(PD_DataType dtype);  // a float of any width, or complex

// Returns the dtype that `dtype` is computed in: float32 for a narrower float, and otherwise
// itself.
PD_DataType wide(PD_DataType dtype);

// The first two give the finite limits of any dtype, and the other two are for floats. Epsilon is
// the distance from 1 to the next value.
Real lowest(PD_DataType dtype);
Real highest(PD_DataType dtype);
Real epsilon(PD_DataType dtype);
Real least_normal(PD_DataType dtype);

// Returns an integer modulo 2^64.
uint64_t bits_of(Real integer);
// Returns the value of `dtype` that has the low bits of `bits`.
Real wrapped(uint64_t bits, PD_DataType dtype);

// Applies the rule for casts: an integer wraps into another integer, and any other value is
// rounded.
Value converted(Value value, PD_DataType from, PD_DataType to);

}  // namespace check::ops
