// Words as the numbers that ops compute on. For host and device.
#pragma once

#include "common/types.hpp"
#include "cuda/operations.hpp"

namespace pd::cuda {

using OrderedTypes = TypeList<float16, bfloat16, float, double, bool, uint8_t, uint16_t, uint32_t,
                              uint64_t, int8_t, int16_t, int32_t, int64_t>;
using OrderedSizes = std::integer_sequence<int, 1, 2, 4, 8>;
using FloatSizes = std::integer_sequence<int, 2, 4, 8>;

// What the floats of `Size` bytes compute in.
template <int Size>
using RealOfSize = std::conditional_t<Size == 8, double, float>;

// Calls `visit(Type<T>{})` for the T that `dtype`, one of OrderedTypes, computes in. The two 16-bit
// floats share float, so that they share their code too.
template <int Size, class Visit>
PD_HOST_DEVICE inline void visit_computed(PD_DataType dtype, const Visit& visit) {
  if constexpr (Size == 2) {
    if (dtype == PD_DTYPE_FLOAT16 || dtype == PD_DTYPE_BFLOAT16) return visit(Type<float>{});
    visit_sized<Size>(dtype, visit, plugins::IntegerTypes{});
  } else {
    visit_sized<Size>(dtype, visit, OrderedTypes{});
  }
}

// T is what the word's dtype computes in, or a wider unsigned integer.
template <class T, class Bits>
PD_HOST_DEVICE inline T decode(Bits word, [[maybe_unused]] PD_DataType dtype) {
  if constexpr (sizeof(T) == sizeof(Bits)) {
    return from_word<T>(word);
  } else if constexpr (std::is_integral_v<T>) {
    return word;
  } else {
    return dtype == PD_DTYPE_FLOAT16 ? convert<T>(from_word<float16>(word))
                                     : convert<T>(from_word<bfloat16>(word));
  }
}

template <class Bits, class T>
PD_HOST_DEVICE inline Bits encode(T value, [[maybe_unused]] PD_DataType dtype) {
  if constexpr (sizeof(T) == sizeof(Bits)) {
    return to_word(value);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<Bits>(value);
  } else {
    return dtype == PD_DTYPE_FLOAT16 ? to_word(convert<float16>(value))
                                     : to_word(convert<bfloat16>(value));
  }
}

}  // namespace pd::cuda
