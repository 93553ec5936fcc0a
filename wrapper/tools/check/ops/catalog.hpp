// The ops that the kit knows. Each file in reference/ has a family: what its ops compute, and
// then their cases.
#pragma once

#include "ops/call.hpp"
#include "ops/case_list.hpp"

namespace check::ops {

// Sets of kernel keys.
enum Keys : unsigned {
  kBool = 1,
  kIndices = 2,  // int32 and int64
  kIntegers = kIndices | 4U,
  kFloats = 8,  // float16, bfloat16, float32 and float64
  kReals = kFloats | kIntegers,
  kAll = kBool | kReals | 16U,
};

struct Op {
  const char* name;
  unsigned keys;
  Results (*reference)(const Call&);
  void (*cases)(CaseList&);
  void (*value_faults)(CaseList&) = nullptr;
};
using Family = std::vector<Op>;

Family binary_ops();
Family convolution_ops();
Family indexing_ops();
Family loss_ops();
Family matmul_ops();
Family movement_ops();
Family normalization_ops();
Family optimizer_ops();
Family pooling_ops();
Family random_ops();
Family reduction_ops();
Family unary_ops();

// NULL for a plugin's own op.
const Op* find_op(const PD_OpInfo& info);
bool has_key(const Op& op, PD_DataType dtype);

void own_op_cases(const PD_OpInfo& op, CaseList& list);
// Adds a case whose first input has that shape, if the op's inference accepts one.
bool add_own_op_case(const PD_OpInfo& op, CaseList& list, const char* label, const Shape& shape);

}  // namespace check::ops
