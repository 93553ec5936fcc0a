// The sets of dtypes that built-in ops are defined for, or that they accept for one argument.
#pragma once

#include <pdplug/data_type.h>

#include <algorithm>
#include <cstdint>

namespace pdplug {

struct DtypeSet {
  // Bit n stands for the dtype whose value is n. The last bit stands for all higher values too.
  uint32_t bits;
  const char* description;  // as an error puts it after "expected"

  constexpr bool has(PD_DataType dtype) const {
    return (bits >> std::min<uint32_t>(dtype, 31) & 1U) != 0;
  }
};

template <PD_DataType... Dtype>
inline constexpr uint32_t kDtypeBits = ((1U << Dtype) | ...);

inline constexpr DtypeSet kBool{kDtypeBits<PD_DTYPE_BOOL>, "bool"};
inline constexpr DtypeSet kIndices{kDtypeBits<PD_DTYPE_INT32, PD_DTYPE_INT64>, "int32 or int64"};
inline constexpr DtypeSet kIntegers{
    kIndices.bits | kDtypeBits<PD_DTYPE_INT8, PD_DTYPE_INT16, PD_DTYPE_UINT8, PD_DTYPE_UINT16,
                               PD_DTYPE_UINT32, PD_DTYPE_UINT64>,
    "an integer"};
inline constexpr DtypeSet kFloats{
    kDtypeBits<PD_DTYPE_FLOAT16, PD_DTYPE_BFLOAT16, PD_DTYPE_FLOAT32, PD_DTYPE_FLOAT64>,
    "float16, bfloat16, float32 or float64"};
inline constexpr DtypeSet kFloatsAndIndices{kFloats.bits | kIndices.bits,
                                            "int32, int64, or a float of 16 bits or more"};
inline constexpr DtypeSet kIntegersAndBool{kIntegers.bits | kBool.bits, "an integer or bool"};
inline constexpr DtypeSet kNumbers{kIntegers.bits | kFloats.bits,
                                   "an integer, or a float of 16 bits or more"};
inline constexpr DtypeSet kNumbersAndBool{kNumbers.bits | kBool.bits,
                                          "bool, an integer, or a float of 16 bits or more"};
inline constexpr DtypeSet kAllDtypes{UINT32_MAX, "any dtype"};

}  // namespace pdplug
