// The circular and hyperbolic functions, and their inverses.
#include "composite/float_bits.hpp"

namespace pd::composite {
namespace {

// The composite of an op that is `Function` of its one input, computed in float32 at least.
template <Value (*Function)(const Value&)>
void widely(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), Function(widened(x)));
}

Value tangent(const Value& x) { return sin(x) / cos(x); }

Value cardinal_sine(const Value& x) {
  const Value angle = x * M_PI;
  return where(x == 0, 1, sin(angle) / angle);
}

// For a slope from 0 to 1. The first guess is within 0.005. Each step adds the tangent of the
// error, and so cubes the error.
Value angle_of_slope(const Value& slope) {
  Value angle = slope / (slope * slope * 0.28 + 1);
  for (int steps = slope.dtype() == PD_DTYPE_FLOAT64 ? 2 : 1; steps > 0; --steps) {
    const Value sine = sin(angle), cosine = cos(angle);
    angle = angle + (slope * cosine - sine) / (slope * sine + cosine);
  }
  return angle;
}

void atan2_op(Context context, TensorRef x, TensorRef y, TensorMut out) {
  const Value up = widened(x), along = widened(y);
  const Value height = abs(up), width = abs(along);
  // Two zeros or two infinities have no quotient.
  const Value slope = where(height == width, where(height == 0, height, 1),
                            minimum(height, width) / maximum(height, width));
  Value angle = angle_of_slope(slope);
  angle = where(height > width, M_PI_2 - angle, angle);
  angle = where(has_sign_bit(along), M_PI - angle, angle);
  store(allocated(context, out), "copysign", {angle, up});
}

// The other side of a right triangle whose hypotenuse is 1.
Value other_side(const Value& side) { return sqrt((1 - side) * (1 + side)); }

Value arcsine(const Value& x) { return call("atan2", {x, other_side(x)}); }
Value arccosine(const Value& x) { return call("atan2", {other_side(x), x}); }
Value arctangent(const Value& x) { return call("atan2", {x, constant(x, 1)}); }

// exp(|x|) overflows before the result does, and its square root does not.
Value hyperbolic_cosine(const Value& x) {
  const Value root = exp(abs(x) * 0.5);
  return root * 0.5 * root + 0.5 / (root * root);
}

Value hyperbolic_sine(const Value& x) { return tanh(x) * call("cosh", {x}); }

// The inverse of sinh or cosh, which is log1p(excess). For a huge `x`, where the excess would
// overflow, it is log(2x).
Value inverse_hyperbolic(const Value& x, const Value& excess) {
  return where(x > 1e9, log(x) + M_LN2, call("log1p", {excess}));
}

Value inverse_sinh(const Value& x) {
  const Value size = abs(x), square = x * x;
  return call("copysign", {inverse_hyperbolic(size, size + square / (sqrt(square + 1) + 1)), x});
}

Value inverse_cosh(const Value& x) {
  const Value above_one = x + -1;
  return inverse_hyperbolic(x, above_one + sqrt(above_one) * sqrt(x + 1));
}

Value inverse_tanh(const Value& x) {
  const Value size = abs(x);
  return call("copysign", {call("log1p", {size / (1 - size) * 2}) * 0.5, x});
}

}  // namespace

void define_trigonometry(Plugin& plugin) {
  define<widely<arccosine>>(plugin, "acos", "atan2 sqrt add subtract multiply");
  define<widely<inverse_cosh>>(plugin, "acosh", "log log1p sqrt add multiply less_than where");
  define<widely<arcsine>>(plugin, "asin", "atan2 sqrt add subtract multiply");
  define<widely<inverse_sinh>>(plugin, "asinh",
                               "log log1p sqrt abs copysign add multiply divide less_than where");
  define<widely<arctangent>>(plugin, "atan", "atan2");
  define_on_bits<atan2_op>(
      plugin, "atan2",
      "sin cos abs copysign minimum maximum add subtract multiply divide equal less_than where",
      {"less_than"});
  define<widely<inverse_tanh>>(plugin, "atanh", "log1p abs copysign subtract multiply divide");
  define<widely<hyperbolic_cosine>>(plugin, "cosh", "exp abs add multiply divide");
  define<widely<cardinal_sine>>(plugin, "sinc", "sin multiply divide equal where");
  define<widely<hyperbolic_sine>>(plugin, "sinh", "tanh cosh multiply");
  define<widely<tangent>>(plugin, "tan", "sin cos divide");
}

}  // namespace pd::composite
