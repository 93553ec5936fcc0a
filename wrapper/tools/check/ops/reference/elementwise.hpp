// What the references of the elementwise ops share.
#pragma once

#include <functional>

#include "ops/catalog.hpp"

namespace check::ops {

// Applies `f` to each element of the input x.
Results map_elements(const Call& call, const std::function<Approx(Real)>& f);
// These broadcast the inputs that they name. The third of map_triples follows x and y.
Results map_pairs(const Call& call, const char* first, const char* second,
                  const std::function<Approx(Real, Real)>& f);
Results map_triples(const Call& call, const char* third,
                    const std::function<Approx(Real, Real, Real)>& f);

// Makes the first result exact, down to the sign of a zero.
Results without_tolerance(Results results);

// A composite adds up the errors of the core ops that it calls, so a function that is not core is
// allowed more than a library's own version of it needs.
inline constexpr Real kDerivedUlps = 16;
Approx log1p(Approx a);
Approx expm1(Approx a);
// Returns `power`, which is x to the y, with the error of being made from a fast exp and log.
Approx with_approximate_power(Approx power, Real x, Real y);
// Returns x to the y in an integer dtype. It wraps on overflow.
Real integer_power(Real x, Real y, PD_DataType dtype);

// Cases.

struct Pair {
  std::string label;
  Array x, y;
};

// Inputs of the common shapes, inputs that broadcast, and each edge value with each other.
std::vector<Pair> pairs(CaseList& list);
void pair_cases(CaseList& list);
void unary_cases(CaseList& list);
// The unary cases, and more in the ranges where libraries change their method.
void math_cases(CaseList& list);

}  // namespace check::ops
