// A `cast` kernel may refuse the dtypes that its device lacks. Composites rely on it for the rest.
#pragma once

namespace check {

struct Case;
struct KernelUnderTest;

// The Finding::kind of the warning below. A cast that has it does not count toward its tier.
constexpr const char* kMissingCast = "missing cast";

// Call this when a kernel has refused `test`. If it is a cast, and it refuses because of a dtype
// that the device has, this reports a warning.
void warn_of_a_missing_cast(const KernelUnderTest& tested, const Case& test);

}  // namespace check
