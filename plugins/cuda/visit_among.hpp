// Choosing, on the host, a kernel that is compiled for each dtype.
#pragma once

#include <pdplug/kernel_args.hpp>

#include "common/types.hpp"

namespace pd::cuda {

// Calls `visit(Type<T>{})` for the T among `Types` that `dtype` names.
template <class... Types, class Visit>
void visit_among(TypeList<Types...>, DataType dtype, const Visit& visit) {
  const bool found = ((dtype == dtype_of<Types> && (visit(Type<Types>{}), true)) || ...);
  if (!found) fail(PD_ERROR_UNSUPPORTED, "the CUDA kernel does not compute in ", dtype);
}

}  // namespace pd::cuda
