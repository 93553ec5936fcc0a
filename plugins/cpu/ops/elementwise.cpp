// The elementwise ops, other than add and multiply.
#include <atomic>

#include "common/scalars.hpp"
#include "common/tensor_loop.hpp"
#include "cpu/ops/mapping.hpp"
#include "cpu/ops/ops.hpp"

namespace pd::plugins::host {
namespace {

// The types that loops are compiled for; see mapping_of.
using Floating = TypeList<float, double>;
using Ordered = TypeList<Floating, IntegerTypes>;
using SignBlind = TypeList<Floating, UnsignedTypes>;

template <class... Types, class Op>
void map_one(Context context, const Op& op, TensorRef x, TensorMut out) {
  launch_map(context, mapping_of<Types...>(op, x.dtype()), out, x.dtype(), {x});
}

template <class... Types, class Op>
void map_two(Context context, const Op& op, TensorRef x, TensorRef y, TensorMut out,
             DataType dtype) {
  require_same_dtype(x, y);
  launch_map(context, mapping_of<Types...>(op, x.dtype()), out, dtype, {x, y});
}

template <class Op, class... Types>
void unary_op(Context context, TensorRef x, TensorMut out) {
  map_one<Types...>(context, Op{}, x, out);
}

template <class Op, class... Types>
void binary_op(Context context, TensorRef x, TensorRef y, TensorMut out) {
  map_two<Types...>(context, Op{}, x, y, out, x.dtype());
}

template <class Op, class Types>
void compare(Context context, TensorRef x, TensorRef y, TensorMut out) {
  map_two<Types, bool>(context, Op{}, x, y, out, PD_DTYPE_BOOL);
}

template <class Op>
void compare_swapped(Context context, TensorRef x, TensorRef y, TensorMut out) {
  require_same_dtype(x, y);  // while they still have their own names
  compare<Op, Ordered>(context, y, x, out);
}

struct WatchedDivide {
  std::atomic<bool>* met_zero;

