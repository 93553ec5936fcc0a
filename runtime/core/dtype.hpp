// Facts about element types and layouts.
#pragma once

#include <string_view>

#include <pdplug/data_type.h>

namespace pdplug {

// 0 if `dtype` names no element type.
constexpr int64_t dtype_size(PD_DataType dtype) {
  switch (dtype) {
#define PD_CASE(value, name, size) \
  case value:                      \
    return size;
    PD_FOR_EACH_DTYPE(PD_CASE)  // NOLINT(bugprone-branch-clone)
#undef PD_CASE
    default:
      return 0;
  }
}

constexpr int64_t dtype_alignment(PD_DataType dtype) {
  const bool is_complex = dtype == PD_DTYPE_COMPLEX64 || dtype == PD_DTYPE_COMPLEX128;
  return is_complex ? dtype_size(dtype) / 2 : dtype_size(dtype);
}

const char* dtype_name(PD_DataType dtype);
const char* layout_name(PD_DataLayout layout);

// Each fails, naming the alternatives, if there is no such value.
PD_DataType parse_dtype(std::string_view name);
PD_DataLayout parse_layout(std::string_view name);
void check_dtype(PD_DataType dtype);
void check_dtype_or_undefined(PD_DataType dtype);
void check_layout(PD_DataLayout layout);

}  // namespace pdplug
