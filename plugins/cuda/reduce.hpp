// The reductions. Their tensors are dense, and their shapes have been checked.
#pragma once

#include <pdplug/kernel_args.hpp>

namespace pd::cuda {

void sum(Context context, TensorRef x, IntArray axes, DataType dtype, bool keepdim, TensorMut out);
void mean(Context context, TensorRef x, IntArray axes, bool keepdim, TensorMut out);
void max(Context context, TensorRef x, IntArray axes, bool keepdim, TensorMut out);
void min(Context context, TensorRef x, IntArray axes, bool keepdim, TensorMut out);

}  // namespace pd::cuda
