#include "cuda/nccl.hpp"

#include "cuda/library.hpp"

namespace pd::cuda::nccl {
namespace {

void* open_nccl() {
  std::string first_failure;
  if (void* library = search_for_library("nccl", "libnccl.so.2", first_failure)) return library;
  fail(PD_ERROR_UNSUPPORTED, "collectives need libnccl.so.2; install nvidia-nccl-cu",
       CUDART_VERSION / 1000, " with pip, or add its folder to LD_LIBRARY_PATH: ", first_failure);
}

}  // namespace

const Functions& functions() {
  static const Functions all = [] {
    void* library = open_nccl();
    Functions found{};
#define PD_NCCL_FIND(function) find_function(library, "nccl" #function, found.function)
    PD_NCCL_FIND(GetErrorString);
    PD_NCCL_FIND(GetLastError);
    PD_NCCL_FIND(GetUniqueId);
    PD_NCCL_FIND(CommInitRankConfig);
    PD_NCCL_FIND(CommGetAsyncError);
    PD_NCCL_FIND(CommAbort);
    PD_NCCL_FIND(CommFinalize);
    PD_NCCL_FIND(CommDestroy);
    PD_NCCL_FIND(AllReduce);
    PD_NCCL_FIND(ReduceScatter);
    PD_NCCL_FIND(AllGather);
    PD_NCCL_FIND(Broadcast);
    PD_NCCL_FIND(Send);
    PD_NCCL_FIND(Recv);
    PD_NCCL_FIND(GroupStart);
    PD_NCCL_FIND(GroupEnd);
#undef PD_NCCL_FIND
    return found;
  }();
  return all;
}

void check(Result result, const char* what) {
  if (result == Result::kSuccess || result == Result::kInProgress) return;
  const char* const detail = functions().GetLastError(nullptr);
  const bool has_detail = detail && *detail;
  fail(PD_ERROR_DEVICE, what, ": ", functions().GetErrorString(result), has_detail ? ": " : "",
       has_detail ? detail : "");
}

}  // namespace pd::cuda::nccl
