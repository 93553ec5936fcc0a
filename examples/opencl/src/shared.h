// What the host passes to the kernels. This file is compiled as C++, and as OpenCL C.
#ifdef __OPENCL_VERSION__
typedef long int64_t;
#else
#pragma once
#include <cstdint>
namespace opencl {
#endif

// The stride counts bytes.
typedef struct {
  int64_t length, stride;
} Axis;

// Where a tensor's elements are in its buffer. Four views fit in the 1024 bytes of arguments that
// every driver can pass.
enum { kMaxRank = 12 };
typedef struct {
  int64_t offset, dtype, rank;
  Axis axes[kMaxRank];
} View;

// The error for a bad value. The host writes all but the value, which ends the message.
typedef struct {
  int code;
  char message[148];
  int64_t value;
} Fault;

typedef enum { kCos, kErf, kExp, kFloor, kLog, kSin, kSqrt, kTanh } Function;

typedef enum { kAdd, kAnd, kAssign, kDivide, kEqual, kLess, kMaximum, kMultiply, kOr } Operator;

#ifndef __OPENCL_VERSION__
}  // namespace opencl
#endif
