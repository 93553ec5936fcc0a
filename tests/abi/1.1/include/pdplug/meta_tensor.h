/* Meta tensors: descriptions without data, for shape inference. A dim may be -1, for unknown.
 * The functions behave like their namesakes in tensor.h. An op's inputs cannot be changed. */
#ifndef PDPLUG_META_TENSOR_H
#define PDPLUG_META_TENSOR_H

#include <pdplug/data_type.h>

PD_DETAIL_BEGIN_C

typedef struct PD_MetaTensor PD_MetaTensor;

/* Rank 0, no dtype. Since 1.0. */
PD_MetaTensor* PD_NewMetaTensor(void);
void PD_DeleteMetaTensor(PD_MetaTensor* tensor);

PD_DataType PD_MetaTensorGetPDDataType(const PD_MetaTensor* tensor, PD_Status* status);
PD_DataLayout PD_MetaTensorGetDataLayout(const PD_MetaTensor* tensor, PD_Status* status);
int64_t PD_MetaTensorGetNumDims(const PD_MetaTensor* tensor, PD_Status* status);
int64_t PD_MetaTensorGetDim(const PD_MetaTensor* tensor, size_t index, PD_Status* status);
int64_t PD_MetaTensorGetNumStrides(const PD_MetaTensor* tensor, PD_Status* status);
bool PD_MetaTensorIsValid(const PD_MetaTensor* tensor, PD_Status* status);

/* Each is -1 where it depends on an unknown dim. */
int64_t PD_MetaTensorGetElementCount(const PD_MetaTensor* tensor, PD_Status* status);
int64_t PD_MetaTensorGetStride(const PD_MetaTensor* tensor, size_t index, PD_Status* status);

void PD_MetaTensorSetDims(PD_MetaTensor* tensor, int64_t rank, const int64_t* dims,
                          PD_Status* status);
void PD_MetaTensorSetStrides(PD_MetaTensor* tensor, int64_t rank, const int64_t* strides,
                             PD_Status* status);
void PD_MetaTensorSetDataType(PD_MetaTensor* tensor, PD_DataType dtype, PD_Status* status);
void PD_MetaTensorSetDataLayout(PD_MetaTensor* tensor, PD_DataLayout layout, PD_Status* status);

PD_DETAIL_END_C
#endif
