// The host's half of each kernel, and the list of what the plugin provides.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "launch.hpp"

namespace opencl {
namespace {

Strided allocated(pd::Context context, pd::TensorMut out, pd::DataType dtype) {
  context.allocate(out, dtype);
  return Strided(out);
}

void cast(pd::Context context, pd::TensorRef x, pd::DataType dtype, pd::TensorMut out) {
  // Paddle's in-place cast gives the output the input's memory, whatever the element sizes.
  if (x.size() > 0 && out.view().data == x.view().data && dtype != x.dtype()) {
    pd::Tensor result = context.empty(dtype, x.shape());
    cast(context, x, dtype, result);
    return cast(context, result, dtype, out);
  }
  const Strided from(x);
  if (dtype == x.dtype()) {
    launch(context, "copy", x.size(), from, allocated(context, out, dtype), pd::size_of(dtype));
  } else {
    launch(context, "cast", x.size(), from, x.dtype(), allocated(context, out, dtype), dtype);
  }
}

void contiguous(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  cast(context, x, x.dtype(), out);
}

void strided_copy(pd::Context context, pd::TensorRef input, pd::Span<int64_t> dims,
                  pd::Span<int64_t> strides, int64_t offset, pd::TensorMut out) {
  out.set_shape(dims);
  out.set_strides(strides);
  out.set_offset(offset);
  launch(context, "copy", out.size(), Strided(input).broadcast_to(dims), Strided(out),
         pd::size_of(input.dtype()));
}

void full(pd::Context context, pd::IntArray shape, pd::Scalar value, pd::DataType dtype,
          pd::TensorMut out) {
  if (out.shape() != shape) out.set_shape(shape);
  cl_uchar16 element{};
  pd::visit_dtype(dtype, [&](auto type) {
    const auto converted = value.to<typename decltype(type)::type>();
    std::memcpy(&element, &converted, sizeof converted);
  });
  launch(context, "fill", out.size(), element, allocated(context, out, dtype), pd::size_of(dtype));
}

void fill(pd::Context context, pd::TensorRef x, pd::Scalar value, pd::TensorMut out) {
  full(context, pd::IntArray(x.shape()), value, x.dtype(), out);
}

void relu(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  launch(context, "relu", out.size(), Strided(x), allocated(context, out, x.dtype()));
}

void exp(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  launch(context, "exponential", out.size(), Strided(x), allocated(context, out, x.dtype()));
}

template <class... Attributes>
void binary(pd::Context context, const char* name, pd::TensorRef x, pd::TensorRef y,
            pd::TensorMut out, Attributes... attributes) {
  launch(context, name, out.size(), Strided(x).broadcast_to(out.shape()),
         Strided(y).broadcast_to(out.shape()), allocated(context, out, x.dtype()), attributes...);
}

void add(pd::Context context, pd::TensorRef x, pd::TensorRef y, pd::TensorMut out) {
  binary(context, "add", x, y, out);
}

void multiply(pd::Context context, pd::TensorRef x, pd::TensorRef y, pd::TensorMut out) {
  binary(context, "multiply", x, y, out);
}

void sum(pd::Context context, pd::TensorRef x, pd::IntArray axis, pd::DataType dtype, bool keepdim,
         pd::TensorMut out) {
  if (dtype != PD_DTYPE_UNDEFINED && dtype != x.dtype()) {
    pd::Tensor converted = context.empty(dtype, x.shape());
    cast(context, x, dtype, converted);
    return sum(context, converted, axis, dtype, keepdim, out);
  }
  // With the summed axes moved to the end, each output's terms follow one another.
  Strided terms(x);
  const auto rank = static_cast<int64_t>(x.rank());
  int64_t length = 1;
  for (int64_t d = rank - 1; d >= 0; --d) {
    const auto names_d = [&](int64_t each) { return each == d || each == d - rank; };
    if (!axis.empty() && std::none_of(axis.begin(), axis.end(), names_d)) continue;
    const Strided::Axis summed = terms.take(d);
    terms.axes.push_back(summed);
    length *= summed.length;
  }
  launch(context, "sum", out.size(), terms, length, allocated(context, out, x.dtype()), x.dtype());
}

void softmax(pd::Context context, pd::TensorRef x, int32_t axis, pd::TensorMut out) {
  Strided from(x);
  Strided to = allocated(context, out, x.dtype());
  if (out.size() == 0) return;
  const Strided::Axis row = from.take(axis);
  const Strided::Axis out_row = to.take(axis);
  launch(context, "softmax", out.size() / row.length, from, row, to, out_row);
}

void matmul(pd::Context context, pd::TensorRef x, pd::TensorRef y, bool transpose_x,
            bool transpose_y, pd::TensorMut out) {
  // Without the axis that is summed, each input broadcasts to the output, [batch..., rows,
  // columns].
  Strided rows(x);
  Strided columns(y);
  const Strided::Axis row = rows.take(x.rank() > 1 && transpose_x ? -2 : -1);
  const Strided::Axis column = columns.take(y.rank() > 1 && !transpose_y ? -2 : -1);
  if (x.rank() > 1 && y.rank() > 1) {
    rows.axes.push_back({1, 0});
    columns.axes.insert(columns.axes.end() - 1, {1, 0});
  }
  launch(context, "matmul", out.size(), rows.broadcast_to(out.shape()), row,
         columns.broadcast_to(out.shape()), column, allocated(context, out, x.dtype()));
}

// An op of the plugin's own: inference, the device's kernel, and the CPU's, which is its reference.
void infer_gated_silu(pd::MetaRef x, pd::MetaRef gate, float /*beta*/, pd::MetaMut out) {
  pd::require(x.dtype() == gate.dtype(), "x is ", x.dtype(), ", but gate is ", gate.dtype());
  pd::require(x.shape() == gate.shape(), "x is ", x.shape(), ", but gate is ", gate.shape());
  out.set(x.dtype(), x.shape());
}

void gated_silu(pd::Context context, pd::TensorRef x, pd::TensorRef gate, float beta,
                pd::TensorMut out) {
  binary(context, "gated_silu", x, gate, out, beta);
}

void gated_silu_on_cpu(pd::Context context, pd::TensorRef x, pd::TensorRef gate, float beta,
                       pd::TensorMut out) {
  auto* result = context.allocate<float>(out);
  for (int64_t i = 0; i < out.size(); ++i) {
    const double g = gate.data<float>()[i];
    result[i] = static_cast<float>(x.data<float>()[i] * g / (1 + std::exp(-beta * g)));
  }
}

void init(pd::Plugin& plugin) {
  plugin.device<Device>("opencl");

  const auto strided = pd::KernelOptions().strided();
  const auto converting = pd::KernelOptions().strided().output(0, PD_DTYPE_UNDEFINED);
  plugin.kernel<cast, pd::AllTypes>("cast", converting);
  plugin.kernel<contiguous, pd::AllTypes>("contiguous", strided);
  plugin.kernel<strided_copy, pd::AllTypes>("strided_copy", strided);
  plugin.kernel<fill, pd::AllTypes>("fill", strided);
  plugin.kernel<full, pd::AllTypes>("full", strided);

  plugin.kernel<relu, float>("relu", strided);
  plugin.kernel<exp, float>("exp", strided);
  plugin.kernel<add, float>("add", strided);
  plugin.kernel<multiply, float>("multiply", strided);
  plugin.kernel<sum, float>("sum", converting);
  plugin.kernel<softmax, float>("softmax", strided);
  plugin.kernel<matmul, float>("matmul", strided);

  plugin.op<infer_gated_silu>("gated_silu(Tensor x, Tensor gate, float beta = 1) -> (Tensor out)",
                              PD_OP_ELEMENTWISE);
  plugin.kernel<gated_silu, float>("gated_silu", strided);
  plugin.kernel<gated_silu_on_cpu, float>("gated_silu", pd::KernelOptions().on("cpu"));
}

}  // namespace
}  // namespace opencl

PD_CPP_PLUGIN("opencl", PLUGIN_VERSION, opencl::init);
