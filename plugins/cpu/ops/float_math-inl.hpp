// The mathematical functions and activations on vectors of float. Polynomials with decimal
// coefficients are fits that minimise the greatest relative error.

// The guard flips with each target, so that every target gets its own copy.
#if defined(PDPLUG_PLUGINS_CPU_OPS_FLOAT_MATH_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PDPLUG_PLUGINS_CPU_OPS_FLOAT_MATH_INL_HPP
#undef PDPLUG_PLUGINS_CPU_OPS_FLOAT_MATH_INL_HPP
#else
#define PDPLUG_PLUGINS_CPU_OPS_FLOAT_MATH_INL_HPP
#endif

#include "common/functions.hpp"
#include "cpu/vectors-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace pd::plugins::host::HWY_NAMESPACE {

HWY_INLINE Floats all(float value) { return hn::Set(FloatTag(), value); }

// The functions that are templates also take a vector of double, as V.
template <class V>
using Lane = hn::TFromV<V>;

template <class V>
HWY_INLINE V all_of(Lane<V> value) {
  return hn::Set(hn::DFromV<V>(), value);
}

// These keep a NaN, which hn::Min and hn::Max promise only on x86, and as their second operand.
template <class V>
HWY_INLINE V at_most(V x, Lane<V> limit) {
  if (HWY_ARCH_X86) return hn::Min(all_of<V>(limit), x);
  return hn::IfThenElse(hn::Gt(x, all_of<V>(limit)), all_of<V>(limit), x);
}

HWY_INLINE Floats at_least(Floats x, float limit) {
  if (HWY_ARCH_X86) return hn::Max(all(limit), x);
  return hn::IfThenElse(hn::Lt(x, all(limit)), all(limit), x);
}

// The coefficients run from the highest power down.
template <class V, class... Rest>
HWY_INLINE V polynomial(V x, Lane<V> first, Rest... rest) {
  V sum = all_of<V>(first);
  ((sum = hn::MulAdd(sum, x, all_of<V>(rest))), ...);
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
template <class Op, class V>
HWY_INLINE V with_large_angles(V x, V result) {
  const hn::DFromV<V> d;
  if (HWY_LIKELY(hn::AllFalse(d, hn::Gt(hn::Abs(x), all_of<V>(max_vector_angle))))) return result;
  constexpr size_t lanes = hn::MaxLanes(d);
  Lane<V> angles[lanes];
  Lane<V> results[lanes];
  hn::StoreU(x, d, angles);
  hn::StoreU(result, d, results);
  for (size_t i = 0; i < lanes; ++i) {
    if (std::fabs(angles[i]) > max_vector_angle) results[i] = Op{}(angles[i]);
  }
  return hn::LoadU(d, results);
}

template <class V>
HWY_INLINE V apply(Sin, V x) {
  const hn::DFromV<V> d;
  // Highway would turn -0 into 0.
  return with_large_angles<Sin>(x, hn::IfThenElse(hn::Eq(x, hn::Zero(d)), x, hn::Sin(d, x)));
}

template <class V>
HWY_INLINE V apply(Cos, V x) {
  return with_large_angles<Cos>(x, hn::Cos(hn::DFromV<V>(), x));
}

// Below 1, erf(x) / x is a polynomial in x^2. From there until erf rounds to 1, the fourth root of
// 1 - erf(x) is a polynomial in x - 1, which saves an exponential. That fit is closest at its far
// end, so that the result there is exactly 1.
template <class V>
HWY_INLINE V apply(Erf, V x) {
  constexpr bool is_double = std::is_same_v<Lane<V>, double>;
  const V one = all_of<V>(1);
  const V size = at_most(hn::Abs(x), is_double ? 6 : 4);
  const V square = hn::Mul(size, size);
  const V excess = hn::Sub(size, one);
  V ratio, root;
  if constexpr (is_double) {
    ratio =
        polynomial(square, -7.7793404498800515e-10, 1.3710909362006266e-8, -1.6206296712818248e-7,
                   1.6447129254962108e-6, -1.4924712106014738e-5, 0.00012055293566207375,
                   -0.00085483259289379435, 0.0052239776061101519, -0.026866170643110385,
                   0.11283791670944177, -0.37612638903183519, 1.1283791670955126);
    root = polynomial(excess, 1.8581309321011467e-13, -5.3753730433177588e-12,
                      5.9272889471822227e-11, -2.2871859675914967e-10, -1.0359775505300148e-9,
                      1.3475605774043901e-8, -3.5752733357776764e-8, -8.4273930729969725e-8,
                      1.8251622026345105e-7, 3.7191741163451465e-6, -9.5837285521771358e-6,
                      -7.334930890934313e-5, 0.00029608938262107261, 0.00077680403534281787,
                      -0.0049308319102306969, -0.0040309791613557115, 0.05089054939525541,
                      0.0043157217282321791, -0.41548532216165842, 0.6297695139034099);
  } else {
    ratio = polynomial(square, 7.87587506e-5F, -0.000801686429F, 0.00518908742F, -0.026854212F,
                       0.112835947F, -0.376126267F, 1.12837917F);
    root = polynomial(excess, -0.000166544762F, 0.00187925261F, -0.00629258827F, -0.00311644023F,
                      0.0505684966F, 0.00436872202F, -0.41548844F, 0.629769542F);
  }
  const V root_squared = hn::Mul(root, root);
  const V far = hn::NegMulAdd(root_squared, root_squared, one);
  return hn::CopySign(hn::IfThenElse(hn::Lt(size, one), hn::Mul(size, ratio), far), x);
}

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
