// The CUDA runtime, and the driver's functions for contexts.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <unistd.h>

#include <cstring>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "machine.hpp"

using namespace stand_in;

// The copies that were captured. Other work is left out.
struct CUgraph_st {
  std::vector<std::function<void()>> copies;
};
struct CUgraphExec_st : CUgraph_st {};

namespace {

constexpr int kNoContext = -1;
pid_t initialised_in = 0;
std::set<int> contexts;
std::set<void*> pinned;
// For each event that has timing, the time of its latest record. Each record takes 250 ms.
std::map<cudaEvent_t, float> event_milliseconds;
float clock_milliseconds = 0;
thread_local int bound = kNoContext;  // the GPU whose context is current
thread_local int last_set = 0;        // what the runtime binds when no context is
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

// The capture that this thread has begun, if `stream` is set.
thread_local struct {
  cudaStream_t stream = nullptr;
  bool is_invalidated = false;
  CUgraph_st graph;
} capture;

std::vector<int> cuda_gpus() {
  return numbers(setting("STAND_IN_CUDA_GPUS", setting("STAND_IN_GPUS")));
}

int driver_version() {
  if (has_state("no-driver")) return 0;
  return std::stoi(setting("STAND_IN_DRIVER", std::to_string(CUDART_VERSION)));
}

// Nearly every call of the runtime initialises the driver, which a forked child then cannot use.
cudaError_t initialise() {
  if (driver_version() / 1000 < CUDART_VERSION / 1000) return cudaErrorInsufficientDriver;
  if (initialised_in == 0) {
    initialised_in = getpid();
    record("initialise");
  }
  if (initialised_in != getpid()) return cudaErrorInitializationError;
  return cuda_gpus().empty() ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t bind(int gpu) {
  if (const cudaError_t error = initialise()) return error;
  if (gpu >= static_cast<int>(cuda_gpus().size())) return cudaErrorInvalidDevice;
  if (contexts.insert(gpu).second) record("context " + std::to_string(gpu));
  bound = gpu;
  return cudaSuccess;
}

int current() { return bound == kNoContext ? last_set : bound; }

cudaError_t use_context() { return bind(current()); }

// For the calls that CUDA holds to be unsafe while a graph is being captured.
cudaError_t use_context_outside_capture() {
  if ((has_state("capture") || capture.stream) && capture_mode != cudaStreamCaptureModeRelaxed) {
    record("capture broken");
    capture.is_invalidated = true;
    return cudaErrorStreamCaptureUnsupported;
  }
  return use_context();
}

bool is_captured(cudaStream_t stream) { return stream && stream == capture.stream; }

cudaError_t allocate(void** data, size_t bytes, const std::string& kind) {
  if (kind == "pooled" && has_state("no-pools")) return cudaErrorNotSupported;
  if (const cudaError_t error = use_context_outside_capture()) return error;
  record("allocate " + kind + " on " + std::to_string(bound));
  *data = std::calloc(bytes, 1);
  return cudaSuccess;
}

cudaError_t release(void* data, const std::string& kind) {
  if (const cudaError_t error = use_context_outside_capture()) return error;
  record("free " + kind);
  pinned.erase(data);
  std::free(data);
  return cudaSuccess;
}

template <class Handle>
cudaError_t new_handle(Handle* handle) {
  static uintptr_t next = 16;
  *handle = reinterpret_cast<Handle>(next++);
  return use_context();
}

}  // namespace

// What another library does with its own copy of the runtime.
extern "C" void stand_in_bind(int gpu) { bind(gpu); }
extern "C" int stand_in_bound() { return bound; }

CUresult cuDriverGetVersion(int* version) {
  *version = driver_version();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  if (initialised_in != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
  *context = reinterpret_cast<CUcontext>(static_cast<intptr_t>(bound) - kNoContext);
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  if (initialised_in != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
  bound = static_cast<int>(reinterpret_cast<intptr_t>(context)) + kNoContext;
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void*, CUpointer_attribute, CUdeviceptr data) {
  return pinned.count(reinterpret_cast<void*>(data)) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// The memory stays readable, so that a test can see that it was not looked at.
cudaError_t cudaDeviceReset() {
  pinned.clear();
  return cudaSuccess;
}

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return "the stand-in refuses"; }
const char* cudaGetErrorName(cudaError_t error) {
  thread_local std::string name;
  name = "error " + std::to_string(error);
  return name.c_str();
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = driver_version();
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(cuda_gpus().size());
  return initialise();
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int gpu) {
  if (gpu >= static_cast<int>(cuda_gpus().size())) return cudaErrorInvalidDevice;
  const int architecture = cuda_gpus()[gpu];
  std::snprintf(properties->name, sizeof properties->name, "%s", card_name(architecture).c_str());
  properties->major = architecture / 10;
  properties->minor = architecture % 10;
  properties->totalGlobalMem = kCardBytes;
  properties->multiProcessorCount = kMultiprocessors;
  return initialise();
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  if (attribute != cudaDevAttrMemoryPoolsSupported) return cudaErrorInvalidValue;
  *value = !has_state("no-pools");
  return initialise();
}

cudaError_t cudaGetDevice(int* gpu) {
  *gpu = current();
  return initialise();
}

cudaError_t cudaSetDevice(int gpu) { return bind(last_set = gpu); }

cudaError_t cudaDeviceCanAccessPeer(int* can, int gpu, int peer) {
  *can = gpu != peer && has_state("peers");
  return initialise();
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned) {
  if (const cudaError_t error = use_context_outside_capture()) return error;
  if (!has_state("peers")) return cudaErrorInvalidDevice;
  record("let " + std::to_string(bound) + " reach " + std::to_string(peer));
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return use_context();
}

cudaError_t cudaMalloc(void** data, size_t bytes) { return allocate(data, bytes, "plain"); }
cudaError_t cudaMallocAsync(void** data, size_t bytes, cudaStream_t) {
  return allocate(data, bytes, "pooled");
}
cudaError_t cudaMallocFromPoolAsync(void** data, size_t bytes, cudaMemPool_t, cudaStream_t) {
  return allocate(data, bytes, "pooled");
}
cudaError_t cudaHostAlloc(void** data, size_t bytes, unsigned) {
  const cudaError_t error = allocate(data, bytes, "pinned");
  if (!error) pinned.insert(*data);
  return error;
}
cudaError_t cudaFree(void* data) { return release(data, "plain"); }
cudaError_t cudaFreeAsync(void* data, cudaStream_t) { return release(data, "pooled"); }
cudaError_t cudaFreeHost(void* data) { return release(data, "pinned"); }

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps*) {
  return has_state("no-pools") ? cudaErrorNotSupported : new_handle(pool);
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) {
  return use_context_outside_capture();
}
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = kCardBytes;
  return use_context();
}

cudaError_t cudaMemsetAsync(void* data, int value, size_t bytes, cudaStream_t) {
  std::memset(data, value, bytes);
  return use_context();
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  const auto copy = [=] { std::memcpy(to, from, bytes); };
  is_captured(stream) ? capture.graph.copies.push_back(copy) : copy();
  return use_context();
}
cudaError_t cudaMemcpyPeerAsync(void* to, int, const void* from, int, size_t bytes,
                                cudaStream_t stream) {
  return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return new_handle(stream); }
cudaError_t cudaStreamDestroy(cudaStream_t) { return use_context(); }
cudaError_t cudaStreamQuery(cudaStream_t) { return use_context_outside_capture(); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return use_context_outside_capture(); }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return use_context(); }
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  *status = is_captured(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return use_context();
}
cudaError_t cudaDeviceSynchronize() { return use_context_outside_capture(); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  const cudaError_t error = new_handle(event);
  if (!(flags & cudaEventDisableTiming)) event_milliseconds[*event] = 0;
  return error;
}
cudaError_t cudaEventDestroy(cudaEvent_t) { return use_context(); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  if (event_milliseconds.count(event)) event_milliseconds[event] = clock_milliseconds += 250;
  return use_context();
}
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (!event_milliseconds.count(start) || !event_milliseconds.count(end))
    return cudaErrorInvalidResourceHandle;
  *milliseconds = event_milliseconds[end] - event_milliseconds[start];
  return use_context_outside_capture();
}
cudaError_t cudaEventQuery(cudaEvent_t) { return use_context_outside_capture(); }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return use_context_outside_capture(); }

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  if (!stream || capture.stream) return cudaErrorStreamCaptureUnsupported;
  record(mode == cudaStreamCaptureModeGlobal ? "capture that hinders other threads" : "capture");
  capture = {stream, has_state("captures-spoilt"), {}};
  return use_context();
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  if (!is_captured(stream)) return cudaErrorIllegalState;
  capture.stream = nullptr;
  if (capture.is_invalidated) return cudaErrorStreamCaptureInvalidated;
  record("graph made");
  *graph = new CUgraph_st(capture.graph);
  return use_context();
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  record("graph destroyed");
  delete graph;
  return use_context_outside_capture();
}
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* instance, cudaGraph_t graph,
                                          unsigned long long) {
  if (has_state("no-instances")) return cudaErrorMemoryAllocation;
  record("instance made");
  *instance = new CUgraphExec_st{*graph};
  return use_context_outside_capture();
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t) {
  record("instance launched");
  for (const auto& copy : instance->copies) copy();
  return use_context_outside_capture();
}
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
  record("instance destroyed");
  delete instance;
  return use_context_outside_capture();
}
