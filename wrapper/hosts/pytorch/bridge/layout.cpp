// The order in which a result's dims lie in memory. A later `view` may rely on it.
#include <ATen/TensorIterator.h>

#include "bridge.hpp"

namespace bridge {

at::DimVector elementwise_strides(c10::ArrayRef<Tensor> operands) {
  // PyTorch's own rule decides, by making a result that has no memory.
  const Tensor result;
  at::TensorIteratorConfig config;
  config.check_all_same_dtype(false).check_all_same_device(false).set_check_mem_overlap(false);
  config.declare_static_dtype_and_device(at::kByte, at::kMeta).add_output(result);
  for (const Tensor& operand : operands) config.add_const_input(operand);
  return at::DimVector(config.build().output().strides());
}

Tensor arrange_like(const Tensor& result, c10::ArrayRef<Tensor> operands) {
  const auto is_row_major = [](const Tensor& tensor) { return tensor.is_contiguous(); };
  if (result.dim() == 0 || std::all_of(operands.begin(), operands.end(), is_row_major))
    return result.contiguous();
  const at::DimVector strides = elementwise_strides(operands);
  if (result.strides() == IntArrayRef(strides)) return result;
  Tensor arranged = new_tensor(result.device(), result.scalar_type(), result.sizes(), strides);
  copy_tensor(arranged, result);
  return arranged;
}

}  // namespace bridge
