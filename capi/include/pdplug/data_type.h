/* Element types and data layouts. */
#ifndef PDPLUG_DATA_TYPE_H
#define PDPLUG_DATA_TYPE_H

#include <pdplug/error.h>

PD_BEGIN_DECLS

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
  PD_DTYPE_FORCE_32_BITS = PD_FORCE_32_BITS
} C_DataType;
typedef C_DataType PD_DataType;

/* On a tensor, a layout says what its dims mean; a new tensor's is NCHW. On a kernel or one of its
 * arguments it says what the kernel accepts: ANY is every dense tensor, STRIDED every tensor. */
typedef enum C_DataLayout {
  PD_LAYOUT_ANY = 0,
  PD_LAYOUT_NHWC = 1,
  PD_LAYOUT_NCHW = 2,
  PD_LAYOUT_NCDHW = 3,
  PD_LAYOUT_NDHWC = 4,
  PD_LAYOUT_STRIDED = 5,
  PD_LAYOUT_FORCE_32_BITS = PD_FORCE_32_BITS
} C_DataLayout;
typedef C_DataLayout PD_DataLayout;

/* NumPy's and PyTorch's name, such as "bfloat16", or "undefined". Static text. Since 1.0. */
const char* PD_DataTypeGetName(PD_DataType dtype);

/* Bytes per element, or 0 if `dtype` names no element type. Since 1.0. */
size_t PD_DataTypeGetSize(PD_DataType dtype);

/* The inverse of PD_DataTypeGetName. Since 1.0. */
PD_DataType PD_DataTypeFromName(const char* name, PD_Status* status);

/* The enumerator's last word, such as "NHWC". Static text. Since 1.0. */
const char* PD_DataLayoutGetName(PD_DataLayout layout);

PD_END_DECLS
#endif
