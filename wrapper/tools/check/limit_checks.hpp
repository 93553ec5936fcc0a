// Running a limit case, and naming the limit at which a kernel fails.
//
// A case climbs through a few sizes, and what one size cost tells what the next will. A size that
// would take too long or need too much memory is left out, and the report says so. After a failure,
// bisection finds a size that fails although one less passes.
#pragma once

#include "check/kernel_checks.hpp"
#include "check/kernel_under_test.hpp"
#include "check/limit_cases.hpp"

namespace check {

// The Finding::kind of wrong values in a limit case.
constexpr const char* kWrongAtALimit = "values at a limit";

// Returns the limit cases that the kernel gets. Those past 32 bits run in only one dtype of each
// op, which is the narrowest that the plugin has a kernel for.
std::vector<LimitCase> limit_cases_of(const KernelUnderTest& tested,
                                      const KernelCheckOptions& options);

std::string label_of_limit(const LimitCase& limit);

// The kernel must have passed its ordinary cases.
std::optional<Finding> check_limit(const KernelUnderTest& tested, const LimitCase& limit,
                                   const KernelCheckOptions& options);

}  // namespace check
