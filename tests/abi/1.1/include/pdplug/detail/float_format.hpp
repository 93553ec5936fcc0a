// The bit layouts of the 16- and 8-bit floats, and the rounding into them.
#ifndef PDPLUG_DETAIL_FLOAT_FORMAT_HPP
#define PDPLUG_DETAIL_FLOAT_FORMAT_HPP

#include <cstdint>
#include <cstring>
#include <type_traits>

// Marks a function that both host code and CUDA device code may call.
#ifndef PD_HOST_DEVICE
#ifdef __CUDACC__
#define PD_HOST_DEVICE __host__ __device__
#else
#define PD_HOST_DEVICE
#endif
#endif

namespace pd::detail {

template <class To, class From>
PD_HOST_DEVICE inline To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  ::memcpy(&to, &from, sizeof to);
  return to;
}

// A sign, an exponent and a mantissa. A format with no infinity spends its top exponent on ordinary
// values, and its only NaN is all ones.
template <class Storage, unsigned ExponentBits, unsigned MantissaBits, bool HasInfinity = true>
struct FloatFormat {
  using Bits = Storage;
  static constexpr unsigned mantissa_bits = MantissaBits;
  static constexpr unsigned sign_shift = ExponentBits + MantissaBits;
  static constexpr unsigned bias = (1U << (ExponentBits - 1)) - 1;
  static constexpr bool has_infinity = HasInfinity;
  static constexpr Bits magnitude_mask = (Bits{1} << sign_shift) - 1;
  static constexpr Bits smallest_normal = Bits{1} << MantissaBits;
  // The greatest magnitude that is not a NaN, which is what an overflow gives.
  static constexpr Bits largest = magnitude_mask - (HasInfinity ? smallest_normal - 1 : 1);
  static constexpr Bits nan = HasInfinity ? largest + smallest_normal / 2 : magnitude_mask;
};

struct Float64Format : FloatFormat<std::uint64_t, 11, 52> {};
struct Float32Format : FloatFormat<std::uint32_t, 8, 23> {};
struct Float16Format : FloatFormat<std::uint16_t, 5, 10> {};
struct BFloat16Format : FloatFormat<std::uint16_t, 8, 7> {};
struct Float8E4M3FNFormat : FloatFormat<std::uint8_t, 4, 3, false> {};
struct Float8E5M2Format : FloatFormat<std::uint8_t, 5, 2> {};

// The constants that move a magnitude between a narrow format and a wider one.
template <class Narrow, class Wide>
struct Rescale {
  using Bits = typename Wide::Bits;
  static constexpr unsigned dropped_bits = Wide::mantissa_bits - Narrow::mantissa_bits;
  static constexpr Bits just_under_half = (Bits{1} << (dropped_bits - 1)) - 1;
  static constexpr Bits rebias = Bits{Wide::bias - Narrow::bias} << Wide::mantissa_bits;
  static constexpr Bits smallest_normal = rebias + Wide::smallest_normal;
  // The power of two whose last place is worth one narrow subnormal step. Adding it to a small
  // value makes the hardware round to a whole number of steps, and leaves that number in the low
  // bits.
  static constexpr Bits anchor = smallest_normal + (Bits{dropped_bits} << Wide::mantissa_bits);
};

// Rounds a float or a double to the nearest value of `Format`, ties to even.
template <class Format, class Real>
PD_HOST_DEVICE inline typename Format::Bits round_to_format(Real value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  // A GPU has one instruction for each of these, with the same result.
  if constexpr (std::is_same_v<Real, float>) {
    unsigned short bits = 0;
    if (std::is_same_v<Format, Float16Format>) {
      asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
      return bits;
    }
    if (std::is_same_v<Format, BFloat16Format>) {
      asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
      return bits;
    }
#if __CUDA_ARCH__ >= 890
    if (std::is_same_v<Format, Float8E4M3FNFormat>) {
      asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(bits) : "f"(value));
      return static_cast<typename Format::Bits>(bits);
    }
#endif
  }
#endif
  using Wide = std::conditional_t<std::is_same_v<Real, float>, Float32Format, Float64Format>;
  using Scale = Rescale<Format, Wide>;
  using Bits = typename Wide::Bits;
  const Bits bits = bit_cast<Bits>(value);
  const Bits magnitude = bits & Wide::magnitude_mask;
  const Bits odd = (magnitude >> Scale::dropped_bits) & 1U;
  Bits result = (magnitude - Scale::rebias + Scale::just_under_half + odd) >> Scale::dropped_bits;
  if constexpr (Scale::rebias != 0) {
    const Real anchored = bit_cast<Real>(magnitude) + bit_cast<Real>(Scale::anchor);
    const Bits subnormal = bit_cast<Bits>(anchored) - Scale::anchor;
    result = magnitude < Scale::smallest_normal ? subnormal : result;
    result = result > Format::largest ? Bits{Format::largest} : result;
  }
  result = magnitude > Wide::largest ? Bits{Format::nan} : result;
  return static_cast<typename Format::Bits>(result |
                                            (bits >> Wide::sign_shift << Format::sign_shift));
}

// A float or double that rounds to any of the small formats just as `value` itself would. Where
// bits must go, the last one kept records that they were not all zero, so no false tie appears.
template <class T>
PD_HOST_DEVICE inline auto rounding_proxy(T value) {
  if constexpr (std::is_same_v<T, float> || sizeof(T) <= 2) {
    return static_cast<float>(value);
  } else if constexpr (std::is_same_v<T, double> || sizeof(T) == 4) {
    return static_cast<double>(value);
  } else if constexpr (std::is_integral_v<T>) {
    static_assert(sizeof(T) == 8, "integers wider than 64 bits are not supported");
    constexpr std::uint64_t low = 0x7ff;
    const auto bits = static_cast<std::uint64_t>(value);
    const bool fits = (bits + (std::is_signed_v<T> ? std::uint64_t{1} << 52U : 0)) >> 53U == 0;
    return static_cast<double>(static_cast<T>(fits ? bits : (bits | ((bits & low) + low)) & ~low));
  } else {
    const auto nearest = static_cast<double>(value);
    const bool rounded_away = value < 0 ? nearest < value : nearest > value;
    const bool inexact = nearest < value || nearest > value;
    return bit_cast<double>((bit_cast<std::uint64_t>(nearest) - rounded_away) | inexact);
  }
}

// Exact, because a float holds every value of the small formats.
template <class Format>
PD_HOST_DEVICE inline float widen_to_float(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  if (Format::bias == Float16Format::bias) {  // float8_e5m2 is the top byte of a float16
    float value = 0;
    const auto half = static_cast<unsigned short>(bits << (15 - Format::sign_shift));
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
  }
#endif
  using Scale = Rescale<Format, Float32Format>;
  if constexpr (Scale::rebias == 0) {
    return bit_cast<float>(bits << Scale::dropped_bits);
  } else {
    const std::uint32_t magnitude = bits & Format::magnitude_mask;
    const float subnormal =
        bit_cast<float>(Scale::anchor + magnitude) - bit_cast<float>(Scale::anchor);
    std::uint32_t result = (magnitude << Scale::dropped_bits) + Scale::rebias;
    result = magnitude < Format::smallest_normal ? bit_cast<std::uint32_t>(subnormal) : result;
    if constexpr (Format::has_infinity) {
      result = magnitude == Format::largest ? std::uint32_t{Float32Format::largest} : result;
    }
    result = magnitude > Format::largest ? std::uint32_t{Float32Format::nan} : result;
    return bit_cast<float>(result | (bits >> Format::sign_shift << 31U));
  }
}

}  // namespace pd::detail

#endif
