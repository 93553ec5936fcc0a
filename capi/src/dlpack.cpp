// DLPack.
#include "guard.hpp"

#include "device/dlpack.hpp"
#include "loader/loader.hpp"

using namespace pdplug;

[[gnu::flatten]] DLManagedTensorVersioned* PD_TensorToDLPack(const PD_Tensor* tensor,
                                                             PD_Status* status) {
  PD_GUARD(status) { return export_dlpack<DLManagedTensorVersioned>(PD_NEED(tensor)); };
}

DLManagedTensor* PD_TensorToDLPackLegacy(const PD_Tensor* tensor, PD_Status* status) {
  PD_GUARD(status) { return export_dlpack<DLManagedTensor>(PD_NEED(tensor)); };
}

[[gnu::flatten]] PD_Tensor* PD_NewTensorFromDLPack(DLManagedTensorVersioned* source,
                                                   PD_Status* status) {
  PD_GUARD(status) { return import_dlpack(PD_NEED(source), find_or_load_dlpack_device).release(); };
}

PD_Tensor* PD_NewTensorFromDLPackLegacy(DLManagedTensor* source, PD_Status* status) {
  PD_GUARD(status) { return import_dlpack(PD_NEED(source), find_or_load_dlpack_device).release(); };
}

void PD_TensorFillDLTensor(const PD_Tensor* tensor, void* dl_tensor, PD_Status* status) {
  PD_GUARD(status) {
    fill_dltensor(PD_NEED(tensor), entry.need(static_cast<DLTensor*>(dl_tensor), "dl_tensor"));
  };
}

PD_DataType PD_DataTypeFromDLPack(uint8_t code, uint8_t bits, uint16_t lanes, PD_Status* status) {
  PD_GUARD(status) { return from_dlpack({code, bits, lanes}); };
}

void PD_PlaceToDLPack(PD_Place* place, int32_t* device_type, int32_t* device_id,
                      PD_Status* status) {
  PD_GUARD(status) {
    const DLDevice converted = to_dlpack(device_of(PD_NEED(place)));
    std::tie(PD_NEED(device_type), PD_NEED(device_id)) =
        std::pair(converted.device_type, converted.device_id);
  };
}

PD_Place* PD_PlaceFromDLPack(int32_t device_type, int32_t device_id, PD_Status* status) {
  PD_GUARD(status) { return &find_or_load_dlpack_device(device_type, device_id); };
}
