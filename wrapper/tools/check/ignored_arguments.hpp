// Finding the argument that a kernel ignores or misreads, as the cause of its wrong values.
#pragma once

#include "check/kernel_under_test.hpp"

namespace check {

// The Finding::kind of such a cause.
constexpr const char* kIgnoredArgument = "argument";

// `finding` is of wrong values in `test`. This tries the case without each attribute and optional
// input, and with other words for an attribute that is a string. If one of those explains the
// values, it returns the finding with a fault such as "ignores epsilon", and otherwise unchanged.
Finding blame_an_argument(const KernelUnderTest& tested, const Case& test, Finding finding);

}  // namespace check
