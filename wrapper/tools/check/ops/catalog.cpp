#include "ops/catalog.hpp"

namespace check {
namespace ops {

const Op* find_op(const PD_OpInfo& info) {
  static const Family families[] = {binary_ops(),        convolution_ops(), indexing_ops(),
                                    loss_ops(),          matmul_ops(),      movement_ops(),
                                    normalization_ops(), optimizer_ops(),   pooling_ops(),
                                    random_ops(),        reduction_ops(),   unary_ops()};
  if (info.tier == 0) return nullptr;
  for (const Family& family : families) {
    for (const Op& op : family) {
      if (std::string_view(op.name) == info.name) return &op;
    }
  }
  return nullptr;
}

bool has_key(const Op& op, PD_DataType dtype) {
  const auto has = [&](Keys keys) { return (op.keys & keys) == keys; };
  if (PD_DataTypeGetSize(dtype) == 0) return false;
  if (dtype == PD_DTYPE_BOOL) return has(kBool);
  if (dtype == PD_DTYPE_INT32 || dtype == PD_DTYPE_INT64) return has(kIndices);
  if (is_integer(dtype)) return has(kIntegers);
  return has(is_complex(dtype) || PD_DataTypeGetSize(dtype) == 1 ? kAll : kFloats);
}

}  // namespace ops

std::vector<Case> cases_for(const PD_OpInfo& op, PD_DataType dtype, uint64_t seed) {
  ops::CaseList list(op, dtype, seed);
  if (const ops::Op* known = ops::find_op(op)) {
    if (has_key(*known, dtype)) known->cases(list);
  } else if (PD_DataTypeGetSize(dtype) > 0) {
    own_op_cases(op, list);
  }
  return list.take();
}

std::vector<Case> value_faults_for(const PD_OpInfo& op, PD_DataType dtype) {
  ops::CaseList list(op, dtype, 0);
  const ops::Op* known = ops::find_op(op);
  if (known && known->value_faults && has_key(*known, dtype)) known->value_faults(list);
  return list.take();
}

std::optional<std::vector<Expected>> reference(const PD_OpInfo& op, PD_DataType dtype,
                                               const Case& c) {
  const ops::Op* known = ops::find_op(op);
  if (!known) return std::nullopt;
  return known->reference({op, dtype, c});
}

}  // namespace check
