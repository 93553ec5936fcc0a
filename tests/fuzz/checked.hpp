// Calls of the C API that check what every call promises. Each adds the status argument.
#pragma once

#include <pdplug/pdplug.h>

#include <array>
#include <cstring>
#include <memory>
#include <type_traits>

#include "fuzz.hpp"

namespace fuzz {

// No input may cause PD_ERROR_INTERNAL, so it also stands for a failure that left no reason.
inline PD_Status fresh_status() {
  PD_SetError(PD_ERROR_INTERNAL, "no reason was given");
  return C_WARNING;
}

inline bool is_success(PD_Status status) {
  if (status == C_SUCCESS) return true;
  FUZZ_CHECK(status == C_FAILED);
  FUZZ_CHECK(PD_GetLastErrorCode() != PD_ERROR_NONE && PD_GetLastErrorCode() != PD_ERROR_INTERNAL);
  FUZZ_CHECK(*PD_GetLastErrorMessage() != '\0');
  // How sim reports a kernel or a copy that left its memory.
  if (PD_GetLastErrorCode() == PD_ERROR_DEVICE)
    FUZZ_CHECK(!std::strstr(PD_GetLastErrorMessage(), "illegal access"));
  return false;
}

template <class Function, class... Arguments>
bool succeeds(Function function, Arguments... arguments) {
  PD_Status status = fresh_status();
  function(arguments..., &status);
  return is_success(status);
}

// The new handle, which must be null exactly if the call failed.
template <class Function, class... Arguments>
auto* made_by(Function function, Arguments... arguments) {
  PD_Status status = fresh_status();
  auto* handle = function(arguments..., &status);
  FUZZ_CHECK(is_success(status) == (handle != nullptr));
  return handle;
}

// For a call that has no reason to fail.
template <class Function, class... Arguments>
auto must(Function function, Arguments... arguments) {
  struct Outcome {
    PD_Status status = C_WARNING;
    ~Outcome() { FUZZ_CHECK(status == C_SUCCESS); }
  } outcome;
  return function(arguments..., &outcome.status);
}

struct DeleteHandle {
  void operator()(PD_Tensor* tensor) const { PD_DeleteTensor(tensor); }
  void operator()(PD_MetaTensor* tensor) const { PD_DeleteMetaTensor(tensor); }
  void operator()(PD_BoundOp* bound) const { PD_DeleteBoundOp(bound); }
  void operator()(PD_Recording* recording) const { PD_DeleteRecording(recording); }
  void operator()(PD_Program* program) const { PD_DeleteProgram(program); }
  void operator()(PD_Communicator* communicator) const { PD_DeleteCommunicator(communicator); }
};
template <class Handle>
using Owned = std::unique_ptr<Handle, DeleteHandle>;

}  // namespace fuzz
