/* Calling ops. */
#ifndef PDPLUG_CALL_H
#define PDPLUG_CALL_H

#include <pdplug/meta_tensor.h>
#include <pdplug/tensor.h>

PD_DETAIL_BEGIN_C

/* No kind is 0, so one that was left unset is refused. */
typedef enum PD_ValueKind {
  PD_VALUE_BOOL = 1,      /* value.i */
  PD_VALUE_INT = 2,       /* value.i */
  PD_VALUE_UINT = 3,      /* value.u */
  PD_VALUE_FLOAT = 4,     /* value.f */
  PD_VALUE_STRING = 5,    /* value.s; also names a dtype, a layout or a place */
  PD_VALUE_DATA_TYPE = 6, /* value.i */
  PD_VALUE_INTS = 7,      /* `count` of value.ints */
  PD_VALUE_FLOATS = 8,    /* `count` of value.floats */
  PD_VALUE_STRINGS = 9,   /* `count` of value.strings */
  PD_VALUE_TEXT = 10,     /* value.s, as a person would type it: "true", "2.5", "1,0", "[1, 0]" */
  PD_VALUE_FORCE_32_BITS = PD_DETAIL_32_BITS
} PD_ValueKind;

/* One attribute of a call. It is converted to the kind that the op declares; a value that does not
 * fit is refused. With a NULL name it stands for the attribute at its own position. */
typedef struct PD_Attr {
  const char* name;
  PD_ValueKind kind;
  size_t count;
  union {
    int64_t i;
    uint64_t u;
    double f;
    const char* s;
    const int64_t* ints;
    const double* floats;
    const char* const* strings;
  } value;
} PD_Attr;

/* Runs `op` on the current stream of `place`. A NULL `place` means that of the tensors, or the host
 * if none has storage. There is one entry in `inputs` and `outputs` for each that the op declares;
 * an optional one may be NULL.
 *
 * An output without storage receives a new tensor. One with storage is written in place, and must
 * have the result's dims and dtype; it may have any strides and may overlap an input. An optional
 * output that these arguments do not give must have no storage, and is left as it is. Since 1.0. */
void PD_CallOp(const char* op, PD_Place* place, PD_Tensor* const* inputs, size_t input_count,
               const PD_Attr* attrs, size_t attr_count, PD_Tensor* const* outputs,
               size_t output_count, PD_Status* status);

/* An op with its kernel chosen and its attributes converted, to be called many times, from any
 * number of threads at once. */
typedef struct PD_BoundOp PD_BoundOp;

/* `dtype` is that of the first input (or the one that the op's summary names). For an op without
 * inputs it may be PD_DTYPE_UNDEFINED, and a dtype attribute overrides it. A NULL `place` means the
 * host. The attributes are copied. Since 1.0. */
PD_BoundOp* PD_NewBoundOp(const char* op, PD_Place* place, PD_DataType dtype, const PD_Attr* attrs,
                          size_t attr_count, PD_Status* status);
void PD_DeleteBoundOp(PD_BoundOp* bound);

/* As PD_CallOp, with every check. If the kernel can take the tensors as they are and the outputs
 * have storage, nothing is allocated, up to rank 8 and four outputs that are not lists. Since 1.0.
 */
void PD_BoundOpCall(const PD_BoundOp* bound, PD_Tensor* const* inputs, size_t input_count,
                    PD_Tensor* const* outputs, size_t output_count, PD_Status* status);

/* Runs the op's shape inference alone, and describes the results in `outputs`. An optional output
 * that the arguments do not give gets PD_DTYPE_UNDEFINED. It takes no lists of tensors. Since 1.0.
 */
void PD_InferOp(const char* op, PD_MetaTensor* const* inputs, size_t input_count,
                const PD_Attr* attrs, size_t attr_count, PD_MetaTensor* const* outputs,
                size_t output_count, PD_Status* status);

PD_DETAIL_END_C
#endif
