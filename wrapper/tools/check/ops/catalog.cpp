#include "ops/catalog.hpp"

#include <algorithm>

#include "ops/arithmetic.hpp"

namespace check {
namespace ops {

const Reference* find_reference(const PD_OpInfo& op) {
  static const Family families[] = {
      activation_ops(),       math_ops(),          binary_ops(),    convolution_ops(),
      indexing_ops(),         embedding_bag_ops(), padding_ops(),   scatter_ops(),
      selection_ops(),        sorting_ops(),       loss_ops(),      matmul_ops(),
      attention_ops(),        transformer_ops(),   movement_ops(),  normalization_ops(),
      optimizer_ops(),        pooling_ops(),       resize_ops(),    spatial_convolution_ops(),
      spatial_pooling_ops(),  random_ops(),        reduction_ops(), statistics_ops(),
      elementwise_loss_ops(), loss_scaling_ops(),  unary_ops(),     weight_norm_ops(),
      quantization_ops()};
  if (op.tier == 0) return nullptr;
  for (const Family& family : families) {
    for (const Reference& entry : family) {
      if (std::string_view(entry.op) == op.name) return &entry;
    }
  }
  return nullptr;
}

bool is_defined_for(const PD_OpInfo& op, PD_DataType dtype) {
  return std::count(op.dtypes, op.dtypes + op.dtype_count, dtype) != 0;
}

}  // namespace ops

std::vector<Case> cases_for(const PD_OpInfo& op, PD_DataType dtype, uint64_t seed) {
  ops::CaseList list(op, dtype, seed);
  if (const ops::Reference* known = ops::find_reference(op)) {
    if (ops::is_defined_for(op, dtype)) known->add_cases(list);
  } else if (PD_DataTypeGetSize(dtype) > 0) {
    add_own_op_cases(op, list);
  }
  return list.take();
}

std::vector<Case> value_faults_for(const PD_OpInfo& op, PD_DataType dtype) {
  ops::CaseList list(op, dtype, 0);
  const ops::Reference* known = ops::find_reference(op);
  if (known && known->add_value_faults && ops::is_defined_for(op, dtype))
    known->add_value_faults(list);
  return list.take();
}

std::optional<std::vector<Expected>> reference(const PD_OpInfo& op, PD_DataType dtype,
                                               const Case& c, uint32_t arithmetic) {
  const ops::Reference* known = ops::find_reference(op);
  if (!known) return std::nullopt;
  return ops::compute_with(arithmetic, *known, op, dtype, c);
}

}  // namespace check
