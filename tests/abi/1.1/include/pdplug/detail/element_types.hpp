// The element types that C++17 lacks. <pdplug/numeric.hpp> is the header to include.
#ifndef PDPLUG_DETAIL_ELEMENT_TYPES_HPP
#define PDPLUG_DETAIL_ELEMENT_TYPES_HPP

#include <pdplug/detail/float_format.hpp>

#include <type_traits>

namespace pd {

// A 16- or 8-bit float. It only stores: arithmetic happens in float, by the implicit conversion,
// and `T(x + y)` rounds the result back by the rule of pd::convert.
template <class FloatFormat>
struct SmallFloat {
  using Format = FloatFormat;
  using Bits = typename Format::Bits;

  Bits bits;

  SmallFloat() = default;

  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  PD_HOST_DEVICE explicit SmallFloat(T value)
      : bits(detail::round_to_format<Format>(detail::rounding_proxy(value))) {}

  template <class Other>
  PD_HOST_DEVICE explicit SmallFloat(SmallFloat<Other> value)
      : SmallFloat(static_cast<float>(value)) {}

  PD_HOST_DEVICE static constexpr SmallFloat from_bits(Bits pattern) {
    SmallFloat result{};
    result.bits = pattern;
    return result;
  }

  PD_HOST_DEVICE operator float() const { return detail::widen_to_float<Format>(bits); }
};

using float16 = SmallFloat<detail::Float16Format>;
using bfloat16 = SmallFloat<detail::BFloat16Format>;
using float8_e4m3fn = SmallFloat<detail::Float8E4M3FNFormat>;
using float8_e5m2 = SmallFloat<detail::Float8E5M2Format>;

namespace detail {

// A product that the compiler cannot fuse into a following sum, whatever its flags. Fusing would
// make a result depend on the device.
template <class Real>
PD_HOST_DEVICE inline Real rounded_product(Real a, Real b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<Real, float>) {
    return __fmul_rn(a, b);
  } else {
    return __dmul_rn(a, b);
  }
#elif defined(__GNUC__) && defined(__x86_64__)
  Real product = a * b;
  __asm__("" : "+x"(product));
  return product;
#else
  const volatile Real product = a * b;
  return product;
#endif
}

}  // namespace detail

// Laid out like std::complex, but usable in device code.
template <class Real>
struct Complex {
  using value_type = Real;

  Real real;
  Real imag;

  Complex() = default;
  PD_HOST_DEVICE constexpr Complex(Real re, Real im = 0) : real(re), imag(im) {}

  PD_HOST_DEVICE friend constexpr Complex operator+(Complex a, Complex b) {
    return {a.real + b.real, a.imag + b.imag};
  }

  // The plain four products, with no attempt to recover an infinity from a NaN.
  PD_HOST_DEVICE friend Complex operator*(Complex a, Complex b) {
    using detail::rounded_product;
    return {rounded_product(a.real, b.real) - rounded_product(a.imag, b.imag),
            rounded_product(a.real, b.imag) + rounded_product(a.imag, b.real)};
  }

  PD_HOST_DEVICE friend constexpr bool operator==(Complex a, Complex b) {
    return a.real == b.real && a.imag == b.imag;
  }
  PD_HOST_DEVICE friend constexpr bool operator!=(Complex a, Complex b) { return !(a == b); }
};

using complex64 = Complex<float>;
using complex128 = Complex<double>;

template <class T>
inline constexpr bool is_small_float = false;
template <class Format>
inline constexpr bool is_small_float<SmallFloat<Format>> = true;

template <class T>
inline constexpr bool is_complex = false;
template <class Real>
inline constexpr bool is_complex<Complex<Real>> = true;

}  // namespace pd

#endif
