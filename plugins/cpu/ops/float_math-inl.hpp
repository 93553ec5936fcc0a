// The mathematical functions and activations on vectors of float. Polynomials with decimal
// coefficients are fits that minimise the greatest relative error.

// The guard flips with each target, so that every target gets its own copy.
#if defined(PDPLUG_PLUGINS_COMMON_HOST_OPS_FLOAT_MATH_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PDPLUG_PLUGINS_COMMON_HOST_OPS_FLOAT_MATH_INL_HPP
#undef PDPLUG_PLUGINS_COMMON_HOST_OPS_FLOAT_MATH_INL_HPP
#else
#define PDPLUG_PLUGINS_COMMON_HOST_OPS_FLOAT_MATH_INL_HPP
#endif

#include "common/functions.hpp"
#include "cpu/vectors-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace pd::plugins::host::HWY_NAMESPACE {

HWY_INLINE Floats all(float value) { return hn::Set(FloatTag(), value); }

// These keep a NaN, which hn::Min and hn::Max promise only on x86, and as their second operand.
HWY_INLINE Floats at_most(Floats x, float limit) {
  if (HWY_ARCH_X86) return hn::Min(all(limit), x);
  return hn::IfThenElse(hn::Gt(x, all(limit)), all(limit), x);
}

HWY_INLINE Floats at_least(Floats x, float limit) {
  if (HWY_ARCH_X86) return hn::Max(all(limit), x);
  return hn::IfThenElse(hn::Lt(x, all(limit)), all(limit), x);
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
  Ints exponent;  // n + bias in the low bits
  Floats fraction;
};

// For |x| up to a few hundred.
HWY_INLINE Exponential split_exp(Floats x, float bias) {
  // Adding this leaves no room for a fraction.
  const Floats rounder = all(0x1.8p23F + bias);
  const Floats rounded = hn::MulAdd(x, all(1.44269504F), rounder);
  const Floats n = hn::Sub(rounded, rounder);
  // log(2) in two parts, of which the first times n is exact.
  const Floats r = hn::NegMulAdd(n, all(1.42860682e-6F), hn::NegMulAdd(n, all(0x1.62e4p-1F), x));
  const Floats square = hn::Mul(r, r);
  const Floats curve = hn::MulAdd(polynomial(r, 0.00138825213F, 0.00836656988F, 0.0416672006F),
                                  square, polynomial(r, 0.166665435F, 0.49999997F));
  return {as_ints(rounded), hn::MulAdd(square, curve, r)};
}

// 2^(e - 127), where e is the low 9 bits. It is 0 if they are.
HWY_INLINE Floats power_of_two(Ints exponent) { return as_floats(hn::ShiftLeft<23>(exponent)); }

// What lifted_exp's results must be multiplied by.
inline constexpr float exp_lowering = 0x1p-32F;

// exp(x) * 2^32, for x up to 0. It is never subnormal, which some processors are slow to make, and
// is exactly 0 where exp(x) is far below the least float.
HWY_INLINE Floats lifted_exp(Floats x) {
  const Exponential e = split_exp(at_least(x, -110.2F), 127 + 32);
  const Floats power = power_of_two(e.exponent);
  return hn::MulAdd(e.fraction, power, power);
}

// 2^n may not be a normal float, so it is applied in two halves.
HWY_INLINE Floats apply(Exp, Floats x) {
  const Exponential e = split_exp(at_least(at_most(x, 89), -110), 2 * 127);
  const Ints half = hn::ShiftRight<1>(e.exponent);
  const Floats power = power_of_two(half);
  return hn::Mul(hn::MulAdd(e.fraction, power, power), power_of_two(hn::Sub(e.exponent, half)));
}

// x = 2^n * m, with m within a factor of sqrt(2) of 1. Then log(m) = 2 atanh((m - 1) / (m + 1)).
HWY_INLINE Floats apply(Log, Floats x) {
  const auto tiny = hn::Lt(x, all(0x1p-126F));
  const Ints bits = as_ints(hn::IfThenElse(tiny, hn::Mul(x, all(0x1p23F)), x));
  const Ints shift = hn::ShiftRight<23>(hn::Sub(bits, as_ints(all(0.70710678F))));
  const Floats n = hn::Sub(hn::ConvertTo(FloatTag(), shift), hn::IfThenElseZero(tiny, all(23)));
  const Floats m = as_floats(hn::Sub(bits, hn::ShiftLeft<23>(shift)));
  const Floats f = hn::Sub(m, all(1));
  const Floats s = hn::Div(f, hn::Add(m, all(1)));
  const Floats z = hn::Mul(s, s);
  // 2s = f - s * f, which starts from the exact f.
  const Floats series = polynomial(z, 2.F / 9, 2.F / 7, 2.F / 5, 2.F / 3);
  const Floats log_m = hn::MulAdd(s, hn::MulSub(z, series, f), f);
  const Floats result = hn::MulAdd(n, all(0.693147181F), log_m);
  const Floats at_edge = hn::IfThenElse(hn::Eq(x, all(0)), all(-INFINITY), all(NAN));
  return hn::IfThenElse(hn::Gt(x, all(0)), hn::IfThenElse(hn::IsInf(x), x, result), at_edge);
}

