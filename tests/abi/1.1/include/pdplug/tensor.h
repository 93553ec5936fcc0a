/* Tensors: a dtype, dims, strides and an offset, over storage that several tensors may share.
 *
 * Strides count elements and may be zero or negative. The offset counts bytes from the start of the
 * storage to element (0, ..., 0). Storage lives until the last tensor on it is deleted and the last
 * stream has finished with it.
 */
#ifndef PDPLUG_TENSOR_H
#define PDPLUG_TENSOR_H

#include <pdplug/data_type.h>
#include <pdplug/list.h>
#include <pdplug/place.h>

PD_DETAIL_BEGIN_C

typedef struct PD_Tensor PD_Tensor;

/* A blank tensor: rank 0, no dtype, no storage. As an op's output it receives the result. */
PD_Tensor* PD_NewTensor(void);
void PD_DeleteTensor(PD_Tensor* tensor);

PD_DataType PD_TensorGetPDDataType(const PD_Tensor* tensor, PD_Status* status);
PD_DataLayout PD_TensorGetDataLayout(const PD_Tensor* tensor, PD_Status* status);
int64_t PD_TensorGetElementCount(const PD_Tensor* tensor, PD_Status* status);
int64_t PD_TensorGetNumDims(const PD_Tensor* tensor, PD_Status* status);
int64_t PD_TensorGetDim(const PD_Tensor* tensor, size_t index, PD_Status* status);
int64_t PD_TensorGetNumStrides(const PD_Tensor* tensor, PD_Status* status);
int64_t PD_TensorGetStride(const PD_Tensor* tensor, size_t index, PD_Status* status);
size_t PD_TensorGetOffset(const PD_Tensor* tensor, PD_Status* status);

/* Bytes from the offset to the end of the storage; 0 with no storage. */
int64_t PD_TensorGetByteSize(const PD_Tensor* tensor, PD_Status* status);

/* The address of element (0, ..., 0) on the tensor's place, valid while the storage lives. Fails if
 * there is no storage or the tensor reaches outside it. For host memory, first waits for any copy
 * that is still queued. May be NULL for an empty tensor. */
void* PD_TensorGetDataPointer(const PD_Tensor* tensor, PD_Status* status);

/* Identifies the storage: equal for tensors that share it, NULL with none. Not an address to read.
 */
void* PD_TensorGetHolder(const PD_Tensor* tensor, PD_Status* status);

/* Whether the tensor has storage, and whether it has a dtype. */
bool PD_TensorIsInitialized(const PD_Tensor* tensor, PD_Status* status);
bool PD_TensorIsValid(const PD_Tensor* tensor, PD_Status* status);

/* The setters change the description alone and never allocate. They may leave a tensor reaching
 * outside its storage for a while; it is refused if it is used in that state. Setting different
 * dims resets the strides to row-major. */
void PD_TensorSetDims(PD_Tensor* tensor, int64_t rank, const int64_t* dims, PD_Status* status);
void PD_TensorSetStrides(PD_Tensor* tensor, int64_t rank, const int64_t* strides,
                         PD_Status* status);
void PD_TensorSetOffset(PD_Tensor* tensor, int64_t offset, PD_Status* status);
void PD_TensorSetDataType(PD_Tensor* tensor, PD_DataType dtype, PD_Status* status);
void PD_TensorSetDataLayout(PD_Tensor* tensor, PD_DataLayout layout, PD_Status* status);

/* Gives `dst` the storage and the whole description of `src`, except its LoD. */
void PD_TensorShareDataWith(PD_Tensor* dst, const PD_Tensor* src, PD_Status* status);

/* LoD, Paddle's nested sequence lengths, as two lists of size_t: level i is the entries of `data`
 * from offset[i] up to offset[i + 1]. The getter's two lists are the caller's: free each with
 * PD_DeleteInt64List. */
void PD_TensorGetLoD(const PD_Tensor* tensor, PD_List* data, PD_List* offset, PD_Status* status);
void PD_TensorResetLoD(PD_Tensor* tensor, PD_List data, PD_List offset, PD_Status* status);
void PD_TensorShareLoDWith(PD_Tensor* dst, const PD_Tensor* src, PD_Status* status);

/* Where the storage is; NULL with none. Since 1.0. */
PD_Place* PD_TensorGetPlace(const PD_Tensor* tensor, PD_Status* status);

enum {
  PD_TENSOR_CONTIGUOUS = 1, /* row-major with no gaps */
  PD_TENSOR_READ_ONLY = 2,
  PD_TENSOR_PINNED = 4 /* host memory that a device can copy to and from in the background */
};

/* All of a tensor's description, to be read without a call per field. */
typedef struct PD_TensorView {
  size_t size;
  void* data; /* element (0, ..., 0); NULL where PD_TensorGetDataPointer would fail */
  int64_t rank;
  const int64_t* dims;
  const int64_t* strides;
  int64_t offset;
  int64_t numel;
  PD_DataType dtype;
  uint32_t flags; /* PD_TENSOR_* bits; later releases may add more, but never the highest */
} PD_TensorView;

/* The view lives as long as the handle and follows every change to it. Reading it waits for
 * nothing. Under Paddle the result is NULL, without failure: use the getters there. Since 1.0. */
const PD_TensorView* PD_TensorGetView(const PD_Tensor* tensor, PD_Status* status);

PD_DETAIL_END_C
#endif
