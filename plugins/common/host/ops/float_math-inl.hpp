// exp, tanh and gelu on vectors of float. The polynomials are fits that minimise the greatest
// relative error.

// The guard flips with each target, so that every target gets its own copy.
#if defined(PDPLUG_PLUGINS_COMMON_HOST_OPS_FLOAT_MATH_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PDPLUG_PLUGINS_COMMON_HOST_OPS_FLOAT_MATH_INL_HPP
#undef PDPLUG_PLUGINS_COMMON_HOST_OPS_FLOAT_MATH_INL_HPP
#else
#define PDPLUG_PLUGINS_COMMON_HOST_OPS_FLOAT_MATH_INL_HPP
#endif

#include "common/functions.hpp"
#include "common/host/small_float-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pd::plugins::host::HWY_NAMESPACE {

HWY_INLINE Floats all(float value) { return hn::Set(FloatTag(), value); }

// Unlike hn::Min, this keeps a NaN on every target.
HWY_INLINE Floats at_most(Floats x, float limit) {
  return hn::IfThenElse(hn::Gt(x, all(limit)), all(limit), x);
}

// The coefficients run from the highest power down.
template <class... Rest>
HWY_INLINE Floats polynomial(Floats x, float first, Rest... rest) {
  Floats sum = all(first);
  ((sum = hn::MulAdd(sum, x, all(rest))), ...);
  return sum;
}

// exp(x) = 2^n * (1 + fraction)
struct Exponential {
  Floats n;
  Floats fraction;
};

// For |x| up to a few hundred.
HWY_INLINE Exponential split_exp(Floats x) {
  // Adding this leaves no room for a fraction.
  const Floats rounder = all(0x1.8p23F);
  const Floats n = hn::Sub(hn::MulAdd(x, all(1.44269504F), rounder), rounder);
  // log(2) in two parts, of which the first times n is exact.
  const Floats r = hn::NegMulAdd(n, all(1.42860682e-6F), hn::NegMulAdd(n, all(0x1.62e4p-1F), x));
  const Floats curve =
      polynomial(r, 0.00138825213F, 0.00836656988F, 0.0416672006F, 0.166665435F, 0.49999997F);
  return {n, hn::MulAdd(hn::Mul(r, r), curve, r)};
}

// x * 2^n, for a whole n from -250 to 250, rounded once.
HWY_INLINE Floats times_power_of_two(Floats x, Floats n) {
#if HWY_TARGET == HWY_AVX3
  return hn::MulByFloorPow2(x, n);
#else
  const Ints biased = hn::Add(hn::ConvertInRangeTo(IntTag(), n), splat(2 * 127));
  const Ints half = hn::ShiftRight<1>(biased);
  return hn::Mul(hn::Mul(x, as_floats(hn::ShiftLeft<23>(half))),
                 as_floats(hn::ShiftLeft<23>(hn::Sub(biased, half))));
#endif
}

// exp(x) * factor, for x up to 89 and a factor of moderate size.
HWY_INLINE Floats scaled_exp(Floats x, Floats factor) {
  // Some processors are slow to underflow, and a masked softmax is mostly such lanes.
  const auto vanishes = hn::Lt(x, all(-110));
  const Exponential e = split_exp(hn::IfThenZeroElse(vanishes, x));
  return hn::IfThenZeroElse(vanishes,
                            times_power_of_two(hn::MulAdd(e.fraction, factor, factor), e.n));
}

HWY_INLINE Floats apply(Exp, Floats x) { return scaled_exp(at_most(x, 89), all(1)); }

// t / (t + 2), where t = exp(2|x|) - 1 is found without cancelling.
HWY_INLINE Floats apply(Tanh, Floats x) {
  const Floats size = at_most(hn::Abs(x), 10);
  const Exponential e = split_exp(hn::Add(size, size));
  const Floats power = times_power_of_two(all(1), e.n);
  const Floats t = hn::MulAdd(e.fraction, power, hn::Sub(power, all(1)));
  return hn::CopySignToAbs(hn::Div(t, hn::Add(t, all(2))), x);
}

// The normal distribution's tail beyond a is exp(-a^2 / 2) times a smooth function of t.
HWY_INLINE Floats apply(Gelu<NormalGate>, Floats x) {
  const Floats a = at_most(hn::Abs(x), 20);
  const Floats t = hn::Div(all(1), hn::MulAdd(a, all(0.3125F), all(1)));
  const Floats smooth =
      hn::Mul(t, polynomial(t, 0.0353395455F, -0.135852009F, 0.140446201F, -0.0046083685F,
                            0.105449356F, 0.109657317F, 0.124905892F, 0.124662168F));
  // The exponential would magnify the square's rounding error, so that is found and applied too.
  const Floats minus_half = hn::Mul(a, all(-0.5F));
  const Floats exponent = hn::Mul(minus_half, a);
  const Floats lost = hn::MulSub(minus_half, a, exponent);
  const Floats tail = scaled_exp(exponent, hn::MulAdd(smooth, lost, smooth));
  return hn::Mul(x, hn::IfThenElse(hn::Lt(x, all(0)), tail, hn::Sub(all(1), tail)));
}

HWY_INLINE Floats apply(Gelu<TanhGate>, Floats x) {
  const Floats factor = polynomial(hn::Mul(x, x), static_cast<float>(-TanhGate::cubic),
                                   static_cast<float>(-TanhGate::linear));
  return hn::Div(x, hn::Add(all(1), apply(Exp{}, hn::Mul(x, factor))));
}

}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
