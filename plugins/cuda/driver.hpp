// The few functions of CUDA's driver that its runtime has no form of. None of them initialises the
// driver or makes a context.
#pragma once

#include <cuda.h>

namespace pd::cuda {

struct Driver {
  decltype(&cuCtxGetCurrent) get_context;
  decltype(&cuCtxSetCurrent) set_context;
  decltype(&cuPointerGetAttribute) get_pointer_attribute;
};

// Throws if there is no driver, or it is too old for the runtime that the plugin is linked with.
const Driver& driver();

}  // namespace pd::cuda
