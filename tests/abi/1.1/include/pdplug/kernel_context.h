/* A kernel's arguments. */
#ifndef PDPLUG_KERNEL_CONTEXT_H
#define PDPLUG_KERNEL_CONTEXT_H

#include <pdplug/device_context.h>
#include <pdplug/int_array.h>
#include <pdplug/scalar.h>

PD_DETAIL_BEGIN_C

/* Valid, with all that it gives out, on the kernel's thread until the kernel returns. Inputs,
 * attributes and outputs are each counted from 0. An index out of range, or a getter of the wrong
 * kind, fails the call. So does a lack of memory for a list that is the kernel's to free. Such a
 * list has NULL `data` only after a failure, and the kernel should then return. */
typedef struct PD_KernelContext PD_KernelContext;

PD_DeviceContext* PD_KernelContextGetDeviceContext(PD_KernelContext* context);

/* NULL for an optional input that was left out, or an output that is not wanted. A kernel must not
 * change its inputs. */
PD_Tensor* PD_KernelContextInputAt(PD_KernelContext* context, size_t index);
PD_Tensor* PD_KernelContextOutputAt(PD_KernelContext* context, size_t index);

/* Lists of PD_Tensor*, to be freed with PD_DeletePointerList. */
PD_List PD_KernelContextMultiInputAt(PD_KernelContext* context, size_t index);
PD_List PD_KernelContextMultiOutputAt(PD_KernelContext* context, size_t index);

bool PD_KernelContextBoolAttrAt(PD_KernelContext* context, size_t index);
int32_t PD_KernelContextInt32AttrAt(PD_KernelContext* context, size_t index);
int64_t PD_KernelContextInt64AttrAt(PD_KernelContext* context, size_t index);
float PD_KernelContextFloatAttrAt(PD_KernelContext* context, size_t index);
double PD_KernelContextDoubleAttrAt(PD_KernelContext* context, size_t index);
char* PD_KernelContextStringAttrAt(PD_KernelContext* context, size_t index);
PD_Scalar* PD_KernelContextScalarAttrAt(PD_KernelContext* context, size_t index);
PD_IntArray* PD_KernelContextIntArrayAttrAt(PD_KernelContext* context, size_t index);
PD_DataType PD_KernelContextDataTypeAttrAt(PD_KernelContext* context, size_t index);
PD_DataLayout PD_KernelContextDataLayoutAttrAt(PD_KernelContext* context, size_t index);
PD_Place* PD_KernelContextPlaceAttrAt(PD_KernelContext* context, size_t index);

/* Borrowed lists of int32_t, int64_t, float and double. */
PD_List PD_KernelContextListInt32AttrAt(PD_KernelContext* context, size_t index);
PD_List PD_KernelContextListInt64AttrAt(PD_KernelContext* context, size_t index);
PD_List PD_KernelContextListFloatAttrAt(PD_KernelContext* context, size_t index);
PD_List PD_KernelContextListDoubleAttrAt(PD_KernelContext* context, size_t index);

/* A list of uint8_t, to be freed with PD_DeleteUInt8List. */
PD_List PD_KernelContextListBoolAttrAt(PD_KernelContext* context, size_t index);

/* Lists of char* and of PD_Scalar*, to be freed with PD_DeletePointerList. */
PD_List PD_KernelContextListStringAttrAt(PD_KernelContext* context, size_t index);
PD_List PD_KernelContextListScalarAttrAt(PD_KernelContext* context, size_t index);

/* Every tensor argument at once. Entry i of `input_views` describes entry i of `inputs`, and is
 * NULL where that is; likewise for outputs. The view of a tensor list says nothing. */
typedef struct PD_KernelArgs {
  size_t size;
  PD_DeviceContext* device_context;
  PD_Stream stream;
  size_t input_count;
  PD_Tensor* const* inputs;
  const PD_TensorView* const* input_views;
  size_t output_count;
  PD_Tensor* const* outputs;
  const PD_TensorView* const* output_views;
} PD_KernelArgs;

/* Under Paddle the result is NULL, without failure: use the getters there. Since 1.0. */
const PD_KernelArgs* PD_KernelContextGetArgs(PD_KernelContext* context);

PD_DETAIL_END_C
#endif
