// Paddle's 16-bit floats. Unlike pd::float16 they have arithmetic, which rounds at every step.
#ifndef PDPLUG_DETAIL_PHI_HALF_H
#define PDPLUG_DETAIL_PHI_HALF_H

#include <pdplug/detail/element_types.hpp>

#include <cmath>
#include <limits>
#include <ostream>

namespace phi::dtype {

template <class Format>
struct Half {
  uint16_t x;  // the bits

  Half() = default;
  template <class T, class = decltype(static_cast<float>(std::declval<const T&>()))>
  explicit Half(const T& value) {
    if constexpr (std::is_class_v<T> || std::is_enum_v<T>) {
      x = pd::SmallFloat<Format>(static_cast<float>(value)).bits;
    } else {
      x = pd::SmallFloat<Format>(value).bits;
    }
  }
  template <class T, class = decltype(static_cast<float>(std::declval<const T&>()))>
  Half& operator=(const T& value) {
    return *this = Half(value);
  }
  static constexpr Half from_bits(unsigned bits) {
    Half result{};
    result.x = static_cast<uint16_t>(bits);
    return result;
  }

  operator float() const { return pd::SmallFloat<Format>::from_bits(x); }

  // Comparisons need nothing here: they go through float.
#define PD_DETAIL_OPERATOR(sign)                                                     \
  friend Half operator sign(Half a, Half b) { return Half(float(a) sign float(b)); } \
  friend Half& operator sign## = (Half & a, Half b) { return a = a sign b; }
  PD_DETAIL_OPERATOR(+)
  PD_DETAIL_OPERATOR(-)
  PD_DETAIL_OPERATOR(*)
  PD_DETAIL_OPERATOR(/)
#undef PD_DETAIL_OPERATOR
  friend Half operator-(Half a) { return from_bits(a.x ^ 0x8000U); }
  friend std::ostream& operator<<(std::ostream& out, Half a) { return out << float(a); }
};

using float16 = Half<pd::detail::Float16Format>;
using bfloat16 = Half<pd::detail::BFloat16Format>;

inline float16 raw_uint16_to_float16(uint16_t bits) { return float16::from_bits(bits); }
inline bfloat16 raw_uint16_to_bfloat16(uint16_t bits) { return bfloat16::from_bits(bits); }

template <class Format>
bool isnan(Half<Format> a) {
  return std::isnan(float(a));
}
template <class Format>
bool isinf(Half<Format> a) {
  return std::isinf(float(a));
}
template <class Format>
bool isfinite(Half<Format> a) {
  return std::isfinite(float(a));
}
template <class Format>
Half<Format> abs(Half<Format> a) {
  return Half<Format>::from_bits(a.x & Format::magnitude_mask);
}

}  // namespace phi::dtype

// NOLINTBEGIN(bugprone-std-namespace-modification): kernels written for Paddle branch on these.
namespace std {

using phi::dtype::abs;

template <class Format>
struct is_floating_point<phi::dtype::Half<Format>> : true_type {};
template <class Format>
struct is_signed<phi::dtype::Half<Format>> : true_type {};
template <class Format>
struct is_unsigned<phi::dtype::Half<Format>> : false_type {};

template <class Format>
struct numeric_limits<phi::dtype::Half<Format>> : numeric_limits<float> {
  using T = phi::dtype::Half<Format>;
  static constexpr int digits = Format::mantissa_bits + 1;
  static constexpr int max_exponent = Format::bias + 1;
  static constexpr int min_exponent = 3 - max_exponent;
  // 30103 / 100000 is the logarithm of 2.
  static constexpr int digits10 = (digits - 1) * 30103 / 100000;
  static constexpr int max_digits10 = digits * 30103 / 100000 + 2;
  static constexpr int max_exponent10 = max_exponent * 30103 / 100000;
  static constexpr int min_exponent10 = (min_exponent - 1) * 30103 / 100000;

  static constexpr T min() { return T::from_bits(Format::smallest_normal); }
  static constexpr T max() { return T::from_bits(Format::largest - 1); }
  static constexpr T lowest() { return T::from_bits(max().x | 0x8000U); }
  static constexpr T epsilon() {
    return T::from_bits((Format::bias - Format::mantissa_bits) << Format::mantissa_bits);
  }
  static constexpr T round_error() {
    return T::from_bits((Format::bias - 1) << Format::mantissa_bits);
  }
  static constexpr T infinity() { return T::from_bits(Format::largest); }
  static constexpr T quiet_NaN() { return T::from_bits(Format::nan); }
  static constexpr T signaling_NaN() { return T::from_bits(Format::largest + 1); }
  static constexpr T denorm_min() { return T::from_bits(1); }
};

}  // namespace std
// NOLINTEND(bugprone-std-namespace-modification)

#endif
