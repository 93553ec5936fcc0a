#include "cuda/resources.hpp"

#include <atomic>
#include <mutex>

#include "cuda/driver.hpp"

namespace pd::cuda {
namespace {

// Made at first need, and kept until the process ends.
struct Resources {
  std::once_flag pool_made;
  cudaMemPool_t pool = nullptr;
  std::once_flag fault_made;
  std::atomic<ValueFault*> fault{nullptr};
};

Resources per_device[kMaxDevices];

Resources& resources() { return per_device[current_device()]; }

// cudaDeviceReset frees all of a device's memory, and the host still asks for faults at exit.
bool is_still_allocated(const ValueFault* fault) {
  unsigned type = 0;
  return driver().get_pointer_attribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                        reinterpret_cast<CUdeviceptr>(fault)) == CUDA_SUCCESS;
}

// A pool of our own, so that it can keep some memory between waits without changing how the default
// pool, which other libraries share, behaves. Null if the GPU has no pools.
cudaMemPool_t scratch_pool() {
  Resources& own = resources();
  std::call_once(own.pool_made, [&] {
    if (!has_memory_pools(current_device())) return;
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

bool has_memory_pools(int id) {
  int supported = 0;
  PD_CUDA(cudaDeviceGetAttribute, &supported, cudaDevAttrMemoryPoolsSupported, id);
  return supported != 0;
}

void free_after(cudaStream_t stream, void* data, bool from_pool) {
  const OutsideCapture outside;
  if (from_pool) return PD_CUDA(cudaFreeAsync, data, stream);
  PD_CUDA(cudaStreamSynchronize, stream);
  PD_CUDA(cudaFree, data);
}

Scratch::Scratch(size_t bytes, cudaStream_t stream) : stream_(stream) {
  if (bytes == 0) return;
  const OutsideCapture outside;
  if (cudaMemPool_t pool = scratch_pool()) {
    PD_CUDA(cudaMallocFromPoolAsync, &data_, bytes, pool, stream);
  } else if (is_capturing(stream)) {
    fail(PD_ERROR_DEVICE,
         "it needs temporary memory, which a graph can have only on a GPU with memory pools");
  } else {
    PD_CUDA(cudaMalloc, &data_, bytes);
  }
}

Scratch::~Scratch() {
  try {
    if (data_) free_after(stream_, data_, scratch_pool() != nullptr);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a failed GPU fails the next wait too
  }
}

bool is_capturing(cudaStream_t stream) {
  if (!stream) return false;  // the legacy stream cannot be captured
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  PD_CUDA(cudaStreamIsCapturing, stream, &status);
  return status != cudaStreamCaptureStatusNone;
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
  if (ValueFault* fault = resources().fault; fault && is_still_allocated(fault)) fault->report();
}

}  // namespace pd::cuda
