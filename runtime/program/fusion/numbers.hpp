// Comparing a program's constants and attributes with those of a pattern.
#pragma once

#include "ops/attributes.hpp"

namespace pdplug {

// A constant of a program.
struct Number {
  double value;
  PD_DataType dtype;        // the float type that holds it, whose rounding it has had
  bool is_divisor = false;  // the program divides by it, where the pattern multiplies

  double as_operand() const { return is_divisor ? 1 / value : value; }
  // Whether it is what a program in its dtype would have for `exact`.
  bool stands_for(double exact) const;
};

// Whether it is a float of 16 bits or more.
bool is_float(PD_DataType dtype);

// The nearest value that such a float has.
double rounded_to(PD_DataType dtype, double value);

// The value of an attribute that is a float or a scalar, and an attribute of that kind.
std::optional<double> real_of(const Attr& attr);
Attr real_attr(ArgKind kind, double value);

// The value of an integer, or of a list of one.
std::optional<int64_t> sole_integer_of(const Attr& attr);

bool is_same_attr(const Attr& a, const Attr& b);

}  // namespace pdplug
