// One GPU, in the form that pd::Plugin::device takes. The host makes it the thread's current device
// before every member that is not static, and before every kernel.
#pragma once

#include <pdplug/plugin.hpp>

#include <memory>
#include <mutex>

#include "cuda/communicator.hpp"
#include "cuda/gpus.hpp"
#include "cuda/resources.hpp"

namespace pd::cuda {

class Device {
 public:
  static constexpr int dlpack_device_type = 2;  // kDLCUDA
  // The legacy default stream is also PyTorch's and CuPy's default, so work is ordered with theirs.
  static constexpr bool has_null_stream = true;

  static int count() { return static_cast<int>(usable_gpus().size()); }
  static std::string describe(int id) { return describe_gpu(id); }
  static void get_device_properties(int id, PD_DeviceProperties& properties);
  // The kernels compute in float32 for a dtype that a card has no instructions for.
  static bool device_has_dtype(int, PD_DataType) { return true; }
  static int current() { return current_device(); }
  static void set_current(int id) { set_current_device(id); }

  explicit Device(int id);

  // Paddle allocates with the first pair. pdplug uses the second.
  void* allocate(size_t bytes);
  void deallocate(void* data, size_t);
  void* allocate_async(size_t bytes, cudaStream_t stream);
  void deallocate_async(void* data, size_t, cudaStream_t stream) {
    free_after(stream, data, uses_pool_);
  }
  void* allocate_pinned(size_t bytes);
  void deallocate_pinned(void* data, size_t);
  MemoryInfo memory_info();
  void set_bytes(void* data, unsigned char value, size_t bytes);

  void copy_to_device(void* dst, const void* src, size_t bytes) { copy_and_wait(dst, src, bytes); }
  void copy_to_host(void* dst, const void* src, size_t bytes) { copy_and_wait(dst, src, bytes); }
  void copy_within(void* dst, const void* src, size_t bytes) { copy_and_wait(dst, src, bytes); }
  void copy_to_peer(int peer, void* dst, const void* src, size_t bytes);
  void copy_to_device_async(void* dst, const void* src, size_t bytes, cudaStream_t stream) {
    queue_copy(dst, src, bytes, stream);
  }
  void copy_to_host_async(void* dst, const void* src, size_t bytes, cudaStream_t stream) {
    queue_copy(dst, src, bytes, stream);
  }
  void copy_within_async(void* dst, const void* src, size_t bytes, cudaStream_t stream) {
    queue_copy(dst, src, bytes, stream);
  }
  void copy_to_peer_async(int peer, void* dst, const void* src, size_t bytes, cudaStream_t stream);

  cudaStream_t create_stream();
  void destroy_stream(cudaStream_t stream) { PD_CUDA(cudaStreamDestroy, stream); }
  void synchronize_stream(cudaStream_t stream);
  bool stream_is_done(cudaStream_t stream);
  bool stream_is_capturing(cudaStream_t stream) { return is_capturing(stream); }
  void synchronize();

  cudaEvent_t create_event();
  void destroy_event(cudaEvent_t event) { PD_CUDA(cudaEventDestroy, event); }
  void record_event(cudaEvent_t event, cudaStream_t stream) {
    PD_CUDA(cudaEventRecord, event, stream);
  }
  void wait_event(cudaEvent_t event, cudaStream_t stream) {
    PD_CUDA(cudaStreamWaitEvent, stream, event, 0);
  }
  bool event_is_done(cudaEvent_t event);
  void synchronize_event(cudaEvent_t event);
  cudaEvent_t create_timing_event();
  double elapsed_seconds(cudaEvent_t start, cudaEvent_t end);

  void make_communicator_id(void* id) { Communicator::make_id(id); }
  Communicator* create_communicator(const void* id, int rank, int rank_count, double timeout) {
    return new Communicator(id, rank, rank_count, timeout);
  }
  void abort_communicator(Communicator* group) { group->abort(); }
  void check_communicator(Communicator* group) { group->check(); }
  void destroy_communicator(Communicator* group) { std::unique_ptr<Communicator>(group)->finish(); }
  void all_reduce(void* dst, const void* src, size_t count, DataType dtype, PD_ReduceOp op,
                  Communicator* group, cudaStream_t stream) {
    group->all_reduce(dst, src, count, dtype, op, stream);
  }
  void reduce_scatter(void* dst, const void* src, size_t count, DataType dtype, PD_ReduceOp op,
                      Communicator* group, cudaStream_t stream) {
    group->reduce_scatter(dst, src, count, dtype, op, stream);
  }
  void all_gather(void* dst, const void* src, size_t bytes, Communicator* group,
                  cudaStream_t stream) {
    group->all_gather(dst, src, bytes, stream);
  }
  void broadcast(void* data, size_t bytes, int root, Communicator* group, cudaStream_t stream) {
    group->broadcast(data, bytes, root, stream);
  }
  void send_and_receive(Span<PD_Message> sends, Span<PD_Message> receives, Communicator* group,
                        cudaStream_t stream) {
    group->send_and_receive(sends, receives, stream);
  }

  void begin_capture(cudaStream_t stream);
  cudaGraphExec_t end_capture(cudaStream_t stream);
  void launch_graph(cudaGraphExec_t graph, cudaStream_t stream);
  void destroy_graph(cudaGraphExec_t graph);

 private:
  static void queue_copy(void* dst, const void* src, size_t bytes, cudaStream_t stream);
  static void copy_and_wait(void* dst, const void* src, size_t bytes);
  void enable_peer_access(int peer);

  int id_;
  bool uses_pool_;  // for tensors
  std::once_flag peer_enabled_[kMaxDevices];
};

// Declares the plugin's device type. Each GPU keeps CUDA's number, even if another is left out.
void register_device(Plugin& plugin, const char* name);

}  // namespace pd::cuda
