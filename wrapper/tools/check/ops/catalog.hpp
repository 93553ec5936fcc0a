// The kit's reference for each built-in op. A reference works out the right results of a case, with
// arithmetic that no kernel shares. Each file in reference/ has one family of ops: first their
// references, and then their cases. An op's dtypes and its timed case come from its PD_OpInfo.
#pragma once

#include "ops/call.hpp"
#include "ops/case_list.hpp"

namespace check::ops {

struct Reference {
  const char* op;
  Results (*compute)(const Call&);
  void (*add_cases)(CaseList&);
  // Adds cases with a bad value, such as an index out of range, which a kernel must report.
  void (*add_value_faults)(CaseList&) = nullptr;
};
using Family = std::vector<Reference>;

Family binary_ops();
Family convolution_ops();
Family elementwise_loss_ops();
Family indexing_ops();
Family loss_ops();
Family loss_scaling_ops();
Family matmul_ops();
Family movement_ops();
Family normalization_ops();
Family optimizer_ops();
Family pooling_ops();
Family random_ops();
Family reduction_ops();
Family spatial_convolution_ops();
Family spatial_pooling_ops();
Family statistics_ops();
Family unary_ops();
Family weight_norm_ops();
Family math_ops();
Family activation_ops();
Family embedding_bag_ops();
Family selection_ops();
Family scatter_ops();
Family sorting_ops();
Family padding_ops();
Family attention_ops();
Family transformer_ops();
Family quantization_ops();
Family resize_ops();

// Returns null for a plugin's own op, and for a built-in op that the kit has no reference for.
const Reference* find_reference(const PD_OpInfo& op);
// Whether a built-in op is defined for kernels of `dtype`.
bool is_defined_for(const PD_OpInfo& op, PD_DataType dtype);

// Adds the cases for a plugin's own op, by trying what its inference accepts.
void add_own_op_cases(const PD_OpInfo& op, CaseList& list);
// Adds a case whose first input has that shape, if the op's inference accepts one.
bool add_own_op_case(const PD_OpInfo& op, CaseList& list, const char* label, const Shape& shape);
// Adds copies of the list's last case, each with one attribute at an extreme.
void add_extreme_attributes(const PD_OpInfo& op, CaseList& list);
// Whether the op's inference accepts the case. Of a list it is shown only the first tensor.
bool is_accepted(const PD_OpInfo& op, const Case& c);

}  // namespace check::ops
