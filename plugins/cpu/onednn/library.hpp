// The plugins' own copy of oneDNN, which is opened at first use and reached through its C API.
#ifndef PDPLUG_PLUGINS_COMMON_HOST_ONEDNN_LIBRARY_HPP
#define PDPLUG_PLUGINS_COMMON_HOST_ONEDNN_LIBRARY_HPP

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_threadpool.h>
#include <oneapi/dnnl/dnnl_threadpool_iface.hpp>

#define PD_ONEDNN_FUNCTIONS(X)                          \
  X(convolution_backward_data_primitive_desc_create)    \
  X(convolution_backward_weights_primitive_desc_create) \
  X(convolution_forward_primitive_desc_create)          \
  X(engine_create)                                      \
  X(get_effective_cpu_isa)                              \
  X(memory_create)                                      \
  X(memory_desc_create_with_tag)                        \
  X(memory_desc_destroy)                                \
  X(memory_desc_equal)                                  \
  X(memory_desc_get_size)                               \
  X(memory_destroy)                                     \
  X(primitive_attr_create)                              \
  X(primitive_attr_set_fpmath_mode)                     \
  X(primitive_attr_set_scratchpad_mode)                 \
  X(primitive_create)                                   \
  X(primitive_desc_destroy)                             \
  X(primitive_desc_query)                               \
  X(primitive_desc_query_md)                            \
  X(primitive_destroy)                                  \
  X(primitive_execute)                                  \
  X(reorder_primitive_desc_create)                      \
  X(stream_destroy)                                     \
  X(threadpool_interop_set_max_concurrency)             \
  X(threadpool_interop_sgemm)                           \
  X(threadpool_interop_stream_create)

namespace pd::plugins::host::onednn {

// Made once, and never destroyed.
struct Library {
#define PD_ONEDNN_MEMBER(name) decltype(&dnnl_##name) name;
  PD_ONEDNN_FUNCTIONS(PD_ONEDNN_MEMBER)
#undef PD_ONEDNN_MEMBER
  dnnl_engine_t engine;
  // Full float32 precision, whatever the environment says, and scratch memory from the caller.
  dnnl_primitive_attr_t attributes;
};

// Throws unless `status` is success.
void check(dnnl_status_t status);

// One thread's use of oneDNN, and the pool to give it. fork and exit wait for sessions to end, so
// they never meet one of oneDNN's locks held. Sessions must not nest.
class Session final : public dnnl::threadpool_interop::threadpool_iface {
 public:
  explicit Session(int threads);
  ~Session() override;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // Null if oneDNN is turned off or cannot be loaded, or if the process is exiting.
  const Library* library() const { return library_; }
  void* pool() { return static_cast<threadpool_iface*>(this); }

 private:
  int get_num_threads() const override { return threads_; }
  bool get_in_parallel() const override;
  void parallel_for(int count, const std::function<void(int, int)>& body) override;
  uint64_t get_flags() const override { return 0; }
  void wait() override {}

  int threads_;
  const Library* library_ = nullptr;
};

}  // namespace pd::plugins::host::onednn

#endif
