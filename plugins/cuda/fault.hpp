// Where a kernel leaves word of a bad value. A trap would do, but it would end all use of the
// device, by every library in the process.
#pragma once

#include <pdplug/error.hpp>
#include <pdplug/numeric.hpp>

#include <string_view>

namespace pd::cuda {

// The values that an argument may hold, and its name.
struct Range {
  static constexpr int kNameWords = 8;
  int64_t min;
  int64_t max;
  uint64_t name[kNameWords];  // text that ends in a 0, as words that a kernel can copy quickly

  static Range named(std::string_view name, int64_t min, int64_t max) {
    Range range{min, max, {}};
    name.copy(reinterpret_cast<char*>(range.name), sizeof range.name - 1);
    return range;
  }

  PD_HOST_DEVICE bool holds(int64_t value) const { return value >= min && value <= max; }
};

// Any number of threads may write it at once, so only fields that they agree on belong together.
struct ValueFault {
  enum Kind : int32_t { kNone, kEmbeddingIndex, kGatherIndex, kOutsideRange, kZeroDivisor };
  int64_t index;
  int64_t rows;  // of embedding's weight
  Range range;
  int32_t kind;  // written last

  PD_HOST_DEVICE void raise(Kind what) volatile {
#ifdef __CUDA_ARCH__
    __threadfence_system();
#endif
    kind = what;
  }

  PD_HOST_DEVICE void raise_outside(const Range& allowed, int64_t value) volatile {
    index = value;
    range.min = allowed.min;
    range.max = allowed.max;
    for (int i = 0; i < Range::kNameWords; ++i) range.name[i] = allowed.name[i];
    raise(kOutsideRange);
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
      case kOutsideRange:
        fail(PD_ERROR_OUT_OF_RANGE, "'", reinterpret_cast<const char*>(range.name), "' holds ",
             index, ", which is outside [", range.min, ", ", range.max, "]");
      case kZeroDivisor:
        fail(PD_ERROR_INVALID_ARGUMENT,
             "divide: input 'y' holds 0, and an integer cannot be divided by 0");
      default:
        return;
    }
  }
};

}  // namespace pd::cuda