// t / (t + 2), where t = exp(2|x|) - 1 is found without cancelling.
HWY_INLINE Floats apply(Tanh, Floats x) {
  const Floats size = at_most(hn::Abs(x), 10);
  const Exponential e = split_exp(hn::Add(size, size), 127);
  const Floats power = power_of_two(e.exponent);
  const Floats t = hn::MulAdd(e.fraction, power, hn::Sub(power, all(1)));
  return hn::CopySignToAbs(hn::Div(t, hn::Add(t, all(2))), x);
}

HWY_INLINE Floats one_plus_exp(Floats x) { return hn::Add(all(1), apply(Exp{}, x)); }

HWY_INLINE Floats apply(Sigmoid, Floats x) { return hn::Div(all(1), one_plus_exp(hn::Neg(x))); }

HWY_INLINE Floats apply(Silu, Floats x) { return hn::Div(x, one_plus_exp(hn::Neg(x))); }

HWY_INLINE Floats apply(SiluGrad, Floats x, Floats out_grad) {
  const Floats gate = apply(Sigmoid{}, x);
  return hn::Mul(hn::Mul(out_grad, gate), hn::MulAdd(x, hn::Sub(all(1), gate), all(1)));
}

// Highway's sine and cosine are precise only up to this angle.
inline constexpr float max_vector_angle = 39000;

// Returns `result`, with Op's plain function in place of it for the angles beyond that.
template <class Op>
HWY_INLINE Floats with_large_angles(Floats x, Floats result) {
  if (hn::AllFalse(FloatTag(), hn::Gt(hn::Abs(x), all(max_vector_angle)))) return result;
  float angles[float_lanes];
  float results[float_lanes];
  hn::StoreU(x, FloatTag(), angles);
  hn::StoreU(result, FloatTag(), results);
  for (int64_t i = 0; i < float_lanes; ++i) {
    if (std::fabs(angles[i]) > max_vector_angle) results[i] = Op{}(angles[i]);
  }
  return hn::LoadU(FloatTag(), results);
}

HWY_INLINE Floats apply(Sin, Floats x) {
  // Highway would turn -0 into 0.
  return with_large_angles<Sin>(x, hn::IfThenElse(hn::Eq(x, all(0)), x, hn::Sin(FloatTag(), x)));
}

HWY_INLINE Floats apply(Cos, Floats x) { return with_large_angles<Cos>(x, hn::Cos(FloatTag(), x)); }

// The normal distribution's tail beyond a is exp(-a^2 / 2) times a smooth function of t.
HWY_INLINE Floats normal_tail(Floats size) {
  const Floats a = at_most(size, 20);
  const Floats t = hn::Div(all(1), hn::MulAdd(a, all(0.3125F), all(1)));
  const Floats smooth =
      hn::Mul(hn::Mul(t, all(exp_lowering)),
              polynomial(t, 0.0353395455F, -0.135852009F, 0.140446201F, -0.0046083685F,
                         0.105449356F, 0.109657317F, 0.124905892F, 0.124662168F));
  // The exponential would magnify the square's rounding error, so that is found and applied too.
  const Floats minus_half = hn::Mul(a, all(-0.5F));
  const Floats exponent = hn::Mul(minus_half, a);
  const Floats lost = hn::MulSub(minus_half, a, exponent);
  return hn::Mul(lifted_exp(exponent), hn::MulAdd(smooth, lost, smooth));
}

// Below 1, it would cancel to take the tails from 1.
HWY_INLINE Floats apply(Erf, Floats x) {
  const Floats size = hn::Abs(x);
  const Floats near =
      hn::Mul(size, polynomial(hn::Mul(x, x), 7.87587506e-5F, -0.000801686429F, 0.00518908742F,
                               -0.026854212F, 0.112835947F, -0.376126267F, 1.12837917F));
  const Floats far =
      hn::NegMulAdd(normal_tail(hn::Mul(at_most(size, 5), all(1.41421356F))), all(2), all(1));
  return hn::CopySign(hn::IfThenElse(hn::Lt(size, all(1)), near, far), x);
}

HWY_INLINE Floats apply(Gelu<NormalGate>, Floats x) {
  const Floats tail = normal_tail(hn::Abs(x));
  return hn::Mul(x, hn::IfThenElse(hn::Lt(x, all(0)), tail, hn::Sub(all(1), tail)));
}

HWY_INLINE Floats apply(Gelu<TanhGate>, Floats x) {
  const Floats factor = polynomial(hn::Mul(x, x), static_cast<float>(-TanhGate::cubic),
                                   static_cast<float>(-TanhGate::linear));
  return hn::Div(x, one_plus_exp(hn::Mul(x, factor)));
}

}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
