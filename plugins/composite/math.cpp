// Powers, logarithms and their kin.
#include "composite/float_bits.hpp"

namespace pd::composite {
namespace {

void rsqrt_op(Context context, TensorRef x, TensorMut out) {
  const Value root = sqrt(widened(x));
  store(allocated(context, out), "divide", {constant(root, 1), root});
}

void reciprocal_op(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), "divide", {constant(x, 1), x});
}

// tanh(x / 2) is (exp(x) - 1) / (exp(x) + 1), and is precise near 0.
void expm1_op(Context context, TensorRef x, TensorMut out) {
  const Value value = widened(x);
  store(allocated(context, out), "multiply", {tanh(value * 0.5), exp(value) + 1});
}

// 1 + x has lost some of x, so the logarithm is scaled by how much was kept.
void log1p_op(Context context, TensorRef x, TensorMut out) {
  const Value value = widened(x);
  const Value total = value + 1;
  const Value kept = total + -1;
  const Value logarithm = log(total);
  const Value scaled = where(kept == value, logarithm, logarithm * (value / kept));
  store(allocated(context, out), "where", {kept == 0, value, scaled});
}

Value clipped(const Value& x, double limit) {
  return call("clip", {x}, {{"min", -limit}, {"max", limit}});
}

// The whole number nearest to `x` that times_power_of_two takes.
Value nearest_exponent(const Value& x) { return floor(clipped(x, FloatFormat(x).reach()) + 0.5); }

// 2^(exact + rest). The whole part of the sum comes off `exact` with no rounding.
Value exp2_of_sum(const Value& exact, const Value& rest) {
  const Value whole = nearest_exponent(exact + rest);
  return times_power_of_two(exp((exact - whole + rest) * M_LN2), whole);
}

void exp2_op(Context context, TensorRef x, TensorMut out) {
  const Value value = widened(x);
  store(allocated(context, out), exp2_of_sum(value, constant(value, 0)));
}

// A logarithm to base 2, as a whole number and what is left. For a power of 2, nothing is left.
struct Log2Parts {
  explicit Log2Parts(const Value& x)
      : whole(nearest_exponent(log(x) * M_LOG2E)),
        rest(log(times_power_of_two(x, -whole)) * M_LOG2E) {}

  Value whole;
  Value rest;
};

void log2_op(Context context, TensorRef x, TensorMut out) {
  const Log2Parts parts(widened(x));
  store(allocated(context, out), "add", {parts.whole, parts.rest});
}

// A result within its error of a whole number becomes that, so that powers of 10 are exact.
void log10_op(Context context, TensorRef x, TensorMut out) {
  const Value logarithm = log(widened(x)) * M_LOG10E;
  const Value whole = floor(logarithm + 0.5);
  const double error = std::ldexp(1.5, -FloatFormat(whole).fraction_bits);
  store(allocated(context, out), "where",
        {abs(logarithm - whole) < abs(whole) * error, whole, logarithm});
}

// By repeated squaring, for the lowest `bits` bits of the integer `exponent`.
Value whole_power(Value square, const Value& exponent, unsigned bits) {
  Value power = constant(square, 1);
  for (unsigned bit = 0; bit < bits; ++bit) {
    if (bit > 0) square = square * square;
    power = where((exponent & (uint64_t{1} << bit)) == 0, power, power * square);
  }
  return power;
}

void integer_pow(Context context, TensorRef x, TensorRef y, TensorMut out) {
  const Value power = whole_power(x, y, 8 * static_cast<unsigned>(size_of(y.dtype())) - 1);
  store(allocated(context, out), "where", {(Value(y) < 0) & (abs(x) != 1), constant(x, 0), power});
}

// For `x` from 0 up and a finite `y`. exp(y * log(x)) would magnify the rounding of a large
// product, so the leading bits of y are multiplied exactly by the whole part of the logarithm.
Value positive_power(const Value& x, const Value& y) {
  const Log2Parts logarithm(x);
  const Value leading = floor(y * 1024 + 0.5) * (1.0 / 1024);
  return exp2_of_sum(leading * logarithm.whole,
                     (y - leading) * logarithm.whole + y * logarithm.rest);
}

void float_pow(Context context, TensorRef x, TensorRef y, TensorMut out) {
  const Value base = widened(x);
  // From here on, every exponent is even and takes any base but 1 out of range.
  const Value exponent = clipped(widened(y), 0x1p100);
  const Value size = abs(exponent);
  const Value is_whole = floor(size) == size;

  Value power = positive_power(abs(base), exponent);
  const Value is_odd = size - floor(size * 0.5) * 2 == 1;
  power = where(is_odd & has_sign_bit(base), -power, power);
  power = where(~is_whole & (base < 0) & (base > -INFINITY), NAN, power);

  // Multiplying gives a small whole power exactly, if the dtype can hold it.
  constexpr unsigned kSmallBits = 5;
  const Value product = whole_power(base, size.to(FloatFormat(base).integer), kSmallBits);
  power = where(is_whole & (size < (1U << kSmallBits)), where(exponent < 0, 1 / product, product),
                power);
  store(allocated(context, out), "where", {base == 1, base, power});
}

void logaddexp_op(Context context, TensorRef x, TensorRef y, bool base_2, TensorMut out) {
  const Value first = widened(x), second = widened(y);
  // Equal infinities have no difference.
  const Value gap = where(first == second, 0, abs(first - second));
  const Value excess = call("log1p", {exp(gap * (base_2 ? -M_LN2 : -1))});
  store(allocated(context, out), "add",
        {maximum(first, second), base_2 ? excess * M_LOG2E : excess});
}

