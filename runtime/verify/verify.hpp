// PDPLUG_VERIFY: comparing each launch of a device's kernel with the reference. The runtime only
// copies the kernel's tensors to the host. The verifier, a module beside it, judges them.
//
// The decision is made when a call is planned or a program is made, so a launch that is not
// verified pays nothing.
#pragma once

#include "dispatch/plan.hpp"

namespace pdplug::verify {

// The loader calls this, with its lock held, before it adds a device type.
void read_setting();

// True from then on if the variable is set, until a wrong kernel has been found.
bool is_on();

// Whether the call is one to verify. It must then be launched through temporaries.cpp.
bool applies_to(const Call& call);

// Runs the kernel as run_kernel() does, waits for it, and fails if its results are wrong.
void run_and_verify(const Call& call, const Plan& plan, Tensors inputs, Tensors outputs);

}  // namespace pdplug::verify
