#include "cuda/device.hpp"

namespace pd::cuda {
namespace {

bool is_done(cudaError_t status, const char* what) {
  if (status == cudaErrorNotReady) {
    cudaGetLastError();  // or the next launch would seem to have failed
    return false;
  }
  check(status, what);
  return true;
}

}  // namespace

int Device::count() {
  int driver_version = 0;
  PD_CUDA(cudaDriverGetVersion, &driver_version);
  if (driver_version == 0) fail(PD_ERROR_DEVICE, "no CUDA driver is installed");
  int count = 0;
  PD_CUDA(cudaGetDeviceCount, &count);
  return count;
}

std::string Device::describe(int id) {
  cudaDeviceProp properties{};
  PD_CUDA(cudaGetDeviceProperties, &properties, id);
  std::ostringstream text;
  text << properties.name << ", sm_" << properties.major << properties.minor << ", "
       << (properties.totalGlobalMem >> 20U) << " MiB";
  return text.str();
}

void* Device::allocate(size_t bytes) {
  void* data = nullptr;
  PD_CUDA(cudaMalloc, &data, bytes);
  return data;
}

void* Device::allocate_async(size_t bytes, cudaStream_t stream) {
  const OutsideCapture outside;
  void* data = nullptr;
  PD_CUDA(cudaMallocAsync, &data, bytes, stream);
  return data;
}

// Portable, because the host uses one device's pinned memory with the others too.
void* Device::allocate_pinned(size_t bytes) {
  const OutsideCapture outside;
  void* data = nullptr;
  PD_CUDA(cudaHostAlloc, &data, bytes, cudaHostAllocPortable);
  return data;
}

MemoryInfo Device::memory_info() {
  MemoryInfo info{};
  PD_CUDA(cudaMemGetInfo, &info.free_bytes, &info.total_bytes);
  return info;
}

// cudaMemset, cudaMemcpyPeer and most forms of cudaMemcpy may return before they finish, and our
// streams do not wait for the legacy one. So each blocking operation is a queued one and a wait.
void Device::set_bytes(void* data, unsigned char value, size_t bytes) {
  PD_CUDA(cudaMemsetAsync, data, value, bytes, cudaStreamPerThread);
  PD_CUDA(cudaStreamSynchronize, cudaStreamPerThread);
}

void Device::copy_and_wait(void* dst, const void* src, size_t bytes) {
  queue_copy(dst, src, bytes, cudaStreamPerThread);
  PD_CUDA(cudaStreamSynchronize, cudaStreamPerThread);
}

void Device::copy_to_peer(int peer, void* dst, const void* src, size_t bytes) {
  copy_to_peer_async(peer, dst, src, bytes, cudaStreamPerThread);
  PD_CUDA(cudaStreamSynchronize, cudaStreamPerThread);
}

// CUDA does not promise when it has finished with pageable memory. pdplug waits for the stream
// whenever it passes any.
void Device::queue_copy(void* dst, const void* src, size_t bytes, cudaStream_t stream) {
  PD_CUDA(cudaMemcpyAsync, dst, src, bytes, cudaMemcpyDefault, stream);
}

void Device::copy_to_peer_async(int peer, void* dst, const void* src, size_t bytes,
                                cudaStream_t stream) {
  PD_CUDA(cudaMemcpyPeerAsync, dst, peer, src, id_, bytes, stream);
}

cudaStream_t Device::create_stream() {
  cudaStream_t stream = nullptr;
  PD_CUDA(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
  return stream;
}

void Device::synchronize_stream(cudaStream_t stream) {
  const OutsideCapture outside;
  PD_CUDA(cudaStreamSynchronize, stream);
  report_value_fault();
}

bool Device::stream_is_done(cudaStream_t stream) {
  const OutsideCapture outside;
  return is_done(cudaStreamQuery(stream), "cudaStreamQuery");
}

bool Device::stream_is_capturing(cudaStream_t stream) {
  if (!stream) return false;  // the legacy stream cannot be captured
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  PD_CUDA(cudaStreamIsCapturing, stream, &status);
  return status != cudaStreamCaptureStatusNone;
}

void Device::synchronize() {
  check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  report_value_fault();
}

cudaEvent_t Device::create_event() {
  cudaEvent_t event = nullptr;
  PD_CUDA(cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
  return event;
}

bool Device::event_is_done(cudaEvent_t event) {
  const OutsideCapture outside;
  return is_done(cudaEventQuery(event), "cudaEventQuery");
}

void Device::synchronize_event(cudaEvent_t event) {
  const OutsideCapture outside;
  PD_CUDA(cudaEventSynchronize, event);
}

}  // namespace pd::cuda
