// The data-movement and elementwise kernels, for any device that can run a Loop.
//
// A device supplies a Backend, whose functions get loops that are simplified and not empty, and
// that they must copy if they run them later:
//   static void copy(pd::Context, const Loop<2>&);                 out = convert(in)
//   static void fill(pd::Context, const Loop<1>&, const Element&);
//   static void binary(pd::Context, BinaryOp, const Loop<3>&);
#ifndef PDPLUG_PLUGINS_COMMON_KERNELS_HPP
#define PDPLUG_PLUGINS_COMMON_KERNELS_HPP

#include <pdplug/plugin.hpp>

#include <cstring>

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

template <class Backend>
struct Kernels {
  static void cast(Context context, TensorRef x, DataType dtype, TensorMut out) {
    // Paddle's in-place cast gives the output the input's memory, whatever the element sizes.
    if (x.size() > 0 && out.view().data == x.view().data && dtype != x.dtype()) {
      Tensor result = context.empty(dtype, x.shape());
      cast(context, x, dtype, result);
      return cast(context, result, dtype, out);
    }
    Loop<2> loop;
    start_loop(loop, context, out, dtype);
    add_input(loop, 1, x);
    copy(context, loop);
  }

  static void contiguous(Context context, TensorRef x, TensorMut out) {
    cast(context, x, x.dtype(), out);
  }

  static void strided_copy(Context context, TensorRef input, Span<int64_t> dims,
                           Span<int64_t> strides, int64_t offset, TensorMut out) {
    if (out.shape() != dims) out.set_shape(dims);
    out.set_strides(strides);
    out.set_offset(offset);
    if (out.size() == 0) return;
    Loop<2> loop;
    describe_output(loop, out, const_cast<void*>(out.raw_data()));
    add_input(loop, 1, input);
    copy(context, loop);
  }

  static void transpose(Context context, TensorRef x, Span<int32_t> perm, TensorMut out) {
    Loop<2> loop;
    start_loop(loop, context, out, x.dtype());
    loop.operands[1] = {const_cast<void*>(x.raw_data()), x.dtype()};
    for (int d = 0; d < loop.rank; ++d)
      loop.strides[1][d] = x.strides()[perm[d] < 0 ? perm[d] + loop.rank : perm[d]];
    copy(context, loop);
  }

  static void fill(Context context, TensorRef x, Scalar value, TensorMut out) {
    fill_with(context, value, x.dtype(), out);
  }

  static void full(Context context, IntArray shape, Scalar value, DataType dtype, TensorMut out) {
    if (out.shape() != shape) out.set_shape(shape);
    fill_with(context, value, dtype, out);
  }

  template <BinaryOp Op>
  static void binary(Context context, TensorRef x, TensorRef y, TensorMut out) {
    require(x.dtype() == y.dtype(), "x is ", x.dtype(), ", but y is ", y.dtype());
    Loop<3> loop;
    start_loop(loop, context, out, x.dtype());
    if (out.size() == 0) return;
    add_input(loop, 1, x);
    add_input(loop, 2, y);
    simplify(loop);
    Backend::binary(context, Op, loop);
  }

  static void register_all(Plugin& plugin) {
    const KernelOptions strided = KernelOptions().strided();
    plugin.kernel<cast, AllTypes>("cast", KernelOptions(strided).output(0, PD_DTYPE_UNDEFINED));
    plugin.kernel<contiguous, AllTypes>("contiguous", strided);
    plugin.kernel<strided_copy, AllTypes>("strided_copy", strided);
    plugin.kernel<transpose, AllTypes>("transpose", strided);
    plugin.kernel<fill, AllTypes>("fill", strided);
    plugin.kernel<full, AllTypes>("full", strided);
    plugin.kernel<binary<BinaryOp::add>, AllTypes>("add", strided);
    plugin.kernel<binary<BinaryOp::multiply>, AllTypes>("multiply", strided);
  }

 private:
  static void copy(Context context, Loop<2>& loop) {
    if (loop.numel() == 0) return;
    simplify(loop);
    Backend::copy(context, loop);
  }

  static void fill_with(Context context, Scalar value, DataType dtype, TensorMut out) {
    Loop<1> loop;
    start_loop(loop, context, out, dtype);
    if (out.size() == 0) return;
    Element element{};
    visit_dtype(dtype, [&](auto type) {
      const auto converted = value.to<typename decltype(type)::type>();
      std::memcpy(element.bytes, &converted, sizeof converted);
    });
    simplify(loop);
    Backend::fill(context, loop, element);
  }
};

}  // namespace pd::plugins

#endif
