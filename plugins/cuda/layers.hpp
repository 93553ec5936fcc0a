// The ops whose kernels run only on a GPU. Their tensors are dense, and their shapes have been
// checked.
#pragma once

#include <cuda_runtime_api.h>

#include <pdplug/kernel_args.hpp>

#include "cuda/values.hpp"
#include "cuda/visit_among.hpp"

namespace pd::cuda {

using plugins::FloatTypes;

void softmax(Context context, TensorRef x, int32_t axis, TensorMut out);

void layer_norm(Context context, TensorRef x, std::optional<TensorRef> scale,
                std::optional<TensorRef> bias, float epsilon, int32_t begin_norm_axis,
                TensorMut out, std::optional<TensorMut> mean, std::optional<TensorMut> variance);

void matmul(Context context, TensorRef x, TensorRef y, bool transpose_x, bool transpose_y,
            TensorMut out);

void embedding(Context context, TensorRef x, TensorRef weight, int64_t padding_idx, TensorMut out);

}  // namespace pd::cuda
