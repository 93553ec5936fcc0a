// The kernels of the elementwise ops in functions.hpp, and of `where`, for any device.
//
// A device supplies a Backend. Each of its functions broadcasts the inputs, which have any strides,
// allocates `out` and launches a loop. `function` is one of AllFunctions, and `dtype` is that of
// its result:
//   static void map(Context, const Function& function, TensorRef x, TensorMut out);
//   static void map(Context, const Function& function, TensorRef x, TensorRef y, TensorMut out,
//                   DataType dtype);
//   static void where(Context, TensorRef condition, TensorRef x, TensorRef y, TensorMut out);
// With Divide, the backend must also report an integer divisor of 0.
#ifndef PDPLUG_PLUGINS_COMMON_ELEMENTWISE_KERNELS_HPP
#define PDPLUG_PLUGINS_COMMON_ELEMENTWISE_KERNELS_HPP

#include <pdplug/plugin.hpp>

#include "common/functions.hpp"
#include "common/scalars.hpp"
#include "common/tensor_loop.hpp"

namespace pd::plugins {

template <class Backend>
class ElementwiseKernels {
 public:
  static void register_all(Plugin& plugin) {
    std::apply([&](auto... op) { (register_op(plugin, op), ...); }, elementwise_ops);
    plugin.kernel<gelu, FloatTypes>("gelu", strided());
    plugin.kernel<power, RealTypes>("pow", strided());
    plugin.kernel<scale, RealTypes>("scale", strided());
    plugin.kernel<where, AllTypes>("where", strided().input(0, PD_DTYPE_UNDEFINED));
  }

 private:
  static KernelOptions strided() { return KernelOptions().strided(); }

  template <class F>
  static constexpr bool compares = std::is_same_v<std::invoke_result_t<F, float, float>, bool>;

  template <class F>
  static KernelOptions binary_options() {
    return compares<F> ? strided().output(0, PD_DTYPE_BOOL) : strided();
  }

  template <class F, class... Types>
  static void register_op(Plugin& plugin, ElementwiseOp<F, Types...> op) {
    if constexpr (std::is_invocable_v<F, float>) {
      plugin.kernel<unary<F>, Types...>(op.name, strided());
    } else {
      plugin.kernel<binary<F, false>, Types...>(op.name, binary_options<F>());
    }
  }

  template <class F, class... Types>
  static void register_op(Plugin& plugin, ElementwiseOp<Swapped<F>, Types...> op) {
    plugin.kernel<binary<F, true>, Types...>(op.name, binary_options<F>());
  }

  template <class F>
  static void unary(Context context, TensorRef x, TensorMut out) {
    Backend::map(context, F{}, x, out);
  }

  template <class F, bool Swaps>
  static void binary(Context context, TensorRef x, TensorRef y, TensorMut out) {
    require_same_dtype(x, y);
    Backend::map(context, F{}, Swaps ? y : x, Swaps ? x : y, out,
                 compares<F> ? PD_DTYPE_BOOL : x.dtype());
  }

  static void gelu(Context context, TensorRef x, bool approximate, TensorMut out) {
    if (approximate) return Backend::map(context, Gelu<TanhGate>{}, x, out);
    Backend::map(context, Gelu<NormalGate>{}, x, out);
  }

  static void power(Context context, TensorRef x, Scalar y, TensorMut out) {
    if (!is_float(x.dtype())) return Backend::map(context, integer_power(y), x, out);
    Backend::map(context, Power{y.to<double>()}, x, out);
  }

  static void scale(Context context, TensorRef x, Scalar factor, Scalar bias, bool bias_after_scale,
                    TensorMut out) {
    if (!is_float(x.dtype()))
      return Backend::map(context, integer_scale(factor, bias, bias_after_scale, x.dtype()), x,
                          out);
    visit_wide_float(x.dtype(), [&](auto type) {
      using W = typename decltype(type)::type;
      Backend::map(context, Scale<W>::of(factor.to<W>(), bias.to<W>(), bias_after_scale), x, out);
    });
  }

  static void where(Context context, TensorRef condition, TensorRef x, TensorRef y, TensorMut out) {
    require(condition.dtype() == PD_DTYPE_BOOL, "condition is ", condition.dtype(), ", not bool");
    require_same_dtype(x, y);
    Backend::where(context, condition, x, y, out);
  }
};

}  // namespace pd::plugins

#endif
