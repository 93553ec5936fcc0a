// The families of dtypes that ops are defined for.
#ifndef PDPLUG_PLUGINS_COMMON_TYPES_HPP
#define PDPLUG_PLUGINS_COMMON_TYPES_HPP

#include <pdplug/numeric.hpp>

#include <cstdint>
#include <type_traits>

namespace pd::plugins {

using FloatTypes = TypeList<float16, bfloat16, float, double>;
using IntegerTypes =
    TypeList<uint8_t, uint16_t, uint32_t, uint64_t, int8_t, int16_t, int32_t, int64_t>;
using UnsignedTypes = TypeList<uint8_t, uint16_t, uint32_t, uint64_t>;
// Nested, which registration accepts.
using RealTypes = TypeList<FloatTypes, IntegerTypes>;

// Whether T is in a TypeList, or in a list that is nested in it.
template <class T, class List>
inline constexpr bool is_among = std::is_same_v<T, List>;
template <class T, class... Items>
inline constexpr bool is_among<T, TypeList<Items...>> = (is_among<T, Items> || ...);

// The index of T in a flat TypeList, or the list's length if it is not there.
template <class T, class... Items>
constexpr int index_in(TypeList<Items...>) {
  int index = 0;
  for (const bool same : {std::is_same_v<T, Items>...}) {
    if (same) break;
    ++index;
  }
  return index;
}

// The dtype that `dtype` computes in: float32 for a 16-bit float, and otherwise itself.
constexpr PD_DataType wide(PD_DataType dtype) {
  return dtype == PD_DTYPE_FLOAT16 || dtype == PD_DTYPE_BFLOAT16 ? PD_DTYPE_FLOAT32 : dtype;
}

constexpr bool is_float(PD_DataType dtype) {
  return wide(dtype) == PD_DTYPE_FLOAT32 || dtype == PD_DTYPE_FLOAT64;
}

// The unsigned dtype of the same size for a signed integer, and otherwise `dtype` itself.
constexpr PD_DataType without_sign(PD_DataType dtype) {
  switch (dtype) {
    case PD_DTYPE_INT8:
      return PD_DTYPE_UINT8;
    case PD_DTYPE_INT16:
      return PD_DTYPE_UINT16;
    case PD_DTYPE_INT32:
      return PD_DTYPE_UINT32;
    case PD_DTYPE_INT64:
      return PD_DTYPE_UINT64;
    default:
      return dtype;
  }
}

// Returns f(Type<W>{}), where W is float or double: what one of FloatTypes computes in.
template <class F>
decltype(auto) visit_wide_float(PD_DataType dtype, F&& f) {
  return dtype == PD_DTYPE_FLOAT64 ? f(Type<double>{}) : f(Type<float>{});
}

}  // namespace pd::plugins

#endif
