// The device `emulated`: the CUDA plugin's ops and kernels on host memory, for `pdplug check` and
// the GPU tests. Work is done at once, but a fault waits for the same calls as on a GPU.
#include <cstdlib>
#include <cstring>

#include "cuda/ops.hpp"
#include "cuda/queue.hpp"

namespace {

struct Device {
  using Event = char*;

  void* allocate(size_t bytes) { return std::malloc(bytes); }
  void deallocate(void* data, size_t) { std::free(data); }
  void copy_to_device(void* dst, const void* src, size_t bytes) { std::memcpy(dst, src, bytes); }
  void copy_to_host(void* dst, const void* src, size_t bytes) { std::memcpy(dst, src, bytes); }

  cudaStream_t create_stream() { return reinterpret_cast<cudaStream_t>(new char); }
  void destroy_stream(cudaStream_t stream) { delete reinterpret_cast<char*>(stream); }
  void synchronize_stream(cudaStream_t) { synchronize(); }
  void synchronize() { pd::cuda::report_value_fault(); }

  Event create_event() { return new char; }
  void destroy_event(Event event) { delete event; }
  void record_event(Event, cudaStream_t) {}
  void synchronize_event(Event) {}
};

void init(pd::Plugin& plugin) {
  plugin.device<Device>("emulated");
  pd::cuda::register_map_ops(plugin);
  pd::cuda::register_grid_ops(plugin);
  pd::cuda::register_index_ops(plugin);
}

}  // namespace

PD_CPP_PLUGIN("emulated", "1", init);
