// Deciding whether a launch is right. The CPU's kernel is a quick filter, and only the conformance
// kit's reference finds a launch wrong, so `pdplug check` agrees when it replays the case.
#pragma once

#include "check/result.hpp"
#include "verify/launch.hpp"

namespace verifier {

// Returns the fault of a wrong launch, and throws NotVerified if it cannot tell. `was_judged` is
// kept for each kernel and dtype, and says whether the reference has seen one of its launches.
std::optional<check::Finding> judge(const Launch& launch, bool& was_judged);

// About how many elements and products the reference would go through.
double reference_work(const Launch& launch);

}  // namespace verifier
