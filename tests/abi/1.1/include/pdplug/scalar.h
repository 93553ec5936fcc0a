/* A number that a kernel receives without knowing its type beforehand. */
#ifndef PDPLUG_SCALAR_H
#define PDPLUG_SCALAR_H

#include <pdplug/data_type.h>

PD_DETAIL_BEGIN_C

/* Owned by the host, and valid until the kernel or inference function that received it returns. */
typedef struct PD_Scalar PD_Scalar;

/* The type that the caller gave. In pdplug: bool, int64, uint64 or float64. */
PD_DataType PD_ScalarGetDataType(PD_Scalar* scalar);

/* The value, converted as the `cast` op would. */
bool PD_ScalarGetBoolData(PD_Scalar* scalar);
int8_t PD_ScalarGetInt8Data(PD_Scalar* scalar);
int16_t PD_ScalarGetInt16Data(PD_Scalar* scalar);
int32_t PD_ScalarGetInt32Data(PD_Scalar* scalar);
int64_t PD_ScalarGetInt64Data(PD_Scalar* scalar);
uint8_t PD_ScalarGetUInt8Data(PD_Scalar* scalar);
uint16_t PD_ScalarGetUInt16Data(PD_Scalar* scalar);
uint32_t PD_ScalarGetUInt32Data(PD_Scalar* scalar);
uint64_t PD_ScalarGetUInt64Data(PD_Scalar* scalar);
float PD_ScalarGetFloat32Data(PD_Scalar* scalar);
double PD_ScalarGetFloat64Data(PD_Scalar* scalar);

PD_DETAIL_END_C
#endif
