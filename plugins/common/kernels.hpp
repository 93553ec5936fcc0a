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

#include <algorithm>
#include <cstring>

#include "common/axes.hpp"
#include "common/tensor_loop.hpp"

namespace pd::plugins {

template <class Backend>
struct Kernels {
  static void cast(Context context, TensorRef x, DataType dtype, TensorMut out) {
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
    loop.operands[1] = operand_of(x);
    for (int d = 0; d < loop.rank; ++d)
      loop.strides[1][d] = x.strides()[axis_index(perm[d], x.rank())];
    copy(context, loop);
  }

  static void reshape(Context context, TensorRef x, IntArray, TensorMut out) {
    void* data = context.allocate(out, x.dtype());
    if (out.size() == 0) return;
    // The output is dense, so it can be written in the input's shape.
    Loop<2> loop;
    loop.operands[0] = {data, x.dtype()};
    set_dense_dims(loop, x.shape());
    add_input(loop, 1, x);
    copy(context, loop);
  }

  static void slice(Context context, TensorRef input, Span<int64_t> axes, IntArray starts,
                    IntArray ends, Span<int64_t>, Span<int64_t> decrease_axis, TensorMut out) {
    void* data = context.allocate(out, input.dtype());
    if (out.size() == 0) return;
    Loop<2> loop;
    set_dense_dims(loop, input.shape());
    add_input(loop, 1, input);
    int64_t dims[PD_MAX_RANK];
    std::copy_n(loop.dims, loop.rank, dims);
    for (size_t i = 0; i < axes.size(); ++i) {
      const size_t d = axis_index(axes[i], input.rank());
      const auto clamped = [size = input.shape()[d]](int64_t index) {
        return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
      };
      const bool dropped = std::any_of(decrease_axis.begin(), decrease_axis.end(), [&](auto axis) {
        return axis_index(axis, input.rank()) == d;
      });
      const int64_t start = clamped(starts[i]);
      // Paddle writes x[-1] as the range from -1 to 0.
      dims[d] = dropped && starts[i] == -1 && ends[i] == 0 ? 1 : clamped(ends[i]) - start;
      advance(loop, 1, d, start);
    }
    loop.operands[0] = {data, input.dtype()};
    set_dense_dims(loop, {dims, input.rank()});
    require(loop.numel() == out.size(), "the slice does not have the output's shape, ",
            out.shape());
    copy(context, loop);
  }

  static void concat(Context context, Span<TensorRef> x, Scalar axis, TensorMut out) {
    Loop<2> rest;
    start_loop(rest, context, out, x[0].dtype());
    const size_t d = axis_index(axis.to<int64_t>(), out.rank());
    for (const TensorRef& part : x) {
      if (part.size() == 0) continue;
      rest.dims[d] = part.shape()[d];
      add_input(rest, 1, part);
      Loop<2> loop = rest;
      copy(context, loop);
      advance(rest, 0, d, part.shape()[d]);
    }
  }

  static void fill(Context context, TensorRef x, Scalar value, TensorMut out) {
    fill_with(context, value, x.dtype(), out);
  }

  static void full(Context context, IntArray shape, Scalar value, DataType dtype, TensorMut out) {
    if (out.shape() != shape) out.set_shape(shape);
    fill_with(context, value, dtype, out);
  }

  static void full_like(Context context, TensorRef x, Scalar value, DataType dtype, TensorMut out) {
    fill_with(context, value, dtype == PD_DTYPE_UNDEFINED ? x.dtype() : dtype, out);
  }

  template <BinaryOp Op>
  static void binary(Context context, TensorRef x, TensorRef y, TensorMut out) {
    require_same_dtype(x, y);
    Loop<3> loop;
    if (!prepare_elementwise(loop, context, out, x.dtype(), {x, y})) return;
    Backend::binary(context, Op, loop);
  }

  // The `concat` above launches a copy for each part, so a device may have a better one.
  template <auto Concat = concat>
  static void register_all(Plugin& plugin) {
    const KernelOptions strided = KernelOptions().strided();
    const KernelOptions retyping = KernelOptions(strided).output(0, PD_DTYPE_UNDEFINED);
    const KernelOptions into_dense = KernelOptions().input(0, PD_LAYOUT_STRIDED);
    plugin.kernel<cast, AllTypes>("cast", retyping);
    plugin.kernel<contiguous, AllTypes>("assign", strided);
    plugin.kernel<contiguous, AllTypes>("contiguous", strided);
    plugin.kernel<strided_copy, AllTypes>("strided_copy", strided);
    plugin.kernel<transpose, AllTypes>("transpose", strided);
    plugin.kernel<reshape, AllTypes>("reshape", into_dense);
    plugin.kernel<slice, AllTypes>("slice", into_dense);
    plugin.kernel<Concat, AllTypes>("concat", strided);
    plugin.kernel<fill, AllTypes>("fill", strided);
    plugin.kernel<full, AllTypes>("full", strided);
    plugin.kernel<full_like, AllTypes>("full_like", retyping);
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
    if (!prepare_elementwise(loop, context, out, dtype, {})) return;
    Element element{};
    visit_dtype(dtype, [&](auto type) {
      const auto converted = value.to<typename decltype(type)::type>();
      std::memcpy(element.bytes, &converted, sizeof converted);
    });
    Backend::fill(context, loop, element);
  }
};

}  // namespace pd::plugins

#endif
