// Expected results and their tolerances. A reference writes its formula once, in numbers that carry
// a bound on their own error, and the tolerance of each element follows from that bound. An ulp is
// a unit in the last place.
#pragma once

#include "ops/numbers.hpp"
#include "ops/shapes.hpp"

namespace check::ops {

// A true value, and the most by which a correct kernel's value may differ from it. The error is
// counted in epsilons of the type that the kernel computes in.
struct Approx {
  Approx(Real value = 0, Real error = 0);
  Real value;
  Real error;
};
using Approxes = std::vector<Approx>;

// Returns `a` with that many more ulps of error.
Approx add_ulps(Approx a, Real ulps = 1);

// Each operation carries over the errors of its operands and adds its own. +, - and * add 1 ulp,
// which is twice their real error, so that a kernel may arrange a formula differently. The others
// add the error that OpenCL allows, which is no less than CUDA's.
Approx operator-(Approx a);
Approx operator+(Approx a, Approx b);
Approx operator-(Approx a, Approx b);
Approx operator*(Approx a, Approx b);
Approx operator/(Approx a, Approx b);
Approx sqrt(Approx a);
Approx exp(Approx a);
Approx log(Approx a);
Approx tanh(Approx a);
Approx erf(Approx a);

// A sum whose error allows for adding the terms in any order. For an integer dtype it is exact, and
// wraps on overflow.
class Sum {
 public:
  explicit Sum(PD_DataType dtype = PD_DTYPE_FLOAT64);
  void operator+=(Approx term);
  void add_product(Approx a, Approx b);
  Approx total() const;

 private:
  PD_DataType dtype_;
  bool wraps_;
  uint64_t bits_ = 0;
  Approx sum_;
  Real magnitudes_ = 0;
  Real terms_ = 0;
};
Approxes totals(const std::vector<Sum>& sums);

using Results = std::vector<Expected>;

// Makes a result that a kernel must match bit for bit, except for the payload of a NaN.
Expected exactly(PD_DataType dtype, Shape shape, std::vector<Value> values);

// Makes a result that a kernel computes in `arithmetic`, by default wide(dtype), and rounds once.
// An element is right if some value within its error rounds to it, so a 16-bit element usually has
// a single right answer.
Expected within_error(PD_DataType dtype, Shape shape, const Approxes& values,
                      PD_DataType arithmetic = PD_DTYPE_UNDEFINED);

}  // namespace check::ops
