// Where a kernel leaves word of a bad value. A trap would do, but it would end all use of the
// device, by every library in the process.
#pragma once

#include <pdplug/error.hpp>
#include <pdplug/numeric.hpp>

namespace pd::cuda {

// Any number of threads may write it at once, so only fields that they agree on belong together.
struct ValueFault {
  enum Kind : int32_t { kNone, kEmbeddingIndex, kGatherIndex, kZeroDivisor };
  int64_t index;
  int64_t rows;  // of embedding's weight
  int32_t kind;  // written last

  PD_HOST_DEVICE void raise(Kind what) volatile {
#ifdef __CUDA_ARCH__
    __threadfence_system();
#endif
    kind = what;
  }

  // Clears the fault, and throws if there was one.
  void report() {
    switch (__atomic_exchange_n(&kind, kNone, __ATOMIC_ACQUIRE)) {
      case kEmbeddingIndex:
        fail(PD_ERROR_OUT_OF_RANGE, "embedding: input 'x' has the index ", index,
             ", but 'weight' has ", rows, " rows");
      case kGatherIndex:
        fail(PD_ERROR_OUT_OF_RANGE, "gather_nd: input 'index' holds ", index,
             ", which is outside its dim of 'x'");
      case kZeroDivisor:
        fail(PD_ERROR_INVALID_ARGUMENT,
             "divide: input 'y' holds 0, and an integer cannot be divided by 0");
      default:
        return;
    }
  }
};

}  // namespace pd::cuda