  template <class T>
  T operator()(T a, T b) const {
    if (b == 0) met_zero->store(true, std::memory_order_relaxed);
    return Divide{}(a, b);
  }
};

void divide_integers(Context context, TensorRef x, TensorRef y, TensorMut out) {
  require_same_dtype(x, y);
  Loop<3> loop;
  if (!prepare_elementwise(loop, context, out, x.dtype(), {x, y})) return;
  const RowFunction row = mapping_of<IntegerTypes>(WatchedDivide{}, x.dtype()).row;
  launch_loop(context, loop, [row](const Loop<3>& resolved) {
    std::atomic<bool> met_zero{false};
    const WatchedDivide op{&met_zero};
    map(resolved, {row, &op});
    require(!met_zero, "input 'y' holds 0, and an integer cannot be divided by 0");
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

void where(Context context, TensorRef condition, TensorRef x, TensorRef y, TensorMut out) {
  require(condition.dtype() == PD_DTYPE_BOOL, "condition is ", condition.dtype(), ", not bool");
  require_same_dtype(x, y);
  launch_map(context, {where_row_for(x.dtype())}, out, x.dtype(), {condition, x, y});
}

void power(Context context, TensorRef x, Scalar y, TensorMut out) {
  if (!is_float(x.dtype())) return map_one<UnsignedTypes>(context, integer_power(y), x, out);
  const auto exponent = y.to<double>();
  if (exponent == 2) return unary_op<FixedPower<2>, Floating>(context, x, out);
  if (exponent == 3) return unary_op<FixedPower<3>, Floating>(context, x, out);
  if (exponent == -1) return unary_op<FixedPower<-1>, Floating>(context, x, out);
  if (exponent == 0.5) return unary_op<FixedPower<1, 2>, Floating>(context, x, out);
  if (exponent == -0.5) return unary_op<FixedPower<-1, 2>, Floating>(context, x, out);
  map_one<Floating>(context, Power{exponent}, x, out);
}

void scale_op(Context context, TensorRef x, Scalar factor, Scalar bias, bool bias_after_scale,
              TensorMut out) {
  if (!is_float(x.dtype())) {
    const auto op = integer_scale(factor, bias, bias_after_scale, x.dtype());
    return map_one<UnsignedTypes>(context, op, x, out);
  }
  visit_wide_float(x.dtype(), [&](auto type) {
    using W = typename decltype(type)::type;
    map_one<W>(context, Scale<W>::of(factor.to<W>(), bias.to<W>(), bias_after_scale), x, out);
  });
}

void gelu(Context context, TensorRef x, bool approximate, TensorMut out) {
  if (approximate) return unary_op<Gelu<TanhGate>, Floating>(context, x, out);
  unary_op<Gelu<NormalGate>, Floating>(context, x, out);
}

void gelu_grad(Context context, TensorRef x, TensorRef out_grad, bool approximate,
               TensorMut x_grad) {
  if (approximate) return binary_op<GeluGrad<TanhGate>, Floating>(context, x, out_grad, x_grad);
  binary_op<GeluGrad<NormalGate>, Floating>(context, x, out_grad, x_grad);
}

}  // namespace

void register_elementwise(Plugin& plugin) {
  const KernelOptions strided = KernelOptions().strided();
  plugin.kernel<binary_op<Subtract, SignBlind>, RealTypes>("subtract", strided);
  plugin.kernel<binary_op<Divide, Floating>, FloatTypes>("divide", strided);
  plugin.kernel<divide_integers, IntegerTypes>("divide", strided);
  plugin.kernel<binary_op<Maximum, Ordered, bool>, RealTypes, bool>("maximum", strided);
  plugin.kernel<binary_op<Minimum, Ordered, bool>, RealTypes, bool>("minimum", strided);

  const KernelOptions to_bool = KernelOptions(strided).output(0, PD_DTYPE_BOOL);
  plugin.kernel<compare<Equal, SignBlind>, RealTypes, bool>("equal", to_bool);
  plugin.kernel<compare<NotEqual, SignBlind>, RealTypes, bool>("not_equal", to_bool);
  plugin.kernel<compare<LessThan, Ordered>, RealTypes, bool>("less_than", to_bool);
  plugin.kernel<compare<LessEqual, Ordered>, RealTypes, bool>("less_equal", to_bool);
  plugin.kernel<compare_swapped<LessThan>, RealTypes, bool>("greater_than", to_bool);
  plugin.kernel<compare_swapped<LessEqual>, RealTypes, bool>("greater_equal", to_bool);

  using Bits = TypeList<UnsignedTypes, bool>;
  plugin.kernel<binary_op<BitwiseAnd, Bits>, IntegerTypes, bool>("bitwise_and", strided);
  plugin.kernel<binary_op<BitwiseOr, Bits>, IntegerTypes, bool>("bitwise_or", strided);
  plugin.kernel<unary_op<BitwiseNot, Bits>, IntegerTypes, bool>("bitwise_not", strided);
  plugin.kernel<where, AllTypes>("where", KernelOptions(strided).input(0, PD_DTYPE_UNDEFINED));

  plugin.kernel<power, RealTypes>("pow", strided);
  plugin.kernel<scale_op, RealTypes>("scale", strided);
  plugin.kernel<unary_op<Abs, Ordered>, RealTypes>("abs", strided);
  plugin.kernel<unary_op<Relu, Ordered>, RealTypes>("relu", strided);
  plugin.kernel<unary_op<Sqrt, Floating>, FloatTypes>("sqrt", strided);
  plugin.kernel<unary_op<Tanh, Floating>, FloatTypes>("tanh", strided);
  plugin.kernel<unary_op<Exp, Floating>, FloatTypes>("exp", strided);
  plugin.kernel<unary_op<Log, Floating>, FloatTypes>("log", strided);
  plugin.kernel<gelu, FloatTypes>("gelu", strided);
  plugin.kernel<binary_op<ReluGrad, Floating>, FloatTypes>("relu_grad", strided);
  plugin.kernel<gelu_grad, FloatTypes>("gelu_grad", strided);
}

}  // namespace pd::plugins::host
