// Pairs of a key and a position in temporary device memory, and sorting them on a stream.
#pragma once

#include <cstdint>

#include "cuda/queue.hpp"

namespace pd::cuda {

struct Pairs {
  uint64_t* keys;
  int64_t* positions;
};

// Sorts by the lowest `bits` bits of the keys, from 1 to 64. Equal keys keep their order. Returns
// whichever of `pairs` and `spare` holds the result. This is CUB's sort, which the tests replace.
Pairs queue_radix_sort(Pairs pairs, Pairs spare, int64_t count, int bits, cudaStream_t stream);

// How many bits `value` has, and at least 1.
inline int bit_width(uint64_t value) { return 64 - __builtin_clzll(value | 1U); }

class SortedPairs {
 public:
  SortedPairs(int64_t count, cudaStream_t stream)
      : memory_(static_cast<size_t>(count) * 4 * sizeof(uint64_t), stream),
        count_(count),
        stream_(stream) {}

  // Each sort may move them.
  Pairs pairs() const { return half(current_); }

  void sort(int bits) {
    const Pairs spare = half(1 - current_);
    if (queue_radix_sort(pairs(), spare, count_, bits, stream_).keys == spare.keys)
      current_ = 1 - current_;
  }

 private:
  Pairs half(int which) const {
    return {static_cast<uint64_t*>(memory_.data()) + 2 * which * count_,
            static_cast<int64_t*>(memory_.data()) + (2 * which + 1) * count_};
  }

  Scratch memory_;
  int64_t count_;
  cudaStream_t stream_;
  int current_ = 0;
};

}  // namespace pd::cuda
