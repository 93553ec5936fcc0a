#include "cuda/communicator.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "cuda/resources.hpp"

namespace pd::cuda {
namespace {

constexpr nccl::Type kNcclBytes = nccl::Type::kUint8;

nccl::Type nccl_type(PD_DataType dtype) {
  using nccl::Type;
  constexpr std::pair<PD_DataType, Type> kTypes[] = {
      {PD_DTYPE_INT8, Type::kInt8},       {PD_DTYPE_UINT8, Type::kUint8},
      {PD_DTYPE_INT32, Type::kInt32},     {PD_DTYPE_UINT32, Type::kUint32},
      {PD_DTYPE_INT64, Type::kInt64},     {PD_DTYPE_UINT64, Type::kUint64},
      {PD_DTYPE_FLOAT16, Type::kFloat16}, {PD_DTYPE_FLOAT32, Type::kFloat32},
      {PD_DTYPE_FLOAT64, Type::kFloat64}, {PD_DTYPE_BFLOAT16, Type::kBfloat16}};
  for (const auto& [ours, theirs] : kTypes) {
    if (ours == dtype) return theirs;
  }
  fail(PD_ERROR_UNSUPPORTED, "NCCL has no reduction of ", dtype);
}

nccl::Op nccl_op(PD_ReduceOp op, nccl::Type type) {
  if (op == PD_REDUCE_SUM) return nccl::Op::kSum;
  if (op == PD_REDUCE_PRODUCT) return nccl::Op::kProduct;
  if (op == PD_REDUCE_MIN) return nccl::Op::kMin;
  if (op == PD_REDUCE_MAX) return nccl::Op::kMax;
  if (type < nccl::Type::kFloat16)
    fail(PD_ERROR_UNSUPPORTED, "NCCL's mean of integers may overflow");
  return nccl::Op::kMean;
}

}  // namespace

void Communicator::make_id(void* id) {
  nccl::UniqueId made{};
  nccl::check(nccl::functions().GetUniqueId(&made), "ncclGetUniqueId");
  std::memcpy(id, &made, sizeof made);
}

Communicator::Communicator(const void* id, int rank, int rank_count, double timeout_seconds)
    : timeout_seconds_(timeout_seconds) {
  const OutsideCapture outside;
  nccl::UniqueId given{};
  std::memcpy(&given, id, sizeof given);
  nccl::Config config;
  config.blocking = 0;
  constexpr const char* kWhat = "ncclCommInitRankConfig";
  try {
    nccl::check(nccl_.CommInitRankConfig(&handle_, rank_count, given, rank, &config), kWhat);
    run(kWhat, [&] { return state(); }, timeout_seconds);
  } catch (...) {
    if (handle_) nccl_.CommAbort(handle_);
    throw;
  }
}

Communicator::~Communicator() {
  const OutsideCapture outside;
  if (handle_) nccl_.CommAbort(handle_);
}

void Communicator::abort() {
  const OutsideCapture outside;
  const std::lock_guard lock(mutex_);
  if (handle_) nccl::check(nccl_.CommAbort(std::exchange(handle_, nullptr)), "ncclCommAbort");
}

void Communicator::finish() {
  if (!handle_) return;
  const OutsideCapture outside;
  run("ncclCommFinalize", [&] { return nccl_.CommFinalize(handle_); }, timeout_seconds_);
  nccl::check(nccl_.CommDestroy(std::exchange(handle_, nullptr)), "ncclCommDestroy");
}

nccl::Result Communicator::state() const {
  nccl::Result result = nccl::Result::kSuccess;
  nccl::check(nccl_.CommGetAsyncError(handle_, &result), "ncclCommGetAsyncError");
  return result;
}

void Communicator::run(const char* what, const std::function<nccl::Result()>& call,
                       double limit_seconds) {
  using Seconds = std::chrono::duration<double>;
  const auto start = std::chrono::steady_clock::now();
  for (bool is_first = true;; is_first = false) {
    std::unique_lock lock(mutex_);
    if (!handle_) fail(PD_ERROR_DEVICE, what, ": the communicator has been aborted");
    const nccl::Result result = is_first ? call() : state();
    nccl::check(result, what);
    if (result == nccl::Result::kSuccess) return;
    lock.unlock();
    const Seconds waited = std::chrono::steady_clock::now() - start;
    if (waited.count() > limit_seconds) {
      fail(PD_ERROR_DEVICE, what, ": the other ranks did not all arrive within the timeout of ",
           limit_seconds, " seconds");
    }
    // Most calls are done in microseconds, and only the first with a peer takes long.
    if (waited < std::chrono::microseconds(200)) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<Seconds>(waited / 8, std::chrono::milliseconds(10)));
    }
  }
}

void Communicator::all_reduce(void* dst, const void* src, size_t count, PD_DataType dtype,
                              PD_ReduceOp op, cudaStream_t stream) {
  const nccl::Type type = nccl_type(dtype);
  run("ncclAllReduce",
      [&] { return nccl_.AllReduce(src, dst, count, type, nccl_op(op, type), handle_, stream); });
}

void Communicator::reduce_scatter(void* dst, const void* src, size_t count, PD_DataType dtype,
                                  PD_ReduceOp op, cudaStream_t stream) {
  const nccl::Type type = nccl_type(dtype);
  run("ncclReduceScatter", [&] {
    return nccl_.ReduceScatter(src, dst, count, type, nccl_op(op, type), handle_, stream);
  });
}

void Communicator::all_gather(void* dst, const void* src, size_t bytes, cudaStream_t stream) {
  run("ncclAllGather",
      [&] { return nccl_.AllGather(src, dst, bytes, kNcclBytes, handle_, stream); });
}

void Communicator::broadcast(void* data, size_t bytes, int root, cudaStream_t stream) {
  run("ncclBroadcast",
      [&] { return nccl_.Broadcast(data, data, bytes, kNcclBytes, root, handle_, stream); });
}

void Communicator::send_and_receive(Span<PD_Message> sends, Span<PD_Message> receives,
                                    cudaStream_t stream) {
  run("ncclGroupEnd", [&] {
    nccl::check(nccl_.GroupStart(), "ncclGroupStart");
    try {
      for (const PD_Message& each : sends) {
        nccl::check(nccl_.Send(each.data, each.bytes, kNcclBytes, each.peer, handle_, stream),
                    "ncclSend");
      }
      for (const PD_Message& each : receives) {
        nccl::check(nccl_.Recv(each.data, each.bytes, kNcclBytes, each.peer, handle_, stream),
                    "ncclRecv");
      }
    } catch (...) {
      nccl_.GroupEnd();  // or this thread's later calls would join the group
      throw;
    }
    return nccl_.GroupEnd();
  });
}

}  // namespace pd::cuda
