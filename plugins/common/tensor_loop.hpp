// Building a Loop from a kernel's tensors.
#ifndef PDPLUG_PLUGINS_COMMON_TENSOR_LOOP_HPP
#define PDPLUG_PLUGINS_COMMON_TENSOR_LOOP_HPP

#include <pdplug/kernel_args.hpp>

#include "common/loop.hpp"

namespace pd::plugins {

// Makes `loop` run over the shape of `out`, which is operand 0.
template <int N>
void describe_output(Loop<N>& loop, TensorMut out, void* data) {
  loop.operands[0] = {data, out.dtype()};
  loop.rank = static_cast<int>(out.rank());
  for (int d = 0; d < loop.rank; ++d) {
    loop.dims[d] = out.shape()[d];
    loop.strides[0][d] = out.strides()[d];
  }
}

template <int N>
void start_loop(Loop<N>& loop, Context context, TensorMut out, DataType dtype) {
  describe_output(loop, out, context.allocate(out, dtype));
}

// Makes `loop` run over `shape`, which is not empty, with operand 0 dense.
template <int N>
void set_dense_dims(Loop<N>& loop, Shape shape) {
  loop.rank = static_cast<int>(shape.size());
  int64_t stride = 1;
  for (int d = loop.rank - 1; d >= 0; stride *= shape[d--]) {
    loop.dims[d] = shape[d];
    loop.strides[0][d] = stride;
  }
}

// Moves operand `k` on by `steps` along `dim`.
template <int N>
void advance(Loop<N>& loop, int k, size_t dim, int64_t steps) {
  Operand& operand = loop.operands[k];
  const auto size = static_cast<int64_t>(size_of(operand.dtype));
  operand.data = static_cast<char*>(operand.data) + steps * loop.strides[k][dim] * size;
}

// Makes `input` operand `k`, broadcast against the loop's dims from the right.
template <int N>
void add_input(Loop<N>& loop, int k, TensorRef input) {
  loop.operands[k] = {const_cast<void*>(input.raw_data()), input.dtype()};
  const int missing = loop.rank - static_cast<int>(input.rank());
  for (int d = 0; d < loop.rank; ++d) {
    const bool repeats = d < missing || input.shape()[d - missing] == 1;
    loop.strides[k][d] = repeats ? 0 : input.strides()[d - missing];
  }
}

}  // namespace pd::plugins

#endif
