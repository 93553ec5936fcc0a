// The ops whose kernels run only on a GPU. Their tensors are dense, and their shapes have been
// checked.
#pragma once

#include <cuda_runtime_api.h>

#include <pdplug/kernel_args.hpp>

#include "cuda/values.hpp"

namespace pd::cuda {

using plugins::FloatTypes;

void softmax(Context context, TensorRef x, int32_t axis, TensorMut out);

void layer_norm(Context context, TensorRef x, std::optional<TensorRef> scale,
                std::optional<TensorRef> bias, float epsilon, int32_t begin_norm_axis,
                TensorMut out, std::optional<TensorMut> mean, std::optional<TensorMut> variance);

void matmul(Context context, TensorRef x, TensorRef y, bool transpose_x, bool transpose_y,
            TensorMut out);

void embedding(Context context, TensorRef x, TensorRef weight, int64_t padding_idx, TensorMut out);

void sum(Context context, TensorRef x, IntArray axes, DataType dtype, bool keepdim, TensorMut out);
void mean(Context context, TensorRef x, IntArray axes, bool keepdim, TensorMut out);
void max(Context context, TensorRef x, IntArray axes, bool keepdim, TensorMut out);
void min(Context context, TensorRef x, IntArray axes, bool keepdim, TensorMut out);

// Calls `visit(Type<T>{})` for the T among `Types` that `dtype` names.
template <class... Types, class Visit>
void visit_among(TypeList<Types...>, DataType dtype, const Visit& visit) {
  const bool found = ((dtype == dtype_of<Types> && (visit(Type<Types>{}), true)) || ...);
  if (!found) fail(PD_ERROR_UNSUPPORTED, "the CUDA kernel does not compute in ", dtype);
}

}  // namespace pd::cuda