void xlogy_op(Context context, TensorRef x, TensorRef y, bool plus_one, TensorMut out) {
  const Value factor = widened(x), value = widened(y);
  const Value product = factor * call(plus_one ? "log1p" : "log", {value});
  store(allocated(context, out), where((factor == 0) & (value == value), 0, product));
}

void logit_op(Context context, TensorRef x, double eps, TensorMut out) {
  Value share = widened(x);
  if (eps > 0) share = call("clip", {share}, {{"min", eps}, {"max", 1 - eps}});
  store(allocated(context, out), "log", {share / (1 - share)});
}

// A Chebyshev fit to erfc(a) * exp(a^2) * (1 + 2a) in (a - 4) / (a + 4), from the highest power
// down. Beyond the end of its range, erfc is too small for a float64.
constexpr double kErfcEnd = 28;
constexpr double kErfcFit[] = {
    -8.9062086639346223e-9, -9.4562715249156916e-9,  1.0181247475149971e-7,
    5.883230632914435e-8,   -8.1876625629157856e-7,  3.0994402010831545e-7,
    5.7068274750682637e-6,  -1.1232086023404734e-5,  -2.4398609353512904e-5,
    0.00015062567141369432, -0.00019925669640425624, -0.00075777430616933707,
    0.0050319699523291529,  -0.016197733895959855,   0.037167515542420758,
    -0.06633036582729279,   0.093732834997984629,    -0.10103906603558063,
    0.068097054254702127,   0.015379652102606133,    -0.13962111684056255,
    1.2329951186255526};

void erfc_op(Context context, TensorRef x, TensorMut out) {
  const Value value = widened(x);
  const Value size = minimum(abs(value), kErfcEnd);
  const Value t = (size + -4) / (size + 4);
  Value fit = constant(t, 0);
  for (const double coefficient : kErfcFit) fit = fit * t + coefficient;
  // exp would magnify the rounding of a square, but that of the leading bits is exact.
  const Value leading = floor(size * 64) * (1.0 / 64);
  const Value tail =
      fit / (size * 2 + 1) * exp((leading - size) * (leading + size)) * exp(-leading * leading);
  store(allocated(context, out), "where", {value < 0.5, 1 - erf(value), tail});
}

// The first guess is Winitzki's, which is within 0.4%. Each of Halley's steps then cubes the error.
void erfinv_op(Context context, TensorRef x, TensorMut out) {
  const Value value = widened(x);
  const Value size = abs(value), to_one = 1 - size;
  const Value is_near_zero = size < 0.5;
  const Value logarithm =
      where(is_near_zero, call("log1p", {-size * size}), log(to_one * (size + 1)));
  const Value middle = logarithm * 0.5 + 4.33;
  const Value excess = logarithm * -6.8;
  Value root = sqrt(excess / (sqrt(middle * middle + excess) + middle));
  for (int steps = value.dtype() == PD_DTYPE_FLOAT64 ? 3 : 2; steps > 0; --steps) {
    const Value error = where(is_near_zero, erf(root) - size, to_one - call("erfc", {root}));
    root = root - error / (exp(-root * root) * M_2_SQRTPI + root * error);
  }
  store(allocated(context, out), "copysign", {where(size == 1, INFINITY, root), value});
}

void hypot_op(Context context, TensorRef x, TensorRef y, TensorMut out) {
  const Value first = abs(widened(x)), second = abs(widened(y));
  const Value longer = maximum(first, second);
  const Value ratio = where(longer == 0, 0, minimum(first, second) / longer);
  const Value is_infinite = (first == INFINITY) | (second == INFINITY);
  store(allocated(context, out), where(is_infinite, INFINITY, longer * sqrt(ratio * ratio + 1)));
}

}  // namespace

void define_math(Plugin& plugin) {
  const std::string powers = "exp log floor clip add subtract multiply ";
  define<integer_pow, int32_t, int64_t>(
      plugin, "elementwise_pow",
      "abs multiply bitwise_and equal not_equal less_than where bitwise_and:bool");
  define_on_bits<float_pow>(
      plugin, "elementwise_pow",
      powers + "abs divide equal less_than where bitwise_and:bool bitwise_not:bool",
      {"bitwise_and", "equal", "less_than"});
  define<erfc_op>(plugin, "erfc",
                  "erf exp floor abs minimum add subtract multiply divide less_than where");
  define<erfinv_op>(plugin, "erfinv",
                    "erf erfc exp log log1p sqrt abs copysign add subtract multiply divide equal "
                    "less_than where");
  define<exp2_op>(plugin, "exp2", powers);
  define<expm1_op>(plugin, "expm1", "exp tanh add multiply");
  define<hypot_op>(plugin, "hypot",
                   "sqrt abs maximum minimum add multiply divide equal where bitwise_or:bool");
  define<log10_op>(plugin, "log10", "log floor abs add subtract multiply less_than where");
  define<log1p_op>(plugin, "log1p", "log add multiply divide equal where");
  define<log2_op>(plugin, "log2", powers);
  define<logaddexp_op>(plugin, "logaddexp",
                       "exp log1p abs maximum add subtract multiply equal where");
  define<logit_op>(plugin, "logit", "log clip subtract divide");
  define<reciprocal_op>(plugin, "reciprocal", "divide:key fill:key");
  define<rsqrt_op>(plugin, "rsqrt", "sqrt divide");
  define<xlogy_op>(plugin, "xlogy", "log log1p multiply equal where bitwise_and:bool");
}

}  // namespace pd::composite
