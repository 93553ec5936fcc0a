// A device's memory, as ONNX Runtime names, allocates and copies it.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_PROVIDER_MEMORY_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_PROVIDER_MEMORY_HPP

#include <pdplug/stream.hpp>

#include "graph/node.hpp"
#include "provider/ort.hpp"

namespace pd::onnx {

// Its device id is the place's position among those that the process has loaded.
Ort::MemoryInfo describe_memory(Place place);

// The host, one of our devices, or nothing if the memory is another provider's.
std::optional<Place> place_of(const OrtMemoryDevice* memory);

// Views of a tensor of ONNX Runtime's, valid as long as that is. The second is a vector of uint8.
Value view_of(const OrtValue* tensor);
Value bytes_of(const OrtValue* tensor);

// The stream on which ONNX Runtime wants a kernel's work.
StreamRef stream_for(const Ort::KernelContext& context, Place place);

// The caller owns each result. ONNX Runtime frees a data transfer through its own callback.
OrtAllocator* new_allocator(const OrtMemoryInfo* memory);
void delete_allocator(OrtAllocator* allocator);
OrtDataTransferImpl* new_data_transfer();

// The kernels for the copies that ONNX Runtime puts between a partition and its CPU's nodes.
Ort::KernelRegistry copy_kernels();

}  // namespace pd::onnx

#endif
