// Results, and how far from them a sound kernel may be. A reference states its formula once, on
// numbers that carry a bound on their own error, and each element's tolerance follows from that.
#pragma once

#include "ops/numbers.hpp"
#include "ops/shapes.hpp"

namespace check::ops {

// A true value, and the most by which a kernel's may differ, in epsilons of the kernel's
// arithmetic.
struct Approx {
  Approx(Real value = 0, Real error = 0);
  Real value;
  Real error;
};
using Approxes = std::vector<Approx>;

// `a` with that many more units in the last place of error.
Approx inexact(Approx a, Real ulps = 1);

// Each passes on the errors of its operands and adds its own. For +, - and * that is 1 ulp, twice
// the real one, to leave room for other arrangements of a formula. For the rest it is OpenCL's
// limit, which is no less than CUDA's.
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

// A sum in any order. For an integer dtype it is exact, and wraps.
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

// A result that must match bit for bit, a NaN's payload aside.
Expected exactly(PD_DataType dtype, Shape shape, std::vector<Value> values);

// A result that is computed in wide(dtype), or in `arithmetic`, and rounded once. An element may be
// whatever a value within its error rounds to, so a 16-bit one usually has a single right answer.
Expected roughly(PD_DataType dtype, Shape shape, const Approxes& values,
                 PD_DataType arithmetic = PD_DTYPE_UNDEFINED);

}  // namespace check::ops
