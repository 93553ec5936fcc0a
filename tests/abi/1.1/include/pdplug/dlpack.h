/* DLPack: sharing tensors with other libraries, without a copy.
 *
 * To read the structs, also include <dlpack/dlpack.h> from the DLPack project, 1.0 or later; the
 * SDK has no copy. Nothing here waits for a device: order the two sides' streams with
 * PD_TensorUseOnStream or an event. Host memory is exported only once pending copies have finished.
 */
#ifndef PDPLUG_DLPACK_H
#define PDPLUG_DLPACK_H

#include <pdplug/tensor.h>

PD_DETAIL_BEGIN_C

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* The result keeps the storage alive until its deleter is called, once, on any thread; `tensor`
 * may be deleted at once. It always has strides. A read-only tensor is flagged as such, and the
 * legacy form, which has no flags, refuses it. Since 1.0. */
struct DLManagedTensorVersioned* PD_TensorToDLPack(const PD_Tensor* tensor, PD_Status* status);
struct DLManagedTensor* PD_TensorToDLPackLegacy(const PD_Tensor* tensor, PD_Status* status);

/* On success the tensor owns `source`, and calls its deleter exactly once, on any thread, when no
 * tensor and no queued work needs it. On failure `source` is untouched and still the caller's.
 * Since 1.0. */
PD_Tensor* PD_NewTensorFromDLPack(struct DLManagedTensorVersioned* source, PD_Status* status);
PD_Tensor* PD_NewTensorFromDLPackLegacy(struct DLManagedTensor* source, PD_Status* status);

/* Fills the DLTensor at `dl_tensor` with pointers that are valid until `tensor` is changed or
 * deleted. A DLTensor cannot say that it is read-only: see PD_TENSOR_READ_ONLY. Since 1.0. */
void PD_TensorFillDLTensor(const PD_Tensor* tensor, void* dl_tensor, PD_Status* status);

/* From the fields of a DLDataType. Only one lane is supported. Since 1.0. */
PD_DataType PD_DataTypeFromDLPack(uint8_t code, uint8_t bits, uint16_t lanes, PD_Status* status);

/* The fields of a DLDevice. A device of type kDLExtDev has its index for PD_GetPlaceAt, less one,
 * as its id; PD_PlaceFromDLPack takes that form for any plugin's device. For a type that no loaded
 * plugin declares, the plugins that can be found are loaded. Since 1.0. */
void PD_PlaceToDLPack(PD_Place* place, int32_t* device_type, int32_t* device_id, PD_Status* status);
PD_Place* PD_PlaceFromDLPack(int32_t device_type, int32_t device_id, PD_Status* status);

PD_DETAIL_END_C
#endif
