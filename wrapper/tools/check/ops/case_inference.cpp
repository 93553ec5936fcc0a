#include "case_inference.hpp"

#include <algorithm>

#include "ops/catalog.hpp"

namespace check {

op_info::Inferred inferred_for(const PD_OpInfo& op, const Case& c) {
  std::vector<op_info::TensorType> inputs(op.input_count);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!c.inputs[i].empty()) inputs[i] = {c.inputs[i][0].dtype, c.inputs[i][0].shape};
  }
  return op_info::infer(op, inputs, ops::text_attrs(c.attrs));
}

int64_t output_size(const PD_OpInfo& op, const Case& c) {
  int64_t size = 0;
  for (const op_info::TensorType& output : inferred_for(op, c).outputs)
    size += std::max<int64_t>(ops::count(output.shape), 0);
  return size;
}

bool ops::is_accepted(const PD_OpInfo& op, const Case& c) { return inferred_for(op, c).accepted; }

}  // namespace check
