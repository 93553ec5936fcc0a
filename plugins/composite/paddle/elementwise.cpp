// Elementwise arithmetic that is not built in, or that means something else there.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

void square(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), "multiply", {x, x});
}

void div_scale(Context context, TensorRef x, Scalar scale, TensorMut out) {
  const Value value = widened(x);
  store(allocated(context, out), "divide", {value, constant(value, scale)});
}

void increment(Context context, TensorRef x, float step, TensorMut out) {
  const Value value = widened(x);
  store(allocated(context, out), "add", {value, constant(value, step)});
}

void trunc_divide(Context context, TensorRef x, TensorRef y, TensorMut out) {
  const Value quotient = widened(x) / widened(y);
  store(allocated(context, out), is_float(x.dtype()) ? call("trunc", {quotient}) : quotient);
}

// The built-in op takes a `min` that is above `max`.
void checked_clip(Context context, TensorRef x, Scalar min, Scalar max, TensorMut out) {
  require(min.to<double>() <= max.to<double>(), "max should be greater than or equal to min, but ",
          "min is ", min.to<double>(), " and max is ", max.to<double>());
  store(allocated(context, out), "clip", {x}, {Number(min).named("min"), Number(max).named("max")});
}

// The built-in op gives 0 for NaN.
void sign_or_nan(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), "where", {call("isnan", {x}), x, call("sign", {x})});
}

// A number wins over NaN.
template <bool IsMax>
void extreme_number(Context context, TensorRef x, TensorRef y, TensorMut out) {
  const Value first = x, second = y;
  const Value takes_x = (IsMax ? first >= second : first <= second) | call("not_equal", {y, y});
  store(allocated(context, out), "where", {takes_x, first, second});
}

void heaviside(Context context, TensorRef x, TensorRef y, TensorMut out) {
  const Value value = x;
  store(allocated(context, out), "where", {value == 0, y, where(value > 0, constant(x, 1), 0)});
}

void rounded_integers(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), x);
}

// Paddle leaves an integer as it is, even for negative `decimals`.
void round_integers(Context context, TensorRef x, int32_t, TensorMut out) {
  rounded_integers(context, x, out);
}

void bitwise_left_shift(Context context, TensorRef x, TensorRef y, bool, TensorMut out) {
  store(allocated(context, out), "left_shift", {x, y});
}

// A shift that is not arithmetic clears the copies of the sign.
void bitwise_right_shift(Context context, TensorRef x, TensorRef y, bool is_arithmetic,
                         TensorMut out) {
  if (is_arithmetic) return store(allocated(context, out), "right_shift", {x, y});
  const Value places = y;
  const auto bits = static_cast<int64_t>(8 * size_of(x.dtype()));
  const Value kept = ~call("left_shift", {~constant(x, 0), bits - places});
  store(allocated(context, out),
        where((places < 0) | (places > bits), 0, call("right_shift", {x, y}) & kept));
}

}  // namespace

void define_elementwise(Plugin& plugin) {
  using Integers = plugins::IntegerTypes;
  const std::string of_one = "(Tensor x) -> (Tensor out)";
  const std::string of_two = "(Tensor x, Tensor y) -> (Tensor out)";
  const std::string of_shift = "(Tensor x, Tensor y, bool is_arithmetic) -> (Tensor out)";
  const std::string choosing = "less_equal:key not_equal:key bitwise_or:bool where:key";
  constexpr uint32_t kFlags = PD_OP_ELEMENTWISE;
  define<square, Numbers>(plugin, "square" + of_one, "multiply:key", kFlags);
  define<div_scale, Floats>(plugin, "div_scale(Tensor x, Scalar scale) -> (Tensor out)", "divide",
                            kFlags);
  define<increment, Numbers>(plugin, "increment(Tensor x, float value) -> (Tensor out)", "add",
                             kFlags);
  define<trunc_divide, Numbers>(plugin, "trunc_divide" + of_two, "divide trunc", kFlags);
  define<checked_clip, Numbers>(plugin, "clip(Tensor x, Scalar min, Scalar max) -> (Tensor out)",
                                "clip:key", kFlags);
  define<sign_or_nan, Floats>(plugin, "sign" + of_one, "sign:key isnan:key where:key", kFlags);
  define<extreme_number<true>, Numbers>(plugin, "fmax" + of_two, choosing, kFlags);
  define<extreme_number<false>, Numbers>(plugin, "fmin" + of_two, choosing, kFlags);
  define<heaviside, Numbers>(plugin, "heaviside" + of_two,
                             "equal:key less_than:key where:key fill:key", kFlags);
  for (const char* name : {"ceil", "floor", "trunc"})
    define<rounded_integers, Integers>(plugin, name + of_one, "");
  define<round_integers, Integers>(plugin, "round(Tensor x, int decimals) -> (Tensor out)", "");
  define<bitwise_left_shift, Integers>(plugin, "bitwise_left_shift" + of_shift, "left_shift",
                                       kFlags);
  define<bitwise_right_shift, Integers>(
      plugin, "bitwise_right_shift" + of_shift,
      "left_shift right_shift subtract less_than bitwise_and bitwise_not bitwise_or:bool where",
      kFlags);
}

}  // namespace pd::composite::paddle
