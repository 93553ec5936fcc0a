// The plugin's own kernel files, with the host in the device's place.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "cuda/along_axis.cu"
#include "cuda/argsort.cu"
#include "cuda/copy.cu"
#include "cuda/elementwise.cu"
#include "cuda/functions.cu"
#include "cuda/indexing.cu"
#include "cuda/reduce.cu"
#include "cuda/rms_norm.cu"
#include "cuda/scans.cu"
// NOLINTEND(bugprone-suspicious-include)

namespace pd::cuda {
namespace {

ValueFault the_fault{};

}  // namespace

// Of exactly its size, so that AddressSanitizer sees an access past either end.
Scratch::Scratch(size_t bytes, cudaStream_t stream) : stream_(stream) {
  if (bytes > 0) data_ = std::memset(::operator new(bytes), emulation::kPoison, bytes);
}

Scratch::~Scratch() { ::operator delete(data_); }

// In place of CUB's sort. Like that, it leaves its result in one buffer or the other, by the number
// of passes.
Pairs queue_radix_sort(Pairs pairs, Pairs spare, int64_t count, int bits, cudaStream_t) {
  for (int bit = 0; bit < bits; bit += 8, std::swap(pairs, spare)) {
    const uint64_t mask = (1U << std::min(bits - bit, 8)) - 1;
    int64_t starts[257] = {};
    for (int64_t i = 0; i < count; ++i) ++starts[(pairs.keys[i] >> bit & mask) + 1];
    for (int digit = 0; digit < 256; ++digit) starts[digit + 1] += starts[digit];
    for (int64_t i = 0; i < count; ++i) {
      const int64_t place = starts[pairs.keys[i] >> bit & mask]++;
      spare.keys[place] = pairs.keys[i];
      spare.positions[place] = pairs.positions[i];
    }
  }
  return pairs;
}

volatile ValueFault* value_fault() { return &the_fault; }

void report_value_fault() { the_fault.report(); }

}  // namespace pd::cuda
