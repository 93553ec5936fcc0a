// NCCL, written against its own header, which the plugin does not use. It moves no data. Each call
// stays in progress for two polls, as in the non-blocking mode.
//
//   STAND_IN_NCCL        the one name or path by which dlopen finds it
//   STAND_IN_NCCL_STALLS a function whose call stays in progress for ever, such as "AllReduce"
//   STAND_IN_NCCL_FAILS  a function that fails, or "later" for an error that only a poll reports
#if __has_include(<nccl.h>)
#include <nccl.h>

#include <cstring>
#include <map>

#include "machine.hpp"

struct ncclComm {
  int polls_left = 0;  // negative for ever
};

namespace {

thread_local ncclComm* group_member = nullptr;
thread_local bool is_in_group = false;

ncclResult_t start_call(ncclComm_t comm, const std::string& name, const std::string& details = "") {
  using stand_in::setting;
  stand_in::record("nccl " + name + details);
  if (setting("STAND_IN_NCCL_FAILS") == name) return ncclSystemError;
  if (comm->polls_left != 0) return ncclInvalidArgument;  // the last call is still in progress
  if (is_in_group) return group_member = comm, ncclSuccess;
  comm->polls_left = setting("STAND_IN_NCCL_STALLS") == name ? -1 : 2;
  return ncclInProgress;
}

std::string elements(size_t count, ncclDataType_t type) {
  static const std::map<ncclDataType_t, const char*> names{
      {ncclInt8, "int8"},        {ncclUint8, "uint8"},     {ncclInt32, "int32"},
      {ncclUint32, "uint32"},    {ncclInt64, "int64"},     {ncclUint64, "uint64"},
      {ncclFloat16, "float16"},  {ncclFloat32, "float32"}, {ncclFloat64, "float64"},
      {ncclBfloat16, "bfloat16"}};
  return " " + std::to_string(count) + " " + names.at(type);
}

std::string op_name(ncclRedOp_t op) {
  static const std::map<ncclRedOp_t, const char*> names{{ncclSum, " sum"},
                                                        {ncclProd, " product"},
                                                        {ncclMin, " min"},
                                                        {ncclMax, " max"},
                                                        {ncclAvg, " mean"}};
  return names.at(op);
}

// The tests give a source and a destination different first bytes.
std::string from_to(const void* src, const void* dst) {
  const auto first = [](const void* data) {
    return std::to_string(*static_cast<const char*>(data));
  };
  return " from " + first(src) + " to " + first(dst);
}

}  // namespace

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclRemoteError ? "a remote process exited" : "the stand-in refuses";
}
const char* ncclGetLastError(ncclComm_t) { return "its details"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::memset(id, 'i', sizeof *id);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int count, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  const ncclConfig_t usual = NCCL_CONFIG_INITIALIZER;
  if (id.internal[NCCL_UNIQUE_ID_BYTES - 1] != 'i' || config->magic != usual.magic ||
      config->size != offsetof(ncclConfig_t, splitShare) ||
      config->version != NCCL_VERSION(2, 17, 0) || config->blocking != 0 ||
      config->cgaClusterSize != usual.cgaClusterSize || config->minCTAs != usual.minCTAs ||
      config->maxCTAs != usual.maxCTAs || config->netName != usual.netName)
    return ncclInvalidArgument;
  int gpu = -1;
  cudaGetDevice(&gpu);
  *comm = new ncclComm();
  return start_call(
      *comm, "Init",
      " " + std::to_string(rank) + " of " + std::to_string(count) + " on " + std::to_string(gpu));
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  if (comm->polls_left > 0) --comm->polls_left;
  *state = comm->polls_left != 0 ? ncclInProgress : ncclSuccess;
  if (stand_in::setting("STAND_IN_NCCL_FAILS") == "later") *state = ncclRemoteError;
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) { return start_call(comm, "Finalize"); }

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  stand_in::record(comm->polls_left == 0 ? "nccl Destroy" : "nccl Destroy too early");
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  stand_in::record("nccl Abort");
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* src, void* dst, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t) {
  return start_call(comm, "AllReduce", elements(count, type) + op_name(op) + from_to(src, dst));
}

ncclResult_t ncclReduceScatter(const void* src, void* dst, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t) {
  return start_call(comm, "ReduceScatter", elements(count, type) + op_name(op) + from_to(src, dst));
}

ncclResult_t ncclAllGather(const void* src, void* dst, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t) {
  return start_call(comm, "AllGather", elements(count, type) + from_to(src, dst));
}

ncclResult_t ncclBroadcast(const void* src, void* dst, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t) {
  return start_call(comm, "Broadcast",
                    elements(count, type) + from_to(src, dst) + " root " + std::to_string(root));
}

ncclResult_t ncclSend(const void*, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t) {
  return start_call(comm, "Send", elements(count, type) + " peer " + std::to_string(peer));
}

ncclResult_t ncclRecv(void*, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t) {
  return start_call(comm, "Recv", elements(count, type) + " peer " + std::to_string(peer));
}

ncclResult_t ncclGroupStart() {
  is_in_group = true;
  group_member = nullptr;
  stand_in::record("nccl GroupStart");
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  is_in_group = false;
  if (group_member) return start_call(group_member, "GroupEnd");
  stand_in::record("nccl GroupEnd");
  return ncclSuccess;
}
#endif
