/* Copying tensors between places, dtypes and memory formats, on the current streams. */
#ifndef PDPLUG_TENSOR_COPY_H
#define PDPLUG_TENSOR_COPY_H

#include <pdplug/tensor.h>

PD_DETAIL_BEGIN_C

typedef enum PD_MemoryFormat {
  PD_FORMAT_PRESERVE = 0, /* packed, with the dims in the source's order */
  PD_FORMAT_CONTIGUOUS = 1,
  PD_FORMAT_CHANNELS_LAST = 2,    /* rank 4 */
  PD_FORMAT_CHANNELS_LAST_3D = 3, /* rank 5 */
  PD_FORMAT_FORCE_32_BITS = PD_DETAIL_32_BITS
} PD_MemoryFormat;

enum {
  PD_TO_NON_BLOCKING = 1, /* a copy between places may return once it is queued */
  PD_TO_COPY = 2,         /* new storage even if nothing is to change */
  PD_TO_PINNED = 4        /* the result is in pinned host memory */
};

/* `tensor` on `place` as `dtype`; NULL and PD_DTYPE_UNDEFINED keep the tensor's own. `flags` holds
 * PD_TO_* bits. With nothing to change, the new handle shares the tensor's storage. Since 1.0. */
PD_Tensor* PD_NewTensorTo(const PD_Tensor* tensor, PD_Place* place, PD_DataType dtype,
                          PD_MemoryFormat format, uint32_t flags, PD_Status* status);

/* Writes the values of `src` into `dst`, which has the same dims and any place, dtype and strides.
 * The two may overlap. `flags` is 0 or PD_TO_NON_BLOCKING. Since 1.0. */
void PD_TensorCopy(PD_Tensor* dst, const PD_Tensor* src, uint32_t flags, PD_Status* status);

PD_DETAIL_END_C
#endif
