// Building a Loop from a kernel's tensors.
#ifndef PDPLUG_PLUGINS_COMMON_TENSOR_LOOP_HPP
#define PDPLUG_PLUGINS_COMMON_TENSOR_LOOP_HPP

#include <pdplug/kernel_args.hpp>

#include "common/loop.hpp"

namespace pd::plugins {

inline Operand operand_of(TensorRef tensor) {
  return {const_cast<void*>(tensor.raw_data()), tensor.dtype()};
}

// pdplug's inference has checked this, but Paddle's may not have.
inline void require_same_dtype(TensorRef x, TensorRef y) {
  require(x.dtype() == y.dtype(), "x is ", x.dtype(), ", but y is ", y.dtype());
}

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

// Makes `input` operand `k`, broadcast against the loop's dims from the right.
template <int N>
[[gnu::always_inline]] inline void add_input(Loop<N>& loop, int k, TensorRef input) {
  loop.operands[k] = operand_of(input);
  const int missing = loop.rank - static_cast<int>(input.rank());
  for (int d = 0; d < loop.rank; ++d) {
    const bool repeats = d < missing || input.shape()[d - missing] == 1;
    loop.strides[k][d] = repeats ? 0 : input.strides()[d - missing];
  }
}

// Allocates `out` as `dtype`, and makes the simplified loop that broadcasts the N - 1 inputs to it.
// False if `out` is empty, and there is nothing to run. A call would add a tenth to a tiny add.
template <int N>
[[nodiscard, gnu::always_inline]] inline bool prepare_elementwise(Loop<N>& loop, Context context,
                                                                  TensorMut out, DataType dtype,
                                                                  Span<TensorRef> inputs) {
  start_loop(loop, context, out, dtype);
  if (out.size() == 0) return false;
#pragma GCC unroll 3
  for (int k = 1; k < N; ++k) add_input(loop, k, inputs[k - 1]);
  simplify(loop);
  return true;
}

}  // namespace pd::plugins

#endif
