/* Decoding the arguments of a kernel's eager entry.
 *
 * In dynamic-graph mode Paddle calls a kernel as a plain function: the device context, the inputs,
 * the attributes, the outputs. Numbers and bools arrive by value, a dtype or a layout as an int in
 * Paddle's own numbering, and all else as a pointer. The pointer to a context, tensor, scalar, int
 * array or place is its handle; the functions here decode the rest. pdplug never calls an eager
 * entry, so it has nothing for the *Attr functions to decode, and there they fail.
 */
#ifndef PDPLUG_EAGER_ARGS_H
#define PDPLUG_EAGER_ARGS_H

#include <pdplug/tensor.h>

PD_DETAIL_BEGIN_C

/* The tensor inside an optional input, or NULL. */
PD_Tensor* PD_OptionalTensorGetPointer(PD_Tensor* optional);

/* The tensors of a list argument: a borrowed list of PD_Tensor*. */
PD_List PD_TensorVectorToList(PD_Tensor* list);

/* `attr` is the address of the int. The spelling is Paddle's. */
PD_DataType PD_DatatTypeAttr(void* attr);
PD_DataLayout PD_DatatLayoutAttr(void* attr);

/* Each result is owned like that of its namesake in kernel_context.h. */
const char* PD_StringAttr(void* attr);
PD_List PD_ListBoolAttr(void* attr);
PD_List PD_ListInt32Attr(void* attr);
PD_List PD_ListInt64Attr(void* attr);
PD_List PD_ListFloatAttr(void* attr);
PD_List PD_ListDoubleAttr(void* attr);
PD_List PD_ListStringAttr(void* attr);
PD_List PD_ListScalarAttr(void* attr);

PD_DETAIL_END_C
#endif
