// Elementwise arithmetic, comparison and rounding. Those whose steps are all exact work in the
// call's own dtype.
#include "composite/float_bits.hpp"

namespace pd::composite {
namespace {

bool is_unsigned(DataType dtype) {
  return !is_float(dtype) && plugins::without_sign(dtype) == dtype;
}

void subtract_op(Context context, TensorRef x, TensorRef y, TensorMut out) {
  store(allocated(context, out), "add", {x, -Value(y)});
}

// A NaN in `y` is never greater than `x`, so it is chosen. One in `x` differs from itself.
void minimum_op(Context context, TensorRef x, TensorRef y, TensorMut out) {
  const Value otherwise = is_float(x.dtype()) ? where(Value(x) == x, y, x) : y;
  store(allocated(context, out), "where", {Value(x) < y, x, otherwise});
}

void not_equal_op(Context context, TensorRef x, TensorRef y, TensorMut out) {
  store(allocated(context, out), "bitwise_not", {Value(x) == y});
}

void less_equal_op(Context context, TensorRef x, TensorRef y, TensorMut out) {
  store(allocated(context, out), "bitwise_or", {Value(x) < y, Value(x) == y});
}

void greater_than_op(Context context, TensorRef x, TensorRef y, TensorMut out) {
  store(allocated(context, out), "less_than", {y, x});
}

void greater_equal_op(Context context, TensorRef x, TensorRef y, TensorMut out) {
  store(allocated(context, out), "less_equal", {y, x});
}

void not_of_bool(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), "equal", {x, constant(x, false)});
}

void not_of_integer(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), "add", {-Value(x), constant(x, -1)});
}

void xor_op(Context context, TensorRef x, TensorRef y, TensorMut out) {
  store(allocated(context, out), "bitwise_and", {Value(x) | y, ~(Value(x) & y)});
}

void abs_op(Context context, TensorRef x, TensorMut out) {
  const Value result = allocated(context, out);
  if (is_unsigned(x.dtype())) return store(result, x);
  if (!is_float(x.dtype())) return store(result, "maximum", {x, -Value(x)});
  // The maximum of two zeros may be either, and adding 0 turns -0 into 0.
  store(result, "add", {maximum(x, -Value(x)), constant(x, 0)});
}

void sign_op(Context context, TensorRef x, TensorMut out) {
  const Value unless_positive = where(Value(x) < 0, constant(x, -1), 0);
  store(allocated(context, out), "where", {Value(x) > 0, constant(x, 1), unless_positive});
}

void copysign_op(Context context, TensorRef x, TensorRef y, TensorMut out) {
  const Value value = widened(x);
  const Value signs_agree = has_sign_bit(value) == has_sign_bit(widened(y));
  store(allocated(context, out), "where", {signs_agree, value, -value});
}

void scale_op(Context context, TensorRef x, Scalar factor, Scalar bias, bool bias_after_scale,
              TensorMut out) {
  const Value result = allocated(context, out);
  const Value value = widened(x);
  if (bias.to<double>() == 0) return store(result, "multiply", {value, constant(value, factor)});
  if (factor.to<double>() == 1) return store(result, "add", {value, constant(value, bias)});
  if (bias_after_scale) return store(result, "add", {value * factor, constant(value, bias)});
  store(result, "multiply", {value + bias, constant(value, factor)});
}

void clip_op(Context context, TensorRef x, Scalar low, Scalar high, TensorMut out) {
  store(allocated(context, out), "minimum", {maximum(x, low), constant(x, high)});
}

void isnan_op(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), "not_equal", {x, x});
}

void isinf_op(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), "equal", {abs(x), constant(x, INFINITY)});
}

void isfinite_op(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), "less_than", {abs(x), constant(x, INFINITY)});
}

void ceil_op(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), "multiply", {floor(-Value(x)), constant(x, -1)});
}

void trunc_op(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), "where", {Value(x) < 0, call("ceil", {x}), floor(x)});
}

Value nearest_even(const Value& x) {
  // A sum this large has no room for a fraction, so the addition does the rounding.
  const double rounder = std::ldexp(1.0, FloatFormat(x).fraction_bits);
  const Value size = abs(x);
  return call("copysign", {where(size < rounder, size + rounder + -rounder, size), x});
}

