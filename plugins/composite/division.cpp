// Whole quotients, remainders and shifts.
#include "composite/float_bits.hpp"

namespace pd::composite {
namespace {

Value integer_rest(const Value& x, const Value& y) { return x - x / y * y; }

void integer_fmod(Context context, TensorRef x, TensorRef y, TensorMut out) {
  store(allocated(context, out), integer_rest(x, y));
}

// A float's magnitude is `mantissa` times 2 to the power `exponent`, apart from a constant factor.
// Both are integers.
struct FloatParts {
  explicit FloatParts(const Value& x) {
    const FloatFormat format(x);
    const int64_t unit = int64_t{1} << static_cast<unsigned>(format.fraction_bits);
    const Value bits = x.bits_as(format.integer) & (unit * (2 * format.bias + 1) + (unit - 1));
    exponent = maximum(bits / unit, 1);
    mantissa = bits - (exponent - 1) * unit;
  }

  Value exponent;
  Value mantissa;
};

// x - trunc(x / y) * y would be far off for a large quotient. So this works on the mantissas:
// it finds 2^(the gap between the exponents) modulo y's by repeated squaring, and multiplies x's
// by that.
void float_fmod(Context context, TensorRef x, TensorRef y, TensorMut out) {
  const Value dividend = widened(x), divisor = widened(y);
  const DataType real = dividend.dtype();
  const FloatFormat format(dividend);
  const FloatParts top(dividend), bottom(divisor);
  const Value modulus = maximum(bottom.mantissa, 1);
  const Value real_modulus = modulus.to(real);
  // The products wrap, but the quotient is near enough for their difference to fit.
  const auto product = [&](const Value& a, const Value& b) {
    const Value quotient = (a.to(real) * b.to(real) / real_modulus).to(format.integer);
    return integer_rest(a * b - quotient * modulus, modulus);
  };
  const Value gap = top.exponent - bottom.exponent;
  Value power = constant(gap, 1);
  for (int bit = format.bias + 1; bit > 0; bit /= 2)
    power = product(power, where((gap & bit) == 0, power, power + power));
  const Value rest = product(top.mantissa, power);
  const Value size =
      times_power_of_two(where(rest < 0, rest + modulus, rest).to(real),
                         bottom.exponent.to(real) - (format.bias + format.fraction_bits));
  const Value result = where(gap < 0, dividend, call("copysign", {size, dividend}));
  store(allocated(context, out),
        where((abs(dividend) < INFINITY) & (abs(divisor) > 0), result, NAN));
}

// Whether a division toward zero, which left `rest`, has rounded its quotient up.
Value was_rounded_up(const Value& rest, const Value& y) {
  return (rest != 0) & ((rest < 0) != (y < 0));
}

void remainder_op(Context context, TensorRef x, TensorRef y, TensorMut out) {
  const Value divisor = widened(y);
  const Value rest = call("fmod", {widened(x), divisor});
  store(allocated(context, out), "where", {was_rounded_up(rest, divisor), rest + divisor, rest});
}

void integer_floor_divide(Context context, TensorRef x, TensorRef y, TensorMut out) {
  const Value quotient = Value(x) / y;
  store(allocated(context, out), "where",
        {was_rounded_up(x - quotient * y, y), quotient - 1, quotient});
}

void float_floor_divide(Context context, TensorRef x, TensorRef y, TensorMut out) {
  const Value dividend = widened(x), divisor = widened(y);
  const Value rest = call("fmod", {dividend, divisor});
  const Value whole = call("round", {(dividend - rest) / divisor});
  const Value lowered = where(was_rounded_up(rest, divisor), whole - 1, whole);
  store(allocated(context, out), "where", {divisor == 0, dividend / divisor, lowered});
}

int bit_count(DataType dtype) { return 8 * static_cast<int>(size_of(dtype)); }

// 2 to the power of as many low bits of `places` as a shift can use.
Value shift_factor(const Value& places) {
  Value factor = constant(places, 1);
  for (int bit = 1; bit < bit_count(places.dtype()); bit *= 2)
    factor =
        where((places & bit) == 0, factor, factor * (uint64_t{1} << static_cast<unsigned>(bit)));
  return factor;
}

Value is_outside(const Value& places, int most) { return (places < 0) | (places > most); }

void left_shift_op(Context context, TensorRef x, TensorRef y, TensorMut out) {
  store(allocated(context, out), "where",
        {is_outside(y, bit_count(y.dtype()) - 1), constant(x, 0), x * shift_factor(y)});
}

void right_shift_op(Context context, TensorRef x, TensorRef y, TensorMut out) {
  const bool is_signed = plugins::without_sign(x.dtype()) != x.dtype();
  const Value leaves_only_sign = is_outside(y, bit_count(y.dtype()) - (is_signed ? 2 : 1));
  store(allocated(context, out), "where",
        {leaves_only_sign, where(Value(x) < 0, constant(x, -1), 0),
         call("floor_divide", {x, shift_factor(y)})});
}

}  // namespace

void define_division(Plugin& plugin) {
  using plugins::FloatTypes, plugins::IntegerTypes;
  const std::string rounding = "less_than not_equal not_equal:bool bitwise_and:bool where ";
  const std::string shifting = "multiply bitwise_and equal less_than bitwise_or:bool where ";
  define<integer_fmod, IntegerTypes>(plugin, "fmod", "divide multiply subtract");
  define_on_bits<float_fmod>(
      plugin, "fmod",
      "abs add subtract multiply divide floor less_than where copysign bitwise_and:bool",
      {"cast", "add", "subtract", "multiply", "divide", "maximum", "bitwise_and", "equal",
       "less_than", "where"});
  define<remainder_op>(plugin, "remainder", rounding + "fmod add");
  define<integer_floor_divide, IntegerTypes>(plugin, "floor_divide",
                                             rounding + "divide multiply subtract");
  define<float_floor_divide, FloatTypes>(plugin, "floor_divide",
                                         rounding + "fmod round divide subtract equal");
  define<left_shift_op>(plugin, "left_shift", shifting);
  define<right_shift_op>(plugin, "right_shift", shifting + "floor_divide");
}

}  // namespace pd::composite
