// Finding out whether a kernel's wrong values come from arithmetic that its plugin could declare.
#pragma once

#include "check/kernel_under_test.hpp"
#include "check/values.hpp"

namespace check {

// If `finding` is of wrong values, tries the case again under the bounds of each declaration, and
// notes in `mismatches` which of them it needs, or that none is enough.
void look_for_undeclared_arithmetic(const KernelUnderTest& tested, const Case& test,
                                    const Finding& finding, MismatchStats& mismatches);

// Returns lines for the end of a finding's detail, or "" if `flags` is 0.
std::string how_to_declare(uint32_t flags);

}  // namespace check
