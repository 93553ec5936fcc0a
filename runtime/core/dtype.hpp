// Facts about element types and layouts.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include <pdplug/data_type.h>

#include "core/likely.hpp"

namespace pdplug {

// Indexed by dtype. Compilers make a switch over the dtypes an indirect jump, which is much slower.
inline constexpr auto kDtypeSizes = [] {
#define PD_VALUE(value, name, size) size_t{value},
  std::array<uint8_t, std::max({PD_FOR_EACH_DTYPE(PD_VALUE)}) + 1> sizes{};
#undef PD_VALUE
#define PD_ROW(value, name, size) sizes[value] = size;
  PD_FOR_EACH_DTYPE(PD_ROW)
#undef PD_ROW
  return sizes;
}();

// 0 if `dtype` names no element type.
constexpr int64_t dtype_size(PD_DataType dtype) {
  return PD_LIKELY(static_cast<size_t>(dtype) < kDtypeSizes.size()) ? kDtypeSizes[dtype] : 0;
}

// A valid dtype's place in a small table. Paddle's dtypes are below 16, and ours start at 0x1000.
inline constexpr size_t kDtypeIndexCount = 18;
constexpr size_t dtype_index(PD_DataType dtype) {
  const auto value = static_cast<size_t>(static_cast<uint32_t>(dtype));
  return value % 16 + value / 0x1000 * 16;
}
#define PD_CHECK(value, name, size) \
  static_assert((value) % 0x1000 < 16 && dtype_index(value) < kDtypeIndexCount);
PD_FOR_EACH_DTYPE(PD_CHECK)
#undef PD_CHECK

constexpr int64_t dtype_alignment(PD_DataType dtype) {
  const bool is_complex = dtype == PD_DTYPE_COMPLEX64 || dtype == PD_DTYPE_COMPLEX128;
  return is_complex ? dtype_size(dtype) / 2 : dtype_size(dtype);
}

const char* dtype_name(PD_DataType dtype);
const char* layout_name(PD_DataLayout layout);

// Each fails, naming the alternatives, if there is no such value.
PD_DataType parse_dtype(std::string_view name);
PD_DataLayout parse_layout(std::string_view name);
void check_layout(PD_DataLayout layout);

[[noreturn, gnu::cold, gnu::noinline]] void refuse_dtype(PD_DataType dtype);
inline void check_dtype(PD_DataType dtype) {
  if (dtype_size(dtype) == 0) refuse_dtype(dtype);
}
inline void check_dtype_or_undefined(PD_DataType dtype) {
  if (dtype != PD_DTYPE_UNDEFINED) check_dtype(dtype);
}

}  // namespace pdplug