void round_op(Context context, TensorRef x, int decimals, TensorMut out) {
  const Value result = allocated(context, out);
  const Value value = widened(x);
  if (decimals == 0) return store(result, nearest_even(value));
  // A negative power of 10 would not be exact.
  const double factor = std::pow(10.0, std::fabs(decimals));
  store(result, decimals > 0 ? nearest_even(value * factor) / factor
                             : nearest_even(value / factor) * factor);
}

void lerp_op(Context context, TensorRef x, TensorRef y, TensorRef weight, TensorMut out) {
  const Value start = widened(x), end = widened(y), share = widened(weight);
  const Value span = end - start;
  store(allocated(context, out), "where",
        {abs(share) < 0.5, start + span * share, end - span * (1 - share)});
}

Value scaled_by(const Value& x, double value) { return value == 1 ? x : x * value; }

void addcmul_op(Context context, TensorRef x, TensorRef y, TensorRef z, double value,
                TensorMut out) {
  store(allocated(context, out), "add", {widened(x), scaled_by(widened(y), value) * widened(z)});
}

void addcdiv_op(Context context, TensorRef x, TensorRef y, TensorRef z, double value,
                TensorMut out) {
  store(allocated(context, out), "add", {widened(x), scaled_by(widened(y), value) / widened(z)});
}

void add_grad_op(Context context, TensorRef x, TensorRef y, TensorRef out_grad, int axis,
                 MaybeOut x_grad, MaybeOut y_grad) {
  const auto reduce_to = [&](TensorRef input, const MaybeOut& grad) {
    if (!grad) return;
    Dims aligned = input.shape().to_vector();
    if (axis >= 0 && input.rank() < out_grad.rank())
      aligned.resize(out_grad.rank() - static_cast<size_t>(axis), 1);
    store(allocated(context, grad), sum_to(out_grad, aligned));
  };
  reduce_to(x, x_grad);
  reduce_to(y, y_grad);
}

}  // namespace

void define_arithmetic(Plugin& plugin) {
  define<abs_op>(plugin, "abs", "maximum:key multiply:key add:key fill:key");
  define<add_grad_op>(plugin, "add_grad", "sum:key");
  define<addcdiv_op>(plugin, "addcdiv", "add multiply divide");
  define<addcmul_op>(plugin, "addcmul", "add multiply");
  define<not_of_bool, bool>(plugin, "bitwise_not", "equal");
  define<not_of_integer, plugins::IntegerTypes>(plugin, "bitwise_not", "add multiply");
  define<xor_op>(plugin, "bitwise_xor", "bitwise_and bitwise_or bitwise_not");
  define<ceil_op>(plugin, "ceil", "floor:key multiply:key fill:key");
  define<clip_op>(plugin, "clip", "maximum:key minimum:key fill:key");
  define_on_bits<copysign_op>(plugin, "copysign", "multiply where equal:bool", {"less_than"});
  define<greater_equal_op>(plugin, "greater_equal", "less_equal:key");
  define<greater_than_op>(plugin, "greater_than", "less_than:key");
  define<isfinite_op>(plugin, "isfinite", "abs:key less_than:key fill:key");
  define<isinf_op>(plugin, "isinf", "abs:key equal:key fill:key");
  define<isnan_op>(plugin, "isnan", "not_equal:key");
  define<lerp_op>(plugin, "lerp", "abs add subtract multiply less_than where");
  define<less_equal_op>(plugin, "less_equal", "less_than:key equal:key bitwise_or:bool");
  define<minimum_op>(plugin, "minimum", "less_than:key equal:key where:key");
  define<not_equal_op>(plugin, "not_equal", "equal:key bitwise_not:bool");
  define<round_op>(plugin, "round", "abs add multiply divide less_than where copysign");
  define<scale_op>(plugin, "scale", "add multiply");
  define<sign_op>(plugin, "sign", "less_than:key where:key fill:key");
  define<subtract_op>(plugin, "subtract", "add:key multiply:key fill:key");
  define<trunc_op>(plugin, "trunc", "floor:key ceil:key less_than:key where:key fill:key");
}

}  // namespace pd::composite
