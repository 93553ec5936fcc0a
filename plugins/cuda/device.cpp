#include "cuda/device.hpp"

#include <algorithm>
#include <memory>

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

// Waits for a blocking operation, which was queued on the thread's own stream.
void finish_blocking() {
  const OutsideCapture outside;
  PD_CUDA(cudaStreamSynchronize, cudaStreamPerThread);
}

bool can_reach(int from, int to) {
  int can = 0;
  if (from != to) PD_CUDA(cudaDeviceCanAccessPeer, &can, from, to);
  return can != 0;
}

// cudaDeviceEnablePeerAccess does not cover a pool's memory. A library that has called it, as
// PyTorch does, expects its kernels on one GPU to reach any tensor on the other. So tensors come
// from a pool only where no other GPU could reach them anyway.
bool suits_pool(int id) {
  int count = 0;
  PD_CUDA(cudaGetDeviceCount, &count);
  for (int other = 0; other < count; ++other) {
    if (can_reach(other, id)) return false;
  }
  return has_memory_pools(id);
}

}  // namespace

void register_device(Plugin& plugin, const char* name) {
  plugin.device<Device>(name);
  plugin.device_table().get_device_list = [](size_t* ids) {
    try {
      std::copy(usable_gpus().begin(), usable_gpus().end(), ids);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the count was 0, and gave the reason
    }
    return C_SUCCESS;
  };
}

void Device::get_device_properties(int id, PD_DeviceProperties& properties) {
  const Card card = complete_card(id);
  properties.total_memory = card.bytes;
  properties.compute_units = card.multiprocessors;
  properties.major = card.architecture / 10;
  properties.minor = card.architecture % 10;
}

Device::Device(int id) : id_(id) {
  require_usable(id);
  uses_pool_ = suits_pool(id);
  start_using_device(id);
}

void* Device::allocate(size_t bytes) {
  const OutsideCapture outside;
  void* data = nullptr;
  PD_CUDA(cudaMalloc, &data, bytes);
  return data;
}

void Device::deallocate(void* data, size_t) {
  const OutsideCapture outside;
  PD_CUDA(cudaFree, data);
}

void* Device::allocate_async(size_t bytes, cudaStream_t stream) {
  if (!uses_pool_) return allocate(bytes);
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

void Device::deallocate_pinned(void* data, size_t) {
  const OutsideCapture outside;
  PD_CUDA(cudaFreeHost, data);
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
  finish_blocking();
}

void Device::copy_and_wait(void* dst, const void* src, size_t bytes) {
  queue_copy(dst, src, bytes, cudaStreamPerThread);
  finish_blocking();
}

void Device::copy_to_peer(int peer, void* dst, const void* src, size_t bytes) {
  copy_to_peer_async(peer, dst, src, bytes, cudaStreamPerThread);
  finish_blocking();
}

// CUDA does not promise when it has finished with pageable memory. pdplug waits for the stream
// whenever it passes any.
void Device::queue_copy(void* dst, const void* src, size_t bytes, cudaStream_t stream) {
  PD_CUDA(cudaMemcpyAsync, dst, src, bytes, cudaMemcpyDefault, stream);
}

// Without peer access a copy still works, through the host. So it is no failure if another library
// has enabled it already, or if the GPU has as many peers as it may have.
void Device::enable_peer_access(int peer) {
  std::call_once(peer_enabled_[peer], [&] {
    const OutsideCapture outside;
    if (can_reach(id_, peer) && cudaDeviceEnablePeerAccess(peer, 0) != cudaSuccess)
      cudaGetLastError();
  });
}

void Device::copy_to_peer_async(int peer, void* dst, const void* src, size_t bytes,
                                cudaStream_t stream) {
  enable_peer_access(peer);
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

void Device::synchronize() {
  const OutsideCapture outside;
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

cudaEvent_t Device::create_timing_event() {
  cudaEvent_t event = nullptr;
  PD_CUDA(cudaEventCreateWithFlags, &event, cudaEventDefault);
  return event;
}

double Device::elapsed_seconds(cudaEvent_t start, cudaEvent_t end) {
  const OutsideCapture outside;
  float milliseconds = 0;
  PD_CUDA(cudaEventElapsedTime, &milliseconds, start, end);
  return milliseconds / 1e3;
}

// In this mode other threads go on as usual. On this one, a call that a replay would miss fails.
void Device::begin_capture(cudaStream_t stream) {
  PD_CUDA(cudaStreamBeginCapture, stream, cudaStreamCaptureModeThreadLocal);
}

// An invalidated capture ends too, and gives no graph. The instance does not need its graph.
cudaGraphExec_t Device::end_capture(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  PD_CUDA(cudaStreamEndCapture, stream, &graph);
  const OutsideCapture outside;
  const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owned(graph, cudaGraphDestroy);
  cudaGraphExec_t instance = nullptr;
  PD_CUDA(cudaGraphInstantiateWithFlags, &instance, graph, 0);
  return instance;
}

// A launch may map memory for the graph's Scratch.
void Device::launch_graph(cudaGraphExec_t graph, cudaStream_t stream) {
  const OutsideCapture outside;
  PD_CUDA(cudaGraphLaunch, graph, stream);
}

// CUDA frees an instance only once its launches have finished.
void Device::destroy_graph(cudaGraphExec_t graph) {
  const OutsideCapture outside;
  PD_CUDA(cudaGraphExecDestroy, graph);
}

}  // namespace pd::cuda
