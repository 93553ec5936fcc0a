// PDPLUG_SIM_WRONG: a planted fault, for trying the tools that find one.
#pragma once

#include <pdplug/registry.h>

namespace sim {

using RegisterKernel = decltype(&PD_RegisterPhiKernel);

// While this lasts, each kernel that is registered for the op that the variable names is made to
// give a wrong last element in its first output. `slot` is the entry of the plugin's table of host
// functions through which kernels are registered.
class WrongKernels {
 public:
  explicit WrongKernels(RegisterKernel& slot);
  WrongKernels(const WrongKernels&) = delete;
  WrongKernels& operator=(const WrongKernels&) = delete;
  ~WrongKernels();

  // Throws if the variable names an op for which no kernel has been registered.
  static void check_was_planted();

 private:
  RegisterKernel& slot_;
};

}  // namespace sim
