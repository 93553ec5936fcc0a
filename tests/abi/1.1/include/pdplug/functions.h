/* Every function of the ABI. Written by tests/abi/gate/list_functions.py; do not edit.
 * Each row is (result, name, parameters, arguments); PD_VOID takes the rows without a result. */
#ifndef PDPLUG_FUNCTIONS_H
#define PDPLUG_FUNCTIONS_H

/* clang-format off */
#define PD_DETAIL_FOR_EACH_FUNCTION(PD_VALUE, PD_VOID) \
  PD_VOID(void, PD_GetAbiVersion, (uint32_t* major, uint32_t* minor), (major, minor)) \
  PD_VOID(void, PD_CallOp, (const char* op, PD_Place* place, PD_Tensor* const* inputs, size_t input_count, const PD_Attr* attrs, size_t attr_count, PD_Tensor* const* outputs, size_t output_count, PD_Status* status), (op, place, inputs, input_count, attrs, attr_count, outputs, output_count, status)) \
  PD_VALUE(PD_BoundOp*, PD_NewBoundOp, (const char* op, PD_Place* place, PD_DataType dtype, const PD_Attr* attrs, size_t attr_count, PD_Status* status), (op, place, dtype, attrs, attr_count, status)) \
  PD_VOID(void, PD_DeleteBoundOp, (PD_BoundOp* bound), (bound)) \
  PD_VOID(void, PD_BoundOpCall, (const PD_BoundOp* bound, PD_Tensor* const* inputs, size_t input_count, PD_Tensor* const* outputs, size_t output_count, PD_Status* status), (bound, inputs, input_count, outputs, output_count, status)) \
  PD_VOID(void, PD_InferOp, (const char* op, PD_MetaTensor* const* inputs, size_t input_count, const PD_Attr* attrs, size_t attr_count, PD_MetaTensor* const* outputs, size_t output_count, PD_Status* status), (op, inputs, input_count, attrs, attr_count, outputs, output_count, status)) \
  PD_VALUE(const PD_PluginInfo*, PD_LoadPlugin, (const char* plugin, PD_Status* status), (plugin, status)) \
  PD_VOID(void, PD_AddPluginFolder, (const char* folder, PD_Status* status), (folder, status)) \
  PD_VOID(void, PD_LoadAllPlugins, (PD_Status* status), (status)) \
  PD_VOID(void, PD_LoadHardwarePlugins, (PD_Status* status), (status)) \
  PD_VALUE(const PD_PluginInfo*, PD_GetPluginAt, (size_t index), (index)) \
  PD_VALUE(const PD_OpInfo*, PD_GetOpAt, (size_t index), (index)) \
  PD_VALUE(const PD_OpInfo*, PD_GetOp, (const char* name, PD_Status* status), (name, status)) \
  PD_VALUE(const PD_OpInfo*, PD_GetOpOn, (const char* name, PD_Place* place, PD_Status* status), (name, place, status)) \
  PD_VALUE(const PD_KernelInfo*, PD_GetKernelOn, (const char* op, PD_Place* place, PD_DataType dtype, PD_Status* status), (op, place, dtype, status)) \
  PD_VOID(void, PD_PlaceMakeCommunicatorId, (PD_Place* place, void* id, PD_Status* status), (place, id, status)) \
  PD_VALUE(PD_Communicator*, PD_NewCommunicator, (PD_Place* place, const void* id, int32_t rank, int32_t rank_count, double timeout_seconds, PD_Status* status), (place, id, rank, rank_count, timeout_seconds, status)) \
  PD_VOID(void, PD_DeleteCommunicator, (PD_Communicator* communicator), (communicator)) \
  PD_VOID(void, PD_CommunicatorAbort, (PD_Communicator* communicator, PD_Status* status), (communicator, status)) \
  PD_VOID(void, PD_CommunicatorCheck, (PD_Communicator* communicator, PD_Status* status), (communicator, status)) \
  PD_VOID(void, PD_CommunicatorAllReduce, (PD_Communicator* communicator, PD_Tensor* out, const PD_Tensor* in, PD_ReduceOp op, PD_Status* status), (communicator, out, in, op, status)) \
  PD_VOID(void, PD_CommunicatorAllGather, (PD_Communicator* communicator, PD_Tensor* out, const PD_Tensor* in, PD_Status* status), (communicator, out, in, status)) \
  PD_VOID(void, PD_CommunicatorReduceScatter, (PD_Communicator* communicator, PD_Tensor* out, const PD_Tensor* in, PD_ReduceOp op, PD_Status* status), (communicator, out, in, op, status)) \
  PD_VOID(void, PD_CommunicatorBroadcast, (PD_Communicator* communicator, PD_Tensor* tensor, int32_t root, PD_Status* status), (communicator, tensor, root, status)) \
  PD_VOID(void, PD_CommunicatorAllToAll, (PD_Communicator* communicator, PD_Tensor* out, const PD_Tensor* in, PD_Status* status), (communicator, out, in, status)) \
  PD_VOID(void, PD_CommunicatorSendAndReceive, (PD_Communicator* communicator, PD_Tensor* const* sends, const int32_t* send_peers, size_t send_count, PD_Tensor* const* receives, const int32_t* receive_peers, size_t receive_count, PD_Status* status), (communicator, sends, send_peers, send_count, receives, receive_peers, receive_count, status)) \
  PD_VALUE(const char*, PD_DataTypeGetName, (PD_DataType dtype), (dtype)) \
  PD_VALUE(size_t, PD_DataTypeGetSize, (PD_DataType dtype), (dtype)) \
  PD_VALUE(PD_DataType, PD_DataTypeFromName, (const char* name, PD_Status* status), (name, status)) \
  PD_VALUE(const char*, PD_DataLayoutGetName, (PD_DataLayout layout), (layout)) \
  PD_VALUE(PD_Stream, PD_DeviceContextGetStream, (const PD_DeviceContext* context, PD_Status* status), (context, status)) \
  PD_VALUE(void*, PD_DeviceContextAllocateTensor, (const PD_DeviceContext* context, PD_Tensor* tensor, size_t size, PD_DataType dtype, PD_Status* status), (context, tensor, size, dtype, status)) \
  PD_VOID(void, PD_DeviceContextSetSeed, (const PD_DeviceContext* context, uint64_t seed, PD_Status* status), (context, seed, status)) \
  PD_VALUE(uint64_t, PD_DeviceContextGetSeed, (const PD_DeviceContext* context, PD_Status* status), (context, status)) \
  PD_VALUE(uint64_t, PD_DeviceContextGetRandom, (const PD_DeviceContext* context, PD_Status* status), (context, status)) \
  PD_VOID(void, PD_SetFrameworkHooks, (const PD_FrameworkHooks* hooks), (hooks)) \
  PD_VOID(void, PD_RegisterDeviceExtension, (const PD_DeviceExtension* extension), (extension)) \
  PD_VALUE(struct DLManagedTensorVersioned*, PD_TensorToDLPack, (const PD_Tensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(struct DLManagedTensor*, PD_TensorToDLPackLegacy, (const PD_Tensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(PD_Tensor*, PD_NewTensorFromDLPack, (struct DLManagedTensorVersioned* source, PD_Status* status), (source, status)) \
  PD_VALUE(PD_Tensor*, PD_NewTensorFromDLPackLegacy, (struct DLManagedTensor* source, PD_Status* status), (source, status)) \
  PD_VOID(void, PD_TensorFillDLTensor, (const PD_Tensor* tensor, void* dl_tensor, PD_Status* status), (tensor, dl_tensor, status)) \
  PD_VALUE(PD_DataType, PD_DataTypeFromDLPack, (uint8_t code, uint8_t bits, uint16_t lanes, PD_Status* status), (code, bits, lanes, status)) \
  PD_VOID(void, PD_PlaceToDLPack, (PD_Place* place, int32_t* device_type, int32_t* device_id, PD_Status* status), (place, device_type, device_id, status)) \
  PD_VALUE(PD_Place*, PD_PlaceFromDLPack, (int32_t device_type, int32_t device_id, PD_Status* status), (device_type, device_id, status)) \
  PD_VALUE(PD_Tensor*, PD_OptionalTensorGetPointer, (PD_Tensor* optional), (optional)) \
  PD_VALUE(PD_List, PD_TensorVectorToList, (PD_Tensor* list), (list)) \
  PD_VALUE(PD_DataType, PD_DatatTypeAttr, (void* attr), (attr)) \
  PD_VALUE(PD_DataLayout, PD_DatatLayoutAttr, (void* attr), (attr)) \
  PD_VALUE(const char*, PD_StringAttr, (void* attr), (attr)) \
  PD_VALUE(PD_List, PD_ListBoolAttr, (void* attr), (attr)) \
  PD_VALUE(PD_List, PD_ListInt32Attr, (void* attr), (attr)) \
  PD_VALUE(PD_List, PD_ListInt64Attr, (void* attr), (attr)) \
  PD_VALUE(PD_List, PD_ListFloatAttr, (void* attr), (attr)) \
  PD_VALUE(PD_List, PD_ListDoubleAttr, (void* attr), (attr)) \
  PD_VALUE(PD_List, PD_ListStringAttr, (void* attr), (attr)) \
  PD_VALUE(PD_List, PD_ListScalarAttr, (void* attr), (attr)) \
  PD_VALUE(PD_ErrorCode, PD_GetLastErrorCode, (void), ()) \
  PD_VALUE(const char*, PD_GetLastErrorMessage, (void), ()) \
  PD_VOID(void, PD_SetError, (PD_ErrorCode code, const char* message), (code, message)) \
  PD_VOID(void, PD_FailKernel, (PD_ErrorCode code, const char* message), (code, message)) \
  PD_VOID(void, PD_VisitMissedKernels, (void (*visit)(const PD_MissedKernel* missed, void* user), void* user, PD_Status* status), (visit, user, status)) \
  PD_VOID(void, PD_VisitCompositeUses, (void (*visit)(const PD_CompositeUse* use, void* user), void* user, PD_Status* status), (visit, user, status)) \
  PD_VOID(void, PD_ClearMissedKernels, (PD_Status* status), (status)) \
  PD_VOID(void, PD_BeginFallback, (const char* op, PD_Place* place, PD_DataType dtype, PD_Status* status), (op, place, dtype, status)) \
  PD_VOID(void, PD_EndFallback, (const char* op, PD_Place* place, PD_DataType dtype, double seconds, PD_Status* status), (op, place, dtype, seconds, status)) \
  PD_VALUE(PD_MetaTensor*, PD_InferMetaContextInputAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_MetaTensor*, PD_InferMetaContextOutputAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_InferMetaContextMultiInputAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_InferMetaContextMultiOutputAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(bool, PD_InferMetaContextBoolAttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(int32_t, PD_InferMetaContextInt32AttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(int64_t, PD_InferMetaContextInt64AttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(float, PD_InferMetaContextFloatAttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(double, PD_InferMetaContextDoubleAttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(char*, PD_InferMetaContextStringAttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_Scalar*, PD_InferMetaContextScalarAttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_IntArray*, PD_InferMetaContextIntArrayAttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_DataType, PD_InferMetaContextDataTypeAttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_DataLayout, PD_InferMetaContextDataLayoutAttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_Place*, PD_InferMetaContextPlaceAttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_InferMetaContextListInt32AttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_InferMetaContextListInt64AttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_InferMetaContextListFloatAttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_InferMetaContextListDoubleAttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_InferMetaContextListBoolAttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_InferMetaContextListStringAttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_InferMetaContextListScalarAttrAt, (PD_InferMetaContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_IntArrayGetDataPointer, (PD_IntArray* array), (array)) \
  PD_VALUE(size_t, PD_IntArrayGetElementCount, (PD_IntArray* array), (array)) \
  PD_VALUE(PD_DeviceContext*, PD_KernelContextGetDeviceContext, (PD_KernelContext* context), (context)) \
  PD_VALUE(PD_Tensor*, PD_KernelContextInputAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_Tensor*, PD_KernelContextOutputAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_KernelContextMultiInputAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_KernelContextMultiOutputAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(bool, PD_KernelContextBoolAttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(int32_t, PD_KernelContextInt32AttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(int64_t, PD_KernelContextInt64AttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(float, PD_KernelContextFloatAttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(double, PD_KernelContextDoubleAttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(char*, PD_KernelContextStringAttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_Scalar*, PD_KernelContextScalarAttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_IntArray*, PD_KernelContextIntArrayAttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_DataType, PD_KernelContextDataTypeAttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_DataLayout, PD_KernelContextDataLayoutAttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_Place*, PD_KernelContextPlaceAttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_KernelContextListInt32AttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_KernelContextListInt64AttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_KernelContextListFloatAttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_KernelContextListDoubleAttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_KernelContextListBoolAttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_KernelContextListStringAttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(PD_List, PD_KernelContextListScalarAttrAt, (PD_KernelContext* context, size_t index), (context, index)) \
  PD_VALUE(const PD_KernelArgs*, PD_KernelContextGetArgs, (PD_KernelContext* context), (context)) \
  PD_VALUE(PD_DataType, PD_KernelKeyGetDataType, (PD_KernelKey* key, PD_Status* status), (key, status)) \
  PD_VALUE(PD_DataLayout, PD_KernelKeyGetLayout, (PD_KernelKey* key, PD_Status* status), (key, status)) \
  PD_VALUE(PD_KernelArgsDef*, PD_KernelGetArgsDef, (PD_Kernel* kernel, PD_Status* status), (kernel, status)) \
  PD_VALUE(PD_List, PD_KernelArgsDefGetInputArgDefs, (PD_KernelArgsDef* args, PD_Status* status), (args, status)) \
  PD_VALUE(PD_List, PD_KernelArgsDefGetOutputArgDefs, (PD_KernelArgsDef* args, PD_Status* status), (args, status)) \
  PD_VOID(void, PD_TensorArgDefSetDataType, (PD_TensorArgDef* arg, PD_DataType dtype, PD_Status* status), (arg, dtype, status)) \
  PD_VOID(void, PD_TensorArgDefSetDataLayout, (PD_TensorArgDef* arg, PD_DataLayout layout, PD_Status* status), (arg, layout, status)) \
  PD_VOID(void, PD_DeletePointerList, (PD_List list), (list)) \
  PD_VOID(void, PD_DeleteUInt8List, (PD_List list), (list)) \
  PD_VOID(void, PD_DeleteInt32List, (PD_List list), (list)) \
  PD_VOID(void, PD_DeleteInt64List, (PD_List list), (list)) \
  PD_VOID(void, PD_DeleteFloat32List, (PD_List list), (list)) \
  PD_VOID(void, PD_DeleteFloat64List, (PD_List list), (list)) \
  PD_VOID(void, PD_PlaceGetMemoryStats, (PD_Place* place, PD_MemoryStats* stats, PD_Status* status), (place, stats, status)) \
  PD_VOID(void, PD_PlaceResetMemoryPeaks, (PD_Place* place, PD_Status* status), (place, status)) \
  PD_VOID(void, PD_PlaceEmptyCache, (PD_Place* place, PD_Status* status), (place, status)) \
  PD_VALUE(PD_MetaTensor*, PD_NewMetaTensor, (void), ()) \
  PD_VOID(void, PD_DeleteMetaTensor, (PD_MetaTensor* tensor), (tensor)) \
  PD_VALUE(PD_DataType, PD_MetaTensorGetPDDataType, (const PD_MetaTensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(PD_DataLayout, PD_MetaTensorGetDataLayout, (const PD_MetaTensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(int64_t, PD_MetaTensorGetNumDims, (const PD_MetaTensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(int64_t, PD_MetaTensorGetDim, (const PD_MetaTensor* tensor, size_t index, PD_Status* status), (tensor, index, status)) \
  PD_VALUE(int64_t, PD_MetaTensorGetNumStrides, (const PD_MetaTensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(bool, PD_MetaTensorIsValid, (const PD_MetaTensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(int64_t, PD_MetaTensorGetElementCount, (const PD_MetaTensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(int64_t, PD_MetaTensorGetStride, (const PD_MetaTensor* tensor, size_t index, PD_Status* status), (tensor, index, status)) \
  PD_VOID(void, PD_MetaTensorSetDims, (PD_MetaTensor* tensor, int64_t rank, const int64_t* dims, PD_Status* status), (tensor, rank, dims, status)) \
  PD_VOID(void, PD_MetaTensorSetStrides, (PD_MetaTensor* tensor, int64_t rank, const int64_t* strides, PD_Status* status), (tensor, rank, strides, status)) \
  PD_VOID(void, PD_MetaTensorSetDataType, (PD_MetaTensor* tensor, PD_DataType dtype, PD_Status* status), (tensor, dtype, status)) \
  PD_VOID(void, PD_MetaTensorSetDataLayout, (PD_MetaTensor* tensor, PD_DataLayout layout, PD_Status* status), (tensor, layout, status)) \
  PD_VALUE(bool, PD_PlaceIsHost, (PD_Place* place), (place)) \
  PD_VALUE(int8_t, PD_PlaceGetDeviceId, (PD_Place* place), (place)) \
  PD_VALUE(PD_Place*, PD_GetPlace, (const char* name, PD_Status* status), (name, status)) \
  PD_VALUE(PD_Place*, PD_GetPlaceAt, (size_t index), (index)) \
  PD_VALUE(const char*, PD_PlaceGetName, (PD_Place* place), (place)) \
  PD_VALUE(const char*, PD_PlaceGetDescription, (PD_Place* place, PD_Status* status), (place, status)) \
  PD_VALUE(PD_Recording*, PD_NewRecording, (PD_Place* place, PD_Status* status), (place, status)) \
  PD_VOID(void, PD_DeleteRecording, (PD_Recording* recording), (recording)) \
  PD_VALUE(bool, PD_PlaceIsRecording, (PD_Place* place, PD_Status* status), (place, status)) \
  PD_VALUE(int32_t, PD_PlaceRecordSeed, (PD_Place* place, int32_t (*draw)(void* user), void (*release)(void* user), void* user, PD_Status* status), (place, draw, release, user, status)) \
  PD_VALUE(PD_Program*, PD_RecordingFinish, (PD_Recording* recording, PD_Tensor* const* inputs, size_t input_count, PD_Tensor* const* outputs, size_t output_count, uint32_t flags, PD_Status* status), (recording, inputs, input_count, outputs, output_count, flags, status)) \
  PD_VOID(void, PD_DeleteProgram, (PD_Program* program), (program)) \
  PD_VALUE(bool, PD_ProgramAccepts, (PD_Program* program, PD_Tensor* const* inputs, size_t input_count, PD_Status* status), (program, inputs, input_count, status)) \
  PD_VOID(void, PD_ProgramReplay, (PD_Program* program, PD_Tensor* const* inputs, size_t input_count, PD_Tensor* const* outputs, size_t output_count, PD_Status* status), (program, inputs, input_count, outputs, output_count, status)) \
  PD_VALUE(const char*, PD_ProgramGetText, (PD_Program* program, PD_ProgramStage stage, PD_Status* status), (program, stage, status)) \
  PD_VOID(void, PD_ProgramGetStats, (PD_Program* program, PD_ProgramStats* stats, PD_Status* status), (program, stats, status)) \
  PD_VOID(void, PD_PlaceGetProperties, (PD_Place* place, PD_DeviceProperties* properties, PD_Status* status), (place, properties, status)) \
  PD_VALUE(bool, PD_PlaceHasDataType, (PD_Place* place, PD_DataType dtype, PD_Status* status), (place, dtype, status)) \
  PD_VALUE(bool, PD_PlaceHasTimers, (PD_Place* place, PD_Status* status), (place, status)) \
  PD_VALUE(bool, PD_PlaceHasCollectives, (PD_Place* place, PD_Status* status), (place, status)) \
  PD_VOID(void, PD_RegisterPhiKernel, (const char* op, const char* backend, PD_DataType dtype, PD_DataLayout layout, size_t input_count, PD_KernelArgumentType* input_kinds, size_t attr_count, PD_KernelArgumentType* attr_kinds, size_t output_count, PD_KernelArgumentType* output_kinds, void (*define_args)(const PD_KernelKey* key, PD_Kernel* kernel), void (*kernel)(PD_KernelContext* context), void* eager_entry), (op, backend, dtype, layout, input_count, input_kinds, attr_count, attr_kinds, output_count, output_kinds, define_args, kernel, eager_entry)) \
  PD_VOID(void, PD_RegisterComposite, (const char* op, const char* backend, PD_DataType dtype, const char* needs, size_t input_count, const PD_KernelArgumentType* input_kinds, size_t attr_count, const PD_KernelArgumentType* attr_kinds, size_t output_count, const PD_KernelArgumentType* output_kinds, void (*define)(PD_KernelContext* context)), (op, backend, dtype, needs, input_count, input_kinds, attr_count, attr_kinds, output_count, output_kinds, define)) \
  PD_VOID(void, PD_RegisterOp, (const char* signature, void (*infer)(PD_InferMetaContext* context), uint32_t flags), (signature, infer, flags)) \
  PD_VOID(void, PD_RegisterOpGradient, (const char* op, const char* gradient), (op, gradient)) \
  PD_VOID(void, PD_RegisterOpServes, (const char* op, const char* framework_op), (op, framework_op)) \
  PD_VOID(void, PD_RegisterPattern, (const char* pattern), (pattern)) \
  PD_VOID(void, PD_RegisterArithmetic, (uint32_t flags), (flags)) \
  PD_VOID(void, PD_RegisterOperator, (const char* op, size_t input_count, PD_KernelArgumentType* input_kinds, size_t attr_count, PD_KernelArgumentType* attr_kinds, size_t output_count, PD_KernelArgumentType* output_kinds, void (*infer)(PD_InferMetaContext* context)), (op, input_count, input_kinds, attr_count, attr_kinds, output_count, output_kinds, infer)) \
  PD_VALUE(PD_DataType, PD_ScalarGetDataType, (PD_Scalar* scalar), (scalar)) \
  PD_VALUE(bool, PD_ScalarGetBoolData, (PD_Scalar* scalar), (scalar)) \
  PD_VALUE(int8_t, PD_ScalarGetInt8Data, (PD_Scalar* scalar), (scalar)) \
  PD_VALUE(int16_t, PD_ScalarGetInt16Data, (PD_Scalar* scalar), (scalar)) \
  PD_VALUE(int32_t, PD_ScalarGetInt32Data, (PD_Scalar* scalar), (scalar)) \
  PD_VALUE(int64_t, PD_ScalarGetInt64Data, (PD_Scalar* scalar), (scalar)) \
  PD_VALUE(uint8_t, PD_ScalarGetUInt8Data, (PD_Scalar* scalar), (scalar)) \
  PD_VALUE(uint16_t, PD_ScalarGetUInt16Data, (PD_Scalar* scalar), (scalar)) \
  PD_VALUE(uint32_t, PD_ScalarGetUInt32Data, (PD_Scalar* scalar), (scalar)) \
  PD_VALUE(uint64_t, PD_ScalarGetUInt64Data, (PD_Scalar* scalar), (scalar)) \
  PD_VALUE(float, PD_ScalarGetFloat32Data, (PD_Scalar* scalar), (scalar)) \
  PD_VALUE(double, PD_ScalarGetFloat64Data, (PD_Scalar* scalar), (scalar)) \
  PD_VALUE(PD_Stream, PD_NewStream, (PD_Place* place, PD_Status* status), (place, status)) \
  PD_VOID(void, PD_DeleteStream, (PD_Place* place, PD_Stream stream, PD_Status* status), (place, stream, status)) \
  PD_VALUE(PD_Stream, PD_PlaceGetCurrentStream, (PD_Place* place, PD_Status* status), (place, status)) \
  PD_VOID(void, PD_PlaceSetCurrentStream, (PD_Place* place, PD_Stream stream, PD_Status* status), (place, stream, status)) \
  PD_VOID(void, PD_PlaceSynchronize, (PD_Place* place, PD_Status* status), (place, status)) \
  PD_VOID(void, PD_StreamSynchronize, (PD_Place* place, PD_Stream stream, PD_Status* status), (place, stream, status)) \
  PD_VALUE(bool, PD_StreamIsDone, (PD_Place* place, PD_Stream stream, PD_Status* status), (place, stream, status)) \
  PD_VALUE(bool, PD_StreamIsCapturing, (PD_Place* place, PD_Stream stream, PD_Status* status), (place, stream, status)) \
  PD_VOID(void, PD_SetInterruptCheck, (bool (*check)(void)), (check)) \
  PD_VALUE(PD_Event, PD_NewEvent, (PD_Place* place, PD_Status* status), (place, status)) \
  PD_VOID(void, PD_DeleteEvent, (PD_Place* place, PD_Event event, PD_Status* status), (place, event, status)) \
  PD_VOID(void, PD_EventRecord, (PD_Place* place, PD_Event event, PD_Stream stream, PD_Status* status), (place, event, stream, status)) \
  PD_VALUE(bool, PD_EventIsDone, (PD_Place* place, PD_Event event, PD_Status* status), (place, event, status)) \
  PD_VOID(void, PD_EventSynchronize, (PD_Place* place, PD_Event event, PD_Status* status), (place, event, status)) \
  PD_VOID(void, PD_StreamWaitEvent, (PD_Place* place, PD_Stream stream, PD_Event event, PD_Status* status), (place, stream, event, status)) \
  PD_VOID(void, PD_TensorUseOnStream, (const PD_Tensor* tensor, PD_Stream stream, PD_Status* status), (tensor, stream, status)) \
  PD_VALUE(PD_Tensor*, PD_NewTensor, (void), ()) \
  PD_VOID(void, PD_DeleteTensor, (PD_Tensor* tensor), (tensor)) \
  PD_VALUE(PD_DataType, PD_TensorGetPDDataType, (const PD_Tensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(PD_DataLayout, PD_TensorGetDataLayout, (const PD_Tensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(int64_t, PD_TensorGetElementCount, (const PD_Tensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(int64_t, PD_TensorGetNumDims, (const PD_Tensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(int64_t, PD_TensorGetDim, (const PD_Tensor* tensor, size_t index, PD_Status* status), (tensor, index, status)) \
  PD_VALUE(int64_t, PD_TensorGetNumStrides, (const PD_Tensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(int64_t, PD_TensorGetStride, (const PD_Tensor* tensor, size_t index, PD_Status* status), (tensor, index, status)) \
  PD_VALUE(size_t, PD_TensorGetOffset, (const PD_Tensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(int64_t, PD_TensorGetByteSize, (const PD_Tensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(void*, PD_TensorGetDataPointer, (const PD_Tensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(void*, PD_TensorGetHolder, (const PD_Tensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(bool, PD_TensorIsInitialized, (const PD_Tensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(bool, PD_TensorIsValid, (const PD_Tensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VOID(void, PD_TensorSetDims, (PD_Tensor* tensor, int64_t rank, const int64_t* dims, PD_Status* status), (tensor, rank, dims, status)) \
  PD_VOID(void, PD_TensorSetStrides, (PD_Tensor* tensor, int64_t rank, const int64_t* strides, PD_Status* status), (tensor, rank, strides, status)) \
  PD_VOID(void, PD_TensorSetOffset, (PD_Tensor* tensor, int64_t offset, PD_Status* status), (tensor, offset, status)) \
  PD_VOID(void, PD_TensorSetDataType, (PD_Tensor* tensor, PD_DataType dtype, PD_Status* status), (tensor, dtype, status)) \
  PD_VOID(void, PD_TensorSetDataLayout, (PD_Tensor* tensor, PD_DataLayout layout, PD_Status* status), (tensor, layout, status)) \
  PD_VOID(void, PD_TensorShareDataWith, (PD_Tensor* dst, const PD_Tensor* src, PD_Status* status), (dst, src, status)) \
  PD_VOID(void, PD_TensorGetLoD, (const PD_Tensor* tensor, PD_List* data, PD_List* offset, PD_Status* status), (tensor, data, offset, status)) \
  PD_VOID(void, PD_TensorResetLoD, (PD_Tensor* tensor, PD_List data, PD_List offset, PD_Status* status), (tensor, data, offset, status)) \
  PD_VOID(void, PD_TensorShareLoDWith, (PD_Tensor* dst, const PD_Tensor* src, PD_Status* status), (dst, src, status)) \
  PD_VALUE(PD_Place*, PD_TensorGetPlace, (const PD_Tensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(const PD_TensorView*, PD_TensorGetView, (const PD_Tensor* tensor, PD_Status* status), (tensor, status)) \
  PD_VALUE(PD_Tensor*, PD_NewTensorTo, (const PD_Tensor* tensor, PD_Place* place, PD_DataType dtype, PD_MemoryFormat format, uint32_t flags, PD_Status* status), (tensor, place, dtype, format, flags, status)) \
  PD_VOID(void, PD_TensorCopy, (PD_Tensor* dst, const PD_Tensor* src, uint32_t flags, PD_Status* status), (dst, src, flags, status)) \
  PD_VALUE(PD_Tensor*, PD_NewTensorOn, (PD_Place* place, PD_DataType dtype, int64_t rank, const int64_t* dims, const int64_t* strides, PD_Status* status), (place, dtype, rank, dims, strides, status)) \
  PD_VALUE(PD_Tensor*, PD_NewTensorPinned, (PD_Place* place, PD_DataType dtype, int64_t rank, const int64_t* dims, const int64_t* strides, PD_Status* status), (place, dtype, rank, dims, strides, status)) \
  PD_VALUE(PD_Tensor*, PD_NewTensorFromMemory, (PD_Place* place, PD_DataType dtype, int64_t rank, const int64_t* dims, const int64_t* strides, void* data, uint32_t flags, void (*release)(void* owner), void* owner, PD_Status* status), (place, dtype, rank, dims, strides, data, flags, release, owner, status)) \
  PD_VOID(void, PD_TensorSetMemory, (PD_Tensor* tensor, PD_Place* place, PD_DataType dtype, int64_t rank, const int64_t* dims, const int64_t* strides, void* data, uint32_t flags, PD_Status* status), (tensor, place, dtype, rank, dims, strides, data, flags, status)) \
  PD_VALUE(PD_Tensor*, PD_NewTensorOnStorageAt, (PD_Place* place, const void* address, PD_Status* status), (place, address, status)) \
  PD_VALUE(PD_Tensor*, PD_NewTensorAsStrided, (const PD_Tensor* base, int64_t rank, const int64_t* dims, const int64_t* strides, int64_t offset, PD_Status* status), (base, rank, dims, strides, offset, status)) \
  PD_VALUE(PD_Tensor*, PD_NewTensorList, (PD_Tensor* const* tensors, size_t count, PD_Status* status), (tensors, count, status)) \
  PD_VALUE(PD_Timestamp*, PD_NewTimestamp, (PD_Place* place, PD_Stream stream, PD_Status* status), (place, stream, status)) \
  PD_VOID(void, PD_DeleteTimestamp, (PD_Timestamp* timestamp), (timestamp)) \
  PD_VALUE(double, PD_TimestampGetSecondsSince, (const PD_Timestamp* end, const PD_Timestamp* start, PD_Status* status), (end, start, status))
/* clang-format on */

#endif
