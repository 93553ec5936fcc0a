// NCCL, opened at the first use of collectives. It is no part of the CUDA Toolkit, so the little
// that the plugin needs of its binary interface is declared here, and building needs no nccl.h.
#pragma once

#include <cuda_runtime_api.h>

#include <climits>
#include <cstddef>

namespace pd::cuda::nccl {

using Handle = struct OpaqueCommunicator*;

enum class Result : int { kSuccess = 0, kInProgress = 7 };
enum class Op : int { kSum, kProduct, kMax, kMin, kMean };
enum class Type : int {
  kInt8,
  kUint8,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kFloat16,
  kFloat32,
  kFloat64,
  kBfloat16
};

struct UniqueId {
  char bytes[128];
};

// The settings of NCCL 2.17. Later releases give their newer ones the defaults.
struct Config {
  static constexpr int kUnset = INT_MIN;

  size_t size = sizeof(Config);
  unsigned magic = 0xcafebeef;
  unsigned version = 21700;
  int blocking = kUnset;
  int cluster_size = kUnset;
  int min_blocks = kUnset;
  int max_blocks = kUnset;
  const char* network = nullptr;
};

// Each is named as in NCCL, less the prefix.
struct Functions {
  const char* (*GetErrorString)(Result);
  const char* (*GetLastError)(Handle);
  Result (*GetUniqueId)(UniqueId*);
  Result (*CommInitRankConfig)(Handle*, int rank_count, UniqueId, int rank, Config*);
  Result (*CommGetAsyncError)(Handle, Result*);
  Result (*CommAbort)(Handle);
  Result (*CommFinalize)(Handle);
  Result (*CommDestroy)(Handle);
  Result (*AllReduce)(const void* src, void* dst, size_t count, Type, Op, Handle, cudaStream_t);
  Result (*ReduceScatter)(const void* src, void* dst, size_t count, Type, Op, Handle, cudaStream_t);
  Result (*AllGather)(const void* src, void* dst, size_t count, Type, Handle, cudaStream_t);
  Result (*Broadcast)(const void* src, void* dst, size_t count, Type, int root, Handle,
                      cudaStream_t);
  Result (*Send)(const void* src, size_t count, Type, int peer, Handle, cudaStream_t);
  Result (*Recv)(void* dst, size_t count, Type, int peer, Handle, cudaStream_t);
  Result (*GroupStart)();
  Result (*GroupEnd)();
};

// Throws if the library is missing. The result lasts as long as the process, for any thread.
const Functions& functions();

// Throws, in NCCL's own words, unless the call `what` has succeeded or is still in progress.
void check(Result result, const char* what);

}  // namespace pd::cuda::nccl
