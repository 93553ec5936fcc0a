// Versions, errors, dtypes, lists, scalars and int arrays.
#include "guard.hpp"

#include <cmath>
#include <limits>

#include "ops/attributes.hpp"

using namespace pdplug;

namespace {

template <class T>
T scalar_as(const PD_Scalar& scalar) {
  if (scalar.dtype == PD_DTYPE_UINT64) return static_cast<T>(scalar.u);
  if (scalar.dtype != PD_DTYPE_FLOAT64) return static_cast<T>(scalar.i);
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(scalar.f)) return 0;
    if (scalar.f <= static_cast<double>(Limits::min())) return Limits::min();
    if (scalar.f >= static_cast<double>(Limits::max())) return Limits::max();
  }
  return static_cast<T>(scalar.f);
}

void report(PD_ErrorCode code, const char* message, PD_ErrorCode default_code) {
  record_failure(code == PD_ERROR_NONE ? default_code : code,
                 message ? message : "no message was given", true);
}

}  // namespace

void PD_GetAbiVersion(uint32_t* major, uint32_t* minor) {
  if (major) *major = PD_ABI_MAJOR;
  if (minor) *minor = PD_ABI_MINOR;
}

PD_ErrorCode PD_GetLastErrorCode() { return last_failure_code(); }
const char* PD_GetLastErrorMessage() { return last_failure_message(); }
void PD_SetError(PD_ErrorCode code, const char* message) { report(code, message, PD_ERROR_DEVICE); }
void PD_FailKernel(PD_ErrorCode code, const char* message) {
  report(code, message, PD_ERROR_KERNEL);
}

const char* PD_DataTypeGetName(PD_DataType dtype) { return dtype_name(dtype); }
size_t PD_DataTypeGetSize(PD_DataType dtype) { return dtype_size(dtype); }
const char* PD_DataLayoutGetName(PD_DataLayout layout) { return layout_name(layout); }

PD_DataType PD_DataTypeFromName(const char* name, PD_Status* status) {
  PD_GUARD(status) { return parse_dtype(PD_TEXT(name)); };
}

void PD_DeletePointerList(PD_List list) { delete[] static_cast<void**>(list.data); }
void PD_DeleteUInt8List(PD_List list) { delete[] static_cast<uint8_t*>(list.data); }
void PD_DeleteInt32List(PD_List list) { delete[] static_cast<int32_t*>(list.data); }
void PD_DeleteInt64List(PD_List list) { delete[] static_cast<int64_t*>(list.data); }
void PD_DeleteFloat32List(PD_List list) { delete[] static_cast<float*>(list.data); }
void PD_DeleteFloat64List(PD_List list) { delete[] static_cast<double*>(list.data); }

PD_DataType PD_ScalarGetDataType(PD_Scalar* scalar) {
  PD_GUARD(nullptr) { return PD_NEED(scalar).dtype; };
}

#define PD_SCALAR_GETTER(Name, type)                                \
  type PD_ScalarGet##Name##Data(PD_Scalar* scalar) {                \
    PD_GUARD(nullptr) { return scalar_as<type>(PD_NEED(scalar)); }; \
  }
PD_SCALAR_GETTER(Bool, bool)
PD_SCALAR_GETTER(Int8, int8_t)
PD_SCALAR_GETTER(Int16, int16_t)
PD_SCALAR_GETTER(Int32, int32_t)
PD_SCALAR_GETTER(Int64, int64_t)
PD_SCALAR_GETTER(UInt8, uint8_t)
PD_SCALAR_GETTER(UInt16, uint16_t)
PD_SCALAR_GETTER(UInt32, uint32_t)
PD_SCALAR_GETTER(UInt64, uint64_t)
PD_SCALAR_GETTER(Float32, float)
PD_SCALAR_GETTER(Float64, double)

PD_List PD_IntArrayGetDataPointer(PD_IntArray* array) {
  PD_GUARD(nullptr) { return PD_NEED(array).list; };
}

size_t PD_IntArrayGetElementCount(PD_IntArray* array) {
  PD_GUARD(nullptr) { return PD_NEED(array).list.size; };
}
