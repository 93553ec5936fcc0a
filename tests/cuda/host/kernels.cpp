// The plugin's own kernel files, with the host in the device's place.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "cuda/copy.cu"
#include "cuda/elementwise.cu"
#include "cuda/functions.cu"
#include "cuda/indexing.cu"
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

volatile ValueFault* value_fault() { return &the_fault; }

void report_value_fault() { the_fault.report(); }

}  // namespace pd::cuda
