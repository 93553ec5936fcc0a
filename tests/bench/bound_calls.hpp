// Calls of a bound float32 op with two inputs and one output, as timing.hpp takes them.
#pragma once

#include <pdplug/pdplug.hpp>

#include <memory>

using Bound = std::unique_ptr<PD_BoundOp, void (*)(PD_BoundOp*)>;

inline Bound bind(const char* op, pd::Place place) {
  return {pd::checked(PD_NewBoundOp, op, place.handle(), PD_DTYPE_FLOAT32, nullptr, size_t{0}),
          PD_DeleteBoundOp};
}

// `handles` has the two inputs and then the output.
inline auto into_given(const Bound& op, PD_Tensor* const* handles) {
  return [op = op.get(), handles] {
    PD_Status status;
    PD_BoundOpCall(op, handles, 2, handles + 2, 1, &status);
    return status == C_SUCCESS;
  };
}
