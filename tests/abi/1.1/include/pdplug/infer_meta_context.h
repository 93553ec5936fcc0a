/* A shape inference function's arguments. */
#ifndef PDPLUG_INFER_META_CONTEXT_H
#define PDPLUG_INFER_META_CONTEXT_H

#include <pdplug/int_array.h>
#include <pdplug/list.h>
#include <pdplug/meta_tensor.h>
#include <pdplug/place.h>
#include <pdplug/scalar.h>

PD_DETAIL_BEGIN_C

/* Follows the rules of PD_KernelContext, with meta tensors in place of tensors. */
typedef struct PD_InferMetaContext PD_InferMetaContext;

PD_MetaTensor* PD_InferMetaContextInputAt(PD_InferMetaContext* context, size_t index);
PD_MetaTensor* PD_InferMetaContextOutputAt(PD_InferMetaContext* context, size_t index);

/* Lists of PD_MetaTensor*, to be freed with PD_DeletePointerList. */
PD_List PD_InferMetaContextMultiInputAt(PD_InferMetaContext* context, size_t index);
PD_List PD_InferMetaContextMultiOutputAt(PD_InferMetaContext* context, size_t index);

bool PD_InferMetaContextBoolAttrAt(PD_InferMetaContext* context, size_t index);
int32_t PD_InferMetaContextInt32AttrAt(PD_InferMetaContext* context, size_t index);
int64_t PD_InferMetaContextInt64AttrAt(PD_InferMetaContext* context, size_t index);
float PD_InferMetaContextFloatAttrAt(PD_InferMetaContext* context, size_t index);
double PD_InferMetaContextDoubleAttrAt(PD_InferMetaContext* context, size_t index);
char* PD_InferMetaContextStringAttrAt(PD_InferMetaContext* context, size_t index);
PD_Scalar* PD_InferMetaContextScalarAttrAt(PD_InferMetaContext* context, size_t index);
PD_IntArray* PD_InferMetaContextIntArrayAttrAt(PD_InferMetaContext* context, size_t index);
PD_DataType PD_InferMetaContextDataTypeAttrAt(PD_InferMetaContext* context, size_t index);
PD_DataLayout PD_InferMetaContextDataLayoutAttrAt(PD_InferMetaContext* context, size_t index);
PD_Place* PD_InferMetaContextPlaceAttrAt(PD_InferMetaContext* context, size_t index);

/* Borrowed lists of int32_t, int64_t, float and double. */
PD_List PD_InferMetaContextListInt32AttrAt(PD_InferMetaContext* context, size_t index);
PD_List PD_InferMetaContextListInt64AttrAt(PD_InferMetaContext* context, size_t index);
PD_List PD_InferMetaContextListFloatAttrAt(PD_InferMetaContext* context, size_t index);
PD_List PD_InferMetaContextListDoubleAttrAt(PD_InferMetaContext* context, size_t index);

/* A list of uint8_t, to be freed with PD_DeleteUInt8List. */
PD_List PD_InferMetaContextListBoolAttrAt(PD_InferMetaContext* context, size_t index);

/* Lists of char* and of PD_Scalar*, to be freed with PD_DeletePointerList. */
PD_List PD_InferMetaContextListStringAttrAt(PD_InferMetaContext* context, size_t index);
PD_List PD_InferMetaContextListScalarAttrAt(PD_InferMetaContext* context, size_t index);

PD_DETAIL_END_C
#endif
