// The execution provider of one session: it chooses the nodes for its device, and runs them.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_PROVIDER_PROVIDER_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_PROVIDER_PROVIDER_HPP

#include <pdplug/place.hpp>

#include "provider/ort.hpp"

namespace pd::onnx {

// The caller owns the result, which borrows `kernels` and `logger`.
OrtEp* new_provider(Place device, const OrtKernelRegistry* kernels, const OrtLogger* logger);
void delete_provider(OrtEp* provider);

}  // namespace pd::onnx

#endif
