// Turning a flat index into offsets, in 32 bits and without a division. For host and device.
#pragma once

#include <pdplug/numeric.hpp>

#include <cstdint>

#ifdef __CUDA_ARCH__
#define PD_UNROLL _Pragma("unroll")
#define PD_NO_UNROLL _Pragma("unroll 1")
#else
#define PD_UNROLL
#define PD_NO_UNROLL
#endif

namespace pd::cuda {

constexpr int kThreads = 256;  // per block
constexpr int kVectorBytes = 16;

// What one launch can index. The planner cuts larger work into pieces, and moves their base
// pointers in 64 bits on the host.
constexpr int kMaxLaunchRank = 10;
constexpr int64_t kMaxLaunchExtent = int64_t{1} << 30;

template <class Integer>
PD_HOST_DEVICE constexpr Integer ceil_div(Integer a, Integer b) {
  return (a + b - 1) / b;
}

// A thread for each item, up to what a launch allows. The kernel loops over any that are left.
inline unsigned blocks_for(int64_t items) {
  const int64_t blocks = ceil_div<int64_t>(items, kThreads);
  return static_cast<unsigned>(blocks < kMaxLaunchExtent ? blocks : kMaxLaunchExtent);
}

// Calls `launch(first, count)` on runs of blocks that each fit one launch.
template <class Launch>
void for_each_launch(int64_t blocks, const Launch& launch) {
  for (int64_t first = 0; first < blocks; first += kMaxLaunchExtent) {
    const int64_t rest = blocks - first;
    launch(first, static_cast<uint32_t>(rest < kMaxLaunchExtent ? rest : kMaxLaunchExtent));
  }
}

// Division by a fixed number, as a multiplication and a shift (Granlund and Montgomery, 1994).
// Exact for dividends below 2^31.
struct Divider {
  uint32_t divisor;
  uint32_t multiplier;
  uint32_t shift;

  static Divider by(int64_t value) {
    const auto divisor = static_cast<uint64_t>(value);
    uint32_t shift = 0;
    while ((uint64_t{1} << shift) < divisor) ++shift;
    const uint64_t multiplier = (((uint64_t{1} << shift) - divisor) << 32U) / divisor + 1;
    return {static_cast<uint32_t>(divisor), static_cast<uint32_t>(multiplier), shift};
  }

  PD_HOST_DEVICE uint32_t quotient(uint32_t n) const {
    return (static_cast<uint32_t>(uint64_t{n} * multiplier >> 32U) + n) >> shift;
  }
};

template <int N>
struct Offsets {
  int32_t of[N];
};

// The offsets of N operands over some dims, which are added from the fastest to the slowest.
template <int N>
struct Indexer {
  int rank = 0;
  struct Dim {
    Divider size;
    Offsets<N> strides;
  } dims[kMaxLaunchRank];

  void add(int64_t size, Offsets<N> strides) { dims[rank++] = {Divider::by(size), strides}; }

  // For several indices at once, so that each dim is fetched only once. Overwrites `index`.
  template <int Count>
  PD_HOST_DEVICE void locate(uint32_t (&index)[Count], Offsets<N> (&offsets)[Count]) const {
    PD_UNROLL
    for (int i = 0; i < Count; ++i) offsets[i] = {};
    PD_NO_UNROLL
    for (int d = 0; d < rank - 1; ++d) {
      PD_UNROLL
      for (int i = 0; i < Count; ++i) {
        const uint32_t outer = dims[d].size.quotient(index[i]);
        advance(offsets[i], dims[d], index[i] - outer * dims[d].size.divisor);
        index[i] = outer;
      }
    }
    PD_UNROLL
    for (int i = 0; i < Count; ++i) advance(offsets[i], dims[rank - 1], index[i]);
  }

 private:
  // Unsigned, because an index past the end, whose offsets are never used, may overflow.
  PD_HOST_DEVICE static void advance(Offsets<N>& offsets, const Dim& dim, uint32_t steps) {
    PD_UNROLL
    for (int k = 0; k < N; ++k)
      offsets.of[k] = static_cast<int32_t>(offsets.of[k] + steps * dim.strides.of[k]);
  }
};

}  // namespace pd::cuda
