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

// What the kernel's declared arithmetic adds to the errors. compute_with() sets it for a reference.
struct ErrorRules {
  Real unit = 1;         // the epsilon in which errors are counted
  Real flush_limit = 0;  // a result of less magnitude may become zero
  bool always_flushes = false;
  bool met_a_subnormal = false;
  bool tf32 = false;
  bool approximate_functions = false;
};
inline thread_local ErrorRules error_rules;

// Returns `a`, as the result of an operation, with that many more ulps of error.
Approx add_ulps(Approx a, Real ulps = 1);

// Returns `a` with the further error of an approximate function, if those are declared. That is
// `ulps` of the result, plus `absolute` epsilons however small the result is.
Approx if_approximate(Approx a, Real ulps, Real absolute = 0);
// The absolute error of an approximate sin, cos, tanh or erf. It is 2^-20.
inline constexpr Real kApproximateError = 8;

// Returns a factor of a matrix product with the error of being cut to TF32, if that is declared.
Approx matrix_factor(Approx a);
inline constexpr Real kTf32Epsilon = 0x1p-10L;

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
Approx sin(Approx a);
Approx cos(Approx a);
Approx tanh(Approx a);
Approx erf(Approx a);

// A sum whose error allows for adding the terms in any order. For an integer dtype it is exact, and
// wraps on overflow.
class Sum {
 public:
  explicit Sum(PD_DataType dtype = PD_DTYPE_FLOAT64);
  void operator+=(Approx term);
  void add_product(Approx a, Approx b);
  // The same, for a sum that a kernel may leave to matrix hardware.
  void add_matrix_product(Approx a, Approx b) { add_product(matrix_factor(a), matrix_factor(b)); }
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
