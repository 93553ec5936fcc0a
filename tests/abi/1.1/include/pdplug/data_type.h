/* Element types and data layouts. */
#ifndef PDPLUG_DATA_TYPE_H
#define PDPLUG_DATA_TYPE_H

#include <pdplug/error.h>

PD_DETAIL_BEGIN_C

/* Values below 0x1000 are Paddle's. A bool is one byte, and any byte but 0 is true. */
typedef enum C_DataType {
  PD_DTYPE_UNDEFINED = 0,
  PD_DTYPE_BOOL = 1,
  PD_DTYPE_UINT8 = 2,
  PD_DTYPE_UINT16 = 3,
  PD_DTYPE_UINT32 = 4,
  PD_DTYPE_UINT64 = 5,
  PD_DTYPE_INT8 = 6,
  PD_DTYPE_INT16 = 7,
  PD_DTYPE_INT32 = 8,
  PD_DTYPE_INT64 = 9,
  PD_DTYPE_FLOAT16 = 10,
  PD_DTYPE_FLOAT32 = 11,
  PD_DTYPE_FLOAT64 = 12,
  PD_DTYPE_BFLOAT16 = 13,
  PD_DTYPE_COMPLEX64 = 14,
  PD_DTYPE_COMPLEX128 = 15,
  PD_DTYPE_FLOAT8_E4M3FN = 0x1000,
  PD_DTYPE_FLOAT8_E5M2 = 0x1001,
#ifdef PD_DETAIL_PADDLE_NAMES /* <paddle/phi/backends/device_ext.h> adds Paddle's spelling */
  PD_DETAIL_PADDLE_DTYPES,
#endif
  PD_DTYPE_FORCE_32_BITS = PD_DETAIL_32_BITS
} C_DataType;
typedef C_DataType PD_DataType;

/* Expands X(enumerator, name, bytes per element) for each element type. */
#define PD_FOR_EACH_DTYPE(X)                    \
  X(PD_DTYPE_BOOL, "bool", 1)                   \
  X(PD_DTYPE_UINT8, "uint8", 1)                 \
  X(PD_DTYPE_UINT16, "uint16", 2)               \
  X(PD_DTYPE_UINT32, "uint32", 4)               \
  X(PD_DTYPE_UINT64, "uint64", 8)               \
  X(PD_DTYPE_INT8, "int8", 1)                   \
  X(PD_DTYPE_INT16, "int16", 2)                 \
  X(PD_DTYPE_INT32, "int32", 4)                 \
  X(PD_DTYPE_INT64, "int64", 8)                 \
  X(PD_DTYPE_FLOAT16, "float16", 2)             \
  X(PD_DTYPE_FLOAT32, "float32", 4)             \
  X(PD_DTYPE_FLOAT64, "float64", 8)             \
  X(PD_DTYPE_BFLOAT16, "bfloat16", 2)           \
  X(PD_DTYPE_COMPLEX64, "complex64", 8)         \
  X(PD_DTYPE_COMPLEX128, "complex128", 16)      \
  X(PD_DTYPE_FLOAT8_E4M3FN, "float8_e4m3fn", 1) \
  X(PD_DTYPE_FLOAT8_E5M2, "float8_e5m2", 1)

/* On a tensor, a layout says what its dims mean; a new tensor's is NCHW. On a kernel or one of its
 * arguments it says what the kernel accepts: ANY is every dense tensor, STRIDED every tensor. */
typedef enum C_DataLayout {
  PD_LAYOUT_ANY = 0,
  PD_LAYOUT_NHWC = 1,
  PD_LAYOUT_NCHW = 2,
  PD_LAYOUT_NCDHW = 3,
  PD_LAYOUT_NDHWC = 4,
  PD_LAYOUT_STRIDED = 5,
#ifdef PD_DETAIL_PADDLE_NAMES
  PD_DETAIL_PADDLE_LAYOUTS,
#endif
  PD_LAYOUT_FORCE_32_BITS = PD_DETAIL_32_BITS
} C_DataLayout;
typedef C_DataLayout PD_DataLayout;

/* Expands X(enumerator, name) for each layout. */
#define PD_DETAIL_FOR_EACH_LAYOUT(X) \
  X(PD_LAYOUT_ANY, "ANY")            \
  X(PD_LAYOUT_NHWC, "NHWC")          \
  X(PD_LAYOUT_NCHW, "NCHW")          \
  X(PD_LAYOUT_NCDHW, "NCDHW")        \
  X(PD_LAYOUT_NDHWC, "NDHWC")        \
  X(PD_LAYOUT_STRIDED, "STRIDED")

/* NumPy's and PyTorch's name, such as "bfloat16", or "undefined". Static text. Since 1.0. */
const char* PD_DataTypeGetName(PD_DataType dtype);

/* Bytes per element, or 0 if `dtype` names no element type. Since 1.0. */
size_t PD_DataTypeGetSize(PD_DataType dtype);

/* The inverse of PD_DataTypeGetName. Since 1.0. */
PD_DataType PD_DataTypeFromName(const char* name, PD_Status* status);

/* The enumerator's last word, such as "NHWC". Static text. Since 1.0. */
const char* PD_DataLayoutGetName(PD_DataLayout layout);

PD_DETAIL_END_C
#endif
