// The list of what the plugin provides, and the kernels that are not core ones.
#include "core_ops.hpp"

namespace opencl {
namespace {

using Integers = pd::TypeList<int32_t, int64_t>;
using Numbers = pd::TypeList<float, Integers>;
using All = pd::TypeList<Numbers, bool>;

// The 30 core ops. Every other built-in op has a composite, which is made of these.
void register_core_ops(pd::Plugin& plugin) {
  const auto strided = pd::KernelOptions().strided();
  const auto converting = pd::KernelOptions(strided).output(0, PD_DTYPE_UNDEFINED);
  const auto comparing = pd::KernelOptions(strided).output(0, PD_DTYPE_BOOL);
  const auto indexed = pd::KernelOptions(strided).input(1, PD_DTYPE_UNDEFINED);

  plugin.kernel<cast, All>("cast", converting);
  plugin.kernel("fill", PD_FOR_TYPES(fill, All), strided);
  plugin.kernel("arange", PD_FOR_TYPES(arange, Numbers), strided);
  plugin.kernel<uniform, float>("uniform", strided);

  plugin.kernel<unary<kCos>, float>("cos", strided);
  plugin.kernel<unary<kErf>, float>("erf", strided);
  plugin.kernel<unary<kExp>, float>("exp", strided);
  plugin.kernel<unary<kFloor>, float>("floor", strided);
  plugin.kernel<unary<kLog>, float>("log", strided);
  plugin.kernel<unary<kSin>, float>("sin", strided);
  plugin.kernel<unary<kSqrt>, float>("sqrt", strided);
  plugin.kernel<unary<kTanh>, float>("tanh", strided);

  plugin.kernel<binary<kAdd>, All>("add", strided);
  plugin.kernel<binary<kMultiply>, All>("multiply", strided);
  plugin.kernel<binary<kDivide>, Numbers>("divide", strided);
  plugin.kernel<binary<kMaximum>, All>("maximum", strided);
  plugin.kernel<binary<kLess>, All>("less_than", comparing);
  plugin.kernel<binary<kEqual>, All>("equal", comparing);
  plugin.kernel<binary<kAnd>, Integers, bool>("bitwise_and", strided);
  plugin.kernel<binary<kOr>, Integers, bool>("bitwise_or", strided);
  plugin.kernel<pow, Numbers>("pow", strided);
  plugin.kernel<where, All>("where", pd::KernelOptions(strided).input(0, PD_DTYPE_BOOL));

  plugin.kernel<sum, All>("sum", converting);
  plugin.kernel<max, All>("max", strided);
  plugin.kernel<cumsum, Numbers>("cumsum", strided);
  plugin.kernel<matmul, Numbers>("matmul", strided);

  plugin.kernel<check_range, Integers>("check_range", converting);
  plugin.kernel<take_along_axis, All>("take_along_axis", indexed);
  plugin.kernel<put_along_axis, All>("put_along_axis", indexed);
  plugin.kernel<argsort, All>("argsort", pd::KernelOptions(strided).output(1, PD_DTYPE_INT64));
}

// Only a Paddle that loads the plugin directly, and so has no composites, needs these two kernels.
void contiguous(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  cast(context, x, x.dtype(), out);
}

void strided_copy(pd::Context context, pd::TensorRef input, pd::Span<int64_t> dims,
                  pd::Span<int64_t> strides, int64_t offset, pd::TensorMut out) {
  out.set_shape(dims);
  out.set_strides(strides);
  out.set_offset(offset);
  launch(context, "cast", out.size(), Strided(input).fit_to(dims), Strided(out));
}

// An op of the plugin's own: inference, the device's kernel, and the CPU's, which is its reference.
void infer_gated_silu(pd::MetaRef x, pd::MetaRef gate, float /*beta*/, pd::MetaMut out) {
  pd::require(x.dtype() == gate.dtype(), "x is ", x.dtype(), ", but gate is ", gate.dtype());
  pd::require(x.shape() == gate.shape(), "x is ", x.shape(), ", but gate is ", gate.shape());
  out.set(x.dtype(), x.shape());
}

void gated_silu(pd::Context context, pd::TensorRef x, pd::TensorRef gate, float beta,
                pd::TensorMut out) {
  launch(context, "gated_silu", out.size(), Strided(x), Strided(gate), beta,
         allocated(context, out, x.dtype()));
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
  register_core_ops(plugin);

  const auto strided = pd::KernelOptions().strided();
  plugin.kernel<contiguous, All>("contiguous", strided);
  plugin.kernel<strided_copy, All>("strided_copy", strided);

  plugin.op<infer_gated_silu>("gated_silu(Tensor x, Tensor gate, float beta = 1) -> (Tensor out)",
                              PD_OP_ELEMENTWISE);
  plugin.kernel<gated_silu, float>("gated_silu", strided);
  plugin.kernel<gated_silu_on_cpu, float>("gated_silu", pd::KernelOptions().on("cpu"));
}

}  // namespace
}  // namespace opencl

PD_CPP_PLUGIN("opencl", PLUGIN_VERSION, opencl::init);
