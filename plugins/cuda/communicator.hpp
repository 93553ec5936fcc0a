// A communicator of NCCL's, on the thread's current GPU.
//
// It is made in NCCL's non-blocking mode. A call that needs the other ranks then goes on in the
// background while this polls it, so it can be given up at a timeout or aborted by another thread.
#pragma once

#include <pdplug/device_interface.h>
#include <pdplug/span.hpp>

#include <functional>
#include <limits>
#include <mutex>

#include "cuda/nccl.hpp"

namespace pd::cuda {

class Communicator {
 public:
  static void make_id(void* id);

  Communicator(const void* id, int rank, int rank_count, double timeout_seconds);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();  // aborts it, unless finish() has succeeded

  // Any thread may call this, during any other call.
  void abort();
  // Throws if NCCL has seen a failure.
  void check() {
    run("NCCL", [&] { return state(); });
  }
  // Lets the other ranks receive all that this one has sent, and frees it.
  void finish();

  // Each returns once its kernels are on the stream.
  void all_reduce(void* dst, const void* src, size_t count, PD_DataType dtype, PD_ReduceOp op,
                  cudaStream_t stream);
  void reduce_scatter(void* dst, const void* src, size_t count, PD_DataType dtype, PD_ReduceOp op,
                      cudaStream_t stream);
  void all_gather(void* dst, const void* src, size_t bytes, cudaStream_t stream);
  void broadcast(void* data, size_t bytes, int root, cudaStream_t stream);
  void send_and_receive(Span<PD_Message> sends, Span<PD_Message> receives, cudaStream_t stream);

 private:
  // Makes a call, and waits until it is no longer in progress. A collective needs no limit here, as
  // the host aborts one that takes too long.
  void run(const char* what, const std::function<nccl::Result()>& call,
           double limit_seconds = std::numeric_limits<double>::infinity());
  nccl::Result state() const;

  const nccl::Functions& nccl_ = nccl::functions();
  double timeout_seconds_;
  std::mutex mutex_;               // held during each call, since an abort frees the handle
  nccl::Handle handle_ = nullptr;  // null once it is aborted or finished
};

}  // namespace pd::cuda
