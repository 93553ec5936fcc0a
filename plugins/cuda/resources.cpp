#include "cuda/resources.hpp"

#include <atomic>
#include <mutex>

namespace pd::cuda {
namespace {

// Made at first need, and kept until the process ends.
struct Resources {
  std::once_flag pool_made;
  cudaMemPool_t pool = nullptr;
  std::once_flag fault_made;
  std::atomic<ValueFault*> fault{nullptr};
};

Resources& resources() {
  static Resources per_device[kMaxDevices];
  return per_device[current_device()];
}

// A pool of our own, so that it can keep some memory between waits without changing how the default
// pool, which other libraries share, behaves.
cudaMemPool_t scratch_pool() {
  Resources& own = resources();
  std::call_once(own.pool_made, [&] {
    const OutsideCapture outside;
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = current_device();
    PD_CUDA(cudaMemPoolCreate, &own.pool, &properties);
    uint64_t kept_bytes = uint64_t{128} << 20;
    PD_CUDA(cudaMemPoolSetAttribute, own.pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes);
  });
  return own.pool;
}

}  // namespace

Scratch::Scratch(size_t bytes, cudaStream_t stream) : stream_(stream) {
  if (bytes > 0) PD_CUDA(cudaMallocFromPoolAsync, &data_, bytes, scratch_pool(), stream);
}

Scratch::~Scratch() {
  if (data_ && cudaFreeAsync(data_, stream_) != cudaSuccess) cudaGetLastError();
}

volatile ValueFault* value_fault() {
  Resources& own = resources();
  std::call_once(own.fault_made, [&] {
    const OutsideCapture outside;
    void* memory = nullptr;
    // Addressing is unified, so the device uses the host's own pointer.
    PD_CUDA(cudaHostAlloc, &memory, sizeof(ValueFault), cudaHostAllocMapped);
    own.fault = new (memory) ValueFault{};
  });
  return own.fault;
}

void report_value_fault() {
  if (ValueFault* fault = resources().fault) fault->report();
}

}  // namespace pd::cuda
