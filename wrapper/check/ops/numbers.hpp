// What each dtype can hold, and where the elements of a shape lie.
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

using Shape = std::vector<int64_t>;
// Row-major positions of elements.
using Indices = std::vector<int64_t>;

// The product of the dims from `first` on.
int64_t count(const Shape& shape, size_t first = 0);
// A negative axis counts from the end. Rank 0 has the axes 0 and -1.
size_t axis_in(const Shape& shape, int64_t axis);
// `shape` with another size along `axis`. Rank 0 stays as it is.
Shape with_dim(Shape shape, int64_t axis, int64_t size);

Shape coordinates(int64_t index, const Shape& shape);
int64_t index_at(const Shape& coordinates, const Shape& shape);

Shape broadcast(const Shape& a, const Shape& b);
// For each element of `to`, the element of `from` that broadcasting puts there.
Indices sources(const Shape& from, const Shape& to);
// The inverse: for each element of `from`, all that it is broadcast to, in order.
std::vector<Indices> groups(const Shape& from, const Shape& to);
// Each run of elements along `axis`.
std::vector<Indices> lines(const Shape& shape, int64_t axis);

// As an attribute is written: "[2,3]".
std::string text_of(const Shape& list);

}  // namespace check::ops
