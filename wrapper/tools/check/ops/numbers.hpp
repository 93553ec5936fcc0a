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

// What a float dtype computes in: float32 for the narrower ones, else itself.
PD_DataType wide(PD_DataType dtype);

// The finite limits of any dtype. The other two are for floats; epsilon is the step after 1.
Real lowest(PD_DataType dtype);
Real highest(PD_DataType dtype);
Real epsilon(PD_DataType dtype);
Real least_normal(PD_DataType dtype);

// An integer modulo 2^64, and the value of `dtype` that has the low bits of `bits`.
uint64_t bits_of(Real integer);
Real wrapped(uint64_t bits, PD_DataType dtype);

// The rule for casts: an integer wraps into another, and all else is rounded().
Value converted(Value value, PD_DataType from, PD_DataType to);

}  // namespace check::ops
