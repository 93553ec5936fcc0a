// The data-movement and elementwise ops, which take any strides.
#include "common/kernels.hpp"
#include "common/scalars.hpp"
#include "cuda/functions.hpp"
#include "cuda/loops.hpp"
#include "cuda/ops.hpp"

namespace pd::cuda {
namespace {

using plugins::Loop, plugins::prepare_elementwise, plugins::require_same_dtype;

struct RunOnStream {
  static void copy(Context context, const Loop<2>& loop) {
    queue_copy(loop, context.stream<cudaStream_t>());
  }
  static void fill(Context context, const Loop<1>& loop, const plugins::Element& value) {
    queue_fill(loop, value, context.stream<cudaStream_t>());
  }
  static void binary(Context context, plugins::BinaryOp op, const Loop<3>& loop) {
    queue_binary(op, loop, context.stream<cudaStream_t>());
  }
};

void map_unary(Context context, const Unary& function, TensorRef x, TensorMut out) {
  Loop<2> loop;
  if (prepare_elementwise(loop, context, out, x.dtype(), {x}))
    queue_function(function, loop, context.stream<cudaStream_t>());
}

template <class Family>
void map_pairs(Context context, const Family& function, TensorRef x, TensorRef y, TensorMut out,
               DataType dtype) {
  require_same_dtype(x, y);
  Loop<3> loop;
  if (prepare_elementwise(loop, context, out, dtype, {x, y}))
    queue_function(function, loop, context.stream<cudaStream_t>());
}

template <Unary::Op Op>
void unary(Context context, TensorRef x, TensorMut out) {
  map_unary(context, {Op}, x, out);
}

void gelu(Context context, TensorRef x, bool approximate, TensorMut out) {
  map_unary(context, {approximate ? Unary::kTanhGelu : Unary::kGelu}, x, out);
}

void power(Context context, TensorRef x, Scalar y, TensorMut out) {
  Unary function{Unary::kPow};
  if (plugins::is_float(x.dtype())) {
    function.real_power = {y.to<double>()};
    if (y.to<double>() == 2) function.op = Unary::kSquare;
    if (y.to<double>() == 3) function.op = Unary::kCube;
  } else {
    function.integer_power = plugins::integer_power(y);
  }
  map_unary(context, function, x, out);
}

void scale(Context context, TensorRef x, Scalar factor, Scalar bias, bool after, TensorMut out) {
  map_unary(context,
            {Unary::kScale, plugins::integer_scale(factor, bias, after, x.dtype()),
             plugins::Scale<float>::of(factor.to<float>(), bias.to<float>(), after),
             plugins::Scale<double>::of(factor.to<double>(), bias.to<double>(), after)},
            x, out);
}

template <Binary::Op Op>
void binary(Context context, TensorRef x, TensorRef y, TensorMut out) {
  const bool may_fault = Op == Binary::kDivide && !plugins::is_float(x.dtype());
  map_pairs(context, Binary{Op, may_fault ? value_fault() : nullptr}, x, y, out, x.dtype());
}

template <Comparison::Op Op>
void compare(Context context, TensorRef x, TensorRef y, TensorMut out) {
  map_pairs(context, Comparison{Op}, x, y, out, PD_DTYPE_BOOL);
}

template <Comparison::Op Op>
void compare_swapped(Context context, TensorRef x, TensorRef y, TensorMut out) {
  require_same_dtype(x, y);  // while they still have their own names
  compare<Op>(context, y, x, out);
}

void where(Context context, TensorRef condition, TensorRef x, TensorRef y, TensorMut out) {
  require(condition.dtype() == PD_DTYPE_BOOL, "condition is ", condition.dtype(), ", not bool");
  require_same_dtype(x, y);
  Loop<4> loop;
  if (prepare_elementwise(loop, context, out, x.dtype(), {condition, x, y}))
    queue_where(loop, context.stream<cudaStream_t>());
}

}  // namespace

void register_map_ops(Plugin& plugin) {
  using plugins::FloatTypes, plugins::IntegerTypes, plugins::RealTypes;
  using Ordered = TypeList<RealTypes, bool>;
  using Bits = TypeList<IntegerTypes, bool>;
  plugins::Kernels<RunOnStream>::register_all(plugin);

  const KernelOptions strided = KernelOptions().strided();
  plugin.kernel<binary<Binary::kSubtract>, RealTypes>("subtract", strided);
  plugin.kernel<binary<Binary::kDivide>, RealTypes>("divide", strided);
  plugin.kernel<binary<Binary::kMaximum>, Ordered>("maximum", strided);
  plugin.kernel<binary<Binary::kMinimum>, Ordered>("minimum", strided);
  plugin.kernel<binary<Binary::kBitwiseAnd>, Bits>("bitwise_and", strided);
  plugin.kernel<binary<Binary::kBitwiseOr>, Bits>("bitwise_or", strided);
  plugin.kernel<where, AllTypes>("where", KernelOptions(strided).input(0, PD_DTYPE_UNDEFINED));

  const KernelOptions to_bool = KernelOptions(strided).output(0, PD_DTYPE_BOOL);
  plugin.kernel<compare<Comparison::kEqual>, Ordered>("equal", to_bool);
  plugin.kernel<compare<Comparison::kNotEqual>, Ordered>("not_equal", to_bool);
  plugin.kernel<compare<Comparison::kLessThan>, Ordered>("less_than", to_bool);
  plugin.kernel<compare<Comparison::kLessEqual>, Ordered>("less_equal", to_bool);
  plugin.kernel<compare_swapped<Comparison::kLessThan>, Ordered>("greater_than", to_bool);
  plugin.kernel<compare_swapped<Comparison::kLessEqual>, Ordered>("greater_equal", to_bool);

  plugin.kernel<unary<Unary::kBitwiseNot>, Bits>("bitwise_not", strided);
  plugin.kernel<unary<Unary::kAbs>, RealTypes>("abs", strided);
  plugin.kernel<unary<Unary::kRelu>, RealTypes>("relu", strided);
  plugin.kernel<unary<Unary::kSqrt>, FloatTypes>("sqrt", strided);
  plugin.kernel<unary<Unary::kExp>, FloatTypes>("exp", strided);
  plugin.kernel<unary<Unary::kLog>, FloatTypes>("log", strided);
  plugin.kernel<unary<Unary::kTanh>, FloatTypes>("tanh", strided);
  plugin.kernel<gelu, FloatTypes>("gelu", strided);
  plugin.kernel<power, RealTypes>("pow", strided);
  plugin.kernel<scale, RealTypes>("scale", strided);
}

}  // namespace pd::cuda
