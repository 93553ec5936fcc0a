// float32 work that oneDNN does, on our thread pool. A function returns false, having written
// nothing, if oneDNN is absent or has no fast way to do it. Safe from any thread, and across fork.
#ifndef PDPLUG_PLUGINS_COMMON_HOST_ONEDNN_ONEDNN_HPP
#define PDPLUG_PLUGINS_COMMON_HOST_ONEDNN_ONEDNN_HPP

#include "cpu/gemm.hpp"
#include "cpu/window.hpp"

namespace pd::plugins::host::onednn {

#ifdef PDPLUG_ONEDNN_FILE

bool is_available();

bool gemm(const Product& product, int threads);

// None of the tensors is empty.
bool convolve(const Convolution& shape, ConvolutionResult result, float* input, float* filter,
              float* output);

#else

inline bool is_available() { return false; }
inline bool gemm(const Product&, int) { return false; }
inline bool convolve(const Convolution&, ConvolutionResult, float*, float*, float*) {
  return false;
}

#endif

}  // namespace pd::plugins::host::onednn

#endif
