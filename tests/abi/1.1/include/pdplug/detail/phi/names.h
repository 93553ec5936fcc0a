// pdplug's C headers, with Paddle's unprefixed names and the types of its later device slots.
#ifndef PDPLUG_DETAIL_PHI_NAMES_H
#define PDPLUG_DETAIL_PHI_NAMES_H

#ifdef PDPLUG_BASE_H
#error "include the Paddle-named headers before any of <pdplug/...>, whose enums they extend"
#endif

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#define PADDLE_CUSTOM_RUNTIME_MAJOR_VERSION 0
#define PADDLE_CUSTOM_RUNTIME_MINOR_VERSION 1
#define PADDLE_CUSTOM_RUNTIME_PATCH_VERSION 1
#define MAX_HOOKS 1024

#define PD_DETAIL_PADDLE_NAMES
#define PD_DETAIL_PADDLE_DTYPES                                                                   \
  UNDEFINED = PD_DTYPE_UNDEFINED, BOOL, UINT8, UINT16, UINT32, UINT64, INT8, INT16, INT32, INT64, \
  FLOAT16, FLOAT32, FLOAT64, BFLOAT16, COMPLEX64, COMPLEX128
#define PD_DETAIL_PADDLE_LAYOUTS \
  ANY = PD_LAYOUT_ANY, NHWC, NCHW, NCDHW, NDHWC, STRIDED, NUM_DATA_LAYOUTS, ALL_LAYOUT = ANY

using C_Allocator = struct C_Allocator_st*;
using C_BLASHandle = struct C_BLASHandle_st*;
using C_BLASLtHandle = struct C_BLASLtHandle_st*;
using C_CCLComm = struct C_CCLComm_st*;
using C_CudaGraph = struct C_CudaGraph_t_st*;
using C_CudaGraphNode = struct C_CudaGraphNode_st*;
using C_EigenDevice = struct C_EigenDevice_st*;
using C_GraphExec = struct C_GraphExec_st*;
using C_Place = struct C_Place_st*;
using C_Profiler = struct C_Profiler_st*;

enum C_CCLReduceOp { SUM, AVG, MAX, MIN, PRODUCT };
struct C_CCLRootId {
  size_t sz;
  void* data;
};

enum C_StreamCaptureMode {
  C_StreamCaptureModeGlobal,
  C_StreamCaptureModeThreadLocal,
  C_StreamCaptureModeRelaxed
};
enum C_StreamCaptureStatus {
  C_StreamCaptureStatusNone,
  C_StreamCaptureStatusActive,
  C_StreamCaptureStatusInvalidated
};
using C_GraphExecHook = void (*)(C_GraphExec);
using C_GraphExecuterSetter = void (*)(C_GraphExec, void*);
struct C_GraphHookManager {
  size_t size;
  C_GraphExecuterSetter* hooks;
  void** user_data;
};

#include <pdplug/pdplug.h>

#endif
