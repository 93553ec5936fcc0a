// Runs the elementwise functions of common/functions.hpp on the host.
#include <atomic>

#include "common/elementwise_kernels.hpp"
#include "cpu/ops/mapping.hpp"
#include "cpu/ops/ops.hpp"

namespace pd::plugins::host {
namespace {

// The element types that functions.hpp lists for F.
template <class F, class... Entries>
auto listed_types(TypeList<Entries...>) ->
    typename std::tuple_element_t<position_of<F>(AllFunctions{}), std::tuple<Entries...>>::Types;
template <class F>
using ListedTypes = decltype(listed_types<F>(AllFunctions{}));

// Divide, which also notes a divisor of 0.
struct CheckedDivide {
  std::atomic<bool>* found_zero;

  template <class T>
  T operator()(T a, T b) const {
    if (b == 0) found_zero->store(true, std::memory_order_relaxed);
    return Divide{}(a, b);
  }
};

void divide_integers(Context context, TensorRef x, TensorRef y, TensorMut out) {
  Loop<3> loop;
  if (!prepare_elementwise(loop, context, out, x.dtype(), {x, y})) return;
  const RowFunction row = mapping_of<IntegerTypes>(CheckedDivide{}, x.dtype()).row;
  launch_loop(context, loop, [row](const Loop<3>& resolved) {
    std::atomic<bool> found_zero{false};
    const CheckedDivide op{&found_zero};
    map(resolved, {row, &op});
    require(!found_zero, "input 'y' holds 0, and an integer cannot be divided by 0");
  });
}

template <class T>
void where_row(const void*, void* const* operands, int64_t count) {
  map_elements(Where{}, count, static_cast<T*>(operands[0]), static_cast<const bool*>(operands[1]),
               static_cast<const T*>(operands[2]), static_cast<const T*>(operands[3]));
}

// Only the size and alignment of an element matter.
RowFunction where_row_for(DataType dtype) {
  if (dtype == PD_DTYPE_COMPLEX64) return where_row<complex64>;
  constexpr RowFunction by_size[] = {where_row<uint8_t>, where_row<uint16_t>, where_row<uint32_t>,
                                     where_row<uint64_t>, where_row<complex128>};
  return by_size[__builtin_ctzll(size_of(dtype))];
}

template <class Types, class F>
void map_unary(Context context, const F& function, TensorRef x, TensorMut out) {
  launch_map(context, mapping_of<Types>(function, x.dtype()), out, x.dtype(), {x});
}

template <class Types, class F>
void map_binary(Context context, const F& function, TensorRef x, TensorRef y, TensorMut out,
                DataType dtype) {
  launch_map(context, mapping_of<Types>(function, x.dtype()), out, dtype, {x, y});
}

struct ElementwiseBackend {
  template <class F>
  static void map(Context context, const F& function, TensorRef x, TensorMut out) {
    map_unary<ListedTypes<F>>(context, function, x, out);
  }

  static void map(Context context, const Power& power, TensorRef x, TensorMut out) {
    const auto run = [&](const auto& function) {
      map_unary<FloatTypes>(context, function, x, out);
    };
    if (power.exponent == 2) return run(FixedPower<2>{});
    if (power.exponent == 3) return run(FixedPower<3>{});
    if (power.exponent == -1) return run(FixedPower<-1>{});
    if (power.exponent == 0.5) return run(FixedPower<1, 2>{});
    if (power.exponent == -0.5) return run(FixedPower<-1, 2>{});
    run(power);
  }

  template <class F>
  static void map(Context context, const F& function, TensorRef x, TensorRef y, TensorMut out,
                  DataType dtype) {
    map_binary<ListedTypes<F>>(context, function, x, y, out, dtype);
  }

  static void map(Context context, const Divide& divide, TensorRef x, TensorRef y, TensorMut out,
                  DataType dtype) {
    if (!is_float(dtype)) return divide_integers(context, x, y, out);
    map_binary<FloatTypes>(context, divide, x, y, out, dtype);
  }

  static void where(Context context, TensorRef condition, TensorRef x, TensorRef y, TensorMut out) {
    launch_map(context, {where_row_for(x.dtype())}, out, x.dtype(), {condition, x, y});
  }
};

// The kernels below are not among the shared ones, because the CUDA plugin compiles all binary
// functions into one kernel, and these would take registers from the cheap ones.

void gelu_grad(Context context, TensorRef x, TensorRef out_grad, bool approximate,
               TensorMut x_grad) {
  require_same_dtype(x, out_grad);
  const auto run = [&](auto function) {
    map_binary<FloatTypes>(context, function, x, out_grad, x_grad, x.dtype());
  };
  approximate ? run(GeluGrad<TanhGate>{}) : run(GeluGrad<NormalGate>{});
}

void silu_grad(Context context, TensorRef x, TensorRef, TensorRef out_grad, TensorMut x_grad) {
  require_same_dtype(x, out_grad);
  map_binary<FloatTypes>(context, SiluGrad{}, x, out_grad, x_grad, x.dtype());
}

struct FloatPower {
  template <class T>
  T operator()(T x, T y) const {
    return std::pow(x, y);
  }
};

struct FloatRemainder {
  template <class T>
  T operator()(T x, T y) const {
    return std::fmod(x, y);
  }
};

template <class F>
void map_two_floats(Context context, TensorRef x, TensorRef y, TensorMut out) {
  require_same_dtype(x, y);
  map_binary<FloatTypes>(context, F{}, x, y, out, x.dtype());
}

template <class F>
void map_three_floats(Context context, const F& function, TensorRef x, TensorRef y, TensorRef z,
                      TensorMut out) {
  require_same_dtype(x, y);
  require_same_dtype(x, z);
  launch_map(context, mapping_of<FloatTypes>(function, x.dtype()), out, x.dtype(), {x, y, z});
}

void lerp(Context context, TensorRef x, TensorRef y, TensorRef weight, TensorMut out) {
  map_three_floats(context, Lerp{}, x, y, weight, out);
}

template <class Combine>
void add_scaled(Context context, TensorRef x, TensorRef y, TensorRef z, double value,
                TensorMut out) {
  map_three_floats(context, AddScaled<Combine>{value}, x, y, z, out);
}

}  // namespace

void register_elementwise(Plugin& plugin) {
  ElementwiseKernels<ElementwiseBackend>::register_all(plugin);
  const KernelOptions strided = KernelOptions().strided();
  plugin.kernel<add_scaled<Divide>, FloatTypes>("addcdiv", strided);
  plugin.kernel<add_scaled<Multiply>, FloatTypes>("addcmul", strided);
  plugin.kernel<map_two_floats<FloatPower>, FloatTypes>("elementwise_pow", strided);
  plugin.kernel<map_two_floats<FloatRemainder>, FloatTypes>("fmod", strided);
  plugin.kernel<gelu_grad, FloatTypes>("gelu_grad", strided);
  plugin.kernel<lerp, FloatTypes>("lerp", strided);
  plugin.kernel<silu_grad, FloatTypes>("silu_grad", strided);
}

}  // namespace pd::plugins::host
