// How a report is laid out for a person: what its text and its HTML have in common.
#pragma once

#include "check/report.hpp"

namespace check {

struct MatrixColumn {
  PD_DataType dtype;
  std::string_view heading;
};
inline constexpr MatrixColumn kMatrixColumns[] = {
    {PD_DTYPE_BOOL, "b"},           {PD_DTYPE_UINT8, "u8"},      {PD_DTYPE_UINT16, "u16"},
    {PD_DTYPE_UINT32, "u32"},       {PD_DTYPE_UINT64, "u64"},    {PD_DTYPE_INT8, "i8"},
    {PD_DTYPE_INT16, "i16"},        {PD_DTYPE_INT32, "i32"},     {PD_DTYPE_INT64, "i64"},
    {PD_DTYPE_FLOAT16, "f16"},      {PD_DTYPE_BFLOAT16, "bf16"}, {PD_DTYPE_FLOAT32, "f32"},
    {PD_DTYPE_FLOAT64, "f64"},      {PD_DTYPE_COMPLEX64, "c64"}, {PD_DTYPE_COMPLEX128, "c128"},
    {PD_DTYPE_FLOAT8_E4M3FN, "e4"}, {PD_DTYPE_FLOAT8_E5M2, "e5"}};

struct MatrixCell {
  const Result* result = nullptr;  // the worst check of the op in this dtype, if there is any
  bool is_absent = false;          // the CPU plugin has this kernel, and this plugin does not
};

struct MatrixRow {
  std::string op;
  uint32_t tier;
  std::array<MatrixCell, std::size(kMatrixColumns)> cells;
};

// Returns a row for each op that was checked, in the order of the tiers. It borrows from `report`.
std::vector<MatrixRow> matrix_rows(const Report& report);
std::string tier_title(uint32_t tier);

// A fault that a kernel has in several dtypes is shown once. The group borrows from the report.
struct FindingGroup {
  const Result* result;
  const Finding* finding;
  std::vector<const Result*> others;
};
std::vector<FindingGroup> grouped_findings(const Report& report);
std::vector<std::string> dtypes_of(const std::vector<const Result*>& results);
std::string heading_of(const Result& result, const Finding& finding);

// Leaves out kKnown if there is no file of deviations.
std::vector<Status> statuses_shown(const Report& report);

// The report's last line, and its lines on which kernels to write next.
std::string verdict_text(const Report& report);
std::string tiers_text(const Report& report);

}  // namespace check
