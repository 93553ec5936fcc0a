// Loads and stores of the 16- and 8-bit floats as vectors of float, with pd::convert's bits.

// The guard flips with each target, so that every target gets its own copy.
#if defined(PDPLUG_PLUGINS_CPU_SMALL_FLOAT_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PDPLUG_PLUGINS_CPU_SMALL_FLOAT_INL_HPP
#undef PDPLUG_PLUGINS_CPU_SMALL_FLOAT_INL_HPP
#else
#define PDPLUG_PLUGINS_CPU_SMALL_FLOAT_INL_HPP
#endif

#include <pdplug/numeric.hpp>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pd::plugins::host::HWY_NAMESPACE {

template <class T>
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64
inline constexpr bool converts_in_hardware = std::is_same_v<T, float16>;
#else
inline constexpr bool converts_in_hardware = false;
#endif

// Reads one vector's worth.
template <class T>
HWY_INLINE Floats load_as_floats(const T* in) {
  using Format = typename T::Format;
  using Scale = pd::detail::Rescale<Format, pd::detail::Float32Format>;
  const hn::Rebind<typename T::Bits, FloatTag> narrow;
  const auto raw = hn::LoadU(narrow, reinterpret_cast<const typename T::Bits*>(in));
  if constexpr (converts_in_hardware<T>) {
    return hn::PromoteTo(FloatTag(), hn::BitCast(hn::Rebind<hwy::float16_t, FloatTag>(), raw));
  } else if constexpr (sizeof(T) == 1 && converts_in_hardware<float16>) {
    // As a float16 with the same exponent field, which is too small by a power of two.
    constexpr int spare = Scale::dropped_bits - (23 - 10);
    const hn::Rebind<int16_t, FloatTag> d;
    auto bits =
        hn::ShiftLeft<spare>(hn::PromoteTo(d, hn::BitCast(hn::Rebind<int8_t, FloatTag>(), raw)));
    if constexpr (!Format::has_infinity) {
      // The exponent's top bit, now a copy of the sign, is to be set only for a NaN.
      const auto top = hn::Set(d, 0x4000);
      bits = hn::AndNot(top, bits);
      bits = hn::Or(bits, hn::And(hn::Add(bits, hn::Set(d, 1 << spare)), top));
    }
    const Floats v =
        hn::PromoteTo(FloatTag(), hn::BitCast(hn::Rebind<hwy::float16_t, FloatTag>(), bits));
    return Format::has_infinity ? v : hn::Mul(v, hn::Set(FloatTag(), 256));
  } else if constexpr (Scale::rebias == 0) {
    return as_floats(hn::ShiftLeft<Scale::dropped_bits>(hn::PromoteTo(IntTag(), raw)));
  } else {
    const Ints bits = hn::PromoteTo(IntTag(), raw);
    const Ints magnitude = hn::And(bits, splat(Format::magnitude_mask));
    const Ints anchor = splat(Scale::anchor);
    const Floats subnormal = hn::Sub(as_floats(hn::Or(anchor, magnitude)), as_floats(anchor));
    Ints result = hn::Add(hn::ShiftLeft<Scale::dropped_bits>(magnitude), splat(Scale::rebias));
    result = hn::IfThenElse(hn::Lt(magnitude, splat(Format::smallest_normal)), as_ints(subnormal),
                            result);
    // A full exponent makes an infinity or a NaN, as the mantissa decides.
    const auto special = hn::Gt(magnitude, splat(Format::largest - Format::has_infinity));
    result = hn::Or(result, hn::IfThenElseZero(special, splat(pd::detail::Float32Format::largest)));
    return as_floats(hn::Or(result, hn::ShiftLeft<31>(hn::ShiftRight<Format::sign_shift>(bits))));
  }
}

// Each lane gets the narrow bits, sign-extended so that saturating packs leave them alone.
template <class Format>
HWY_INLINE Ints round_lanes(Floats v) {
  using Scale = pd::detail::Rescale<Format, pd::detail::Float32Format>;
  constexpr unsigned dropped = Scale::dropped_bits;
  // All ones is a NaN in every format.
  const Ints nan = hn::VecFromMask(IntTag(), hn::RebindMask(IntTag(), hn::IsNaN(v)));
  if constexpr (Scale::rebias == 0) {
    const Ints odd = hn::And(hn::ShiftRight<dropped>(as_ints(v)), splat(1));
    const Ints rounded = hn::Add(as_ints(v), hn::Add(odd, splat(Scale::just_under_half)));
    return hn::ShiftRight<dropped>(hn::Or(rounded, nan));
  } else {
    // One float addition does the rounding. The anchor's last place is worth one step of the narrow
    // format at this exponent, and its low bits already hold the narrow exponent.
    constexpr uint32_t largest = (uint32_t{Format::largest} << dropped) + Scale::rebias;
    constexpr uint32_t to_anchor =
        Scale::anchor - Scale::smallest_normal - (Scale::smallest_normal >> dropped);
    const Ints magnitude = hn::Min(as_ints(hn::Abs(v)), splat(largest));
    const Ints power = hn::And(hn::Max(magnitude, splat(Scale::smallest_normal)),
                               splat(pd::detail::Float32Format::largest));
    const Ints anchor = hn::Add(hn::Add(power, splat(to_anchor)), hn::ShiftRight<dropped>(power));
    const Ints rounded = as_ints(hn::Add(as_floats(magnitude), as_floats(anchor)));
    return hn::BitwiseIfThenElse(splat(Format::magnitude_mask), hn::Or(rounded, nan),
                                 hn::BroadcastSignBit(as_ints(v)));
  }
}

#if HWY_TARGET == HWY_AVX2
// Two vectors without a NaN. Their upper and lower halves are parted, and rounded 16 at a time.
HWY_INLINE void store_numbers(const Floats* v, bfloat16* out) {
  const ShortTag d;
  const hn::Repartition<uint64_t, IntTag> d64;
  const auto parting = hn::Dup128VecFromValues(d64, 0x0d0c090805040100, 0x0f0e0b0a07060302);
  const auto a = hn::TableLookupBytes(hn::BitCast(d64, v[0]), parting);
  const auto b = hn::TableLookupBytes(hn::BitCast(d64, v[1]), parting);
  const Shorts low = hn::BitCast(d, hn::InterleaveLower(d64, a, b));
  const Shorts high = hn::BitCast(d, hn::InterleaveUpper(d64, a, b));
  const Shorts excess = hn::Or(hn::Xor(low, hn::SignBit(d)), hn::And(high, hn::Set(d, 1)));
  const Shorts rounded = hn::Sub(high, hn::VecFromMask(d, hn::Gt(excess, hn::Zero(d))));
  hn::StoreU(hn::BitCast(d, hn::Per4LaneBlockShuffle<3, 1, 2, 0>(hn::BitCast(d64, rounded))), d,
             reinterpret_cast<int16_t*>(out));
}

// Four vectors without a NaN, as a float8. An addition rounds, and leaves the exponent in a lane's
// upper half and the count of steps in its lower. All else is done on narrower lanes.
template <class T>
HWY_INLINE void store_numbers(const Floats* v, T* out) {
  using Format = typename T::Format;
  using Scale = pd::detail::Rescale<Format, pd::detail::Float32Format>;
  constexpr int spare = Scale::dropped_bits - 16;
  const ShortTag d;
  const hn::Repartition<int8_t, IntTag> d8;
  const hn::RebindToUnsigned<decltype(d8)> du8;
  const auto code = [](Floats x) HWY_ATTR {
    const Ints power = hn::Max(hn::And(as_ints(x), splat(pd::detail::Float32Format::largest)),
                               splat(Scale::smallest_normal));
    const Floats sum =
        hn::MulAdd(as_floats(power), hn::Set(FloatTag(), 1U << Scale::dropped_bits), hn::Abs(x));
    return hn::WidenMulPairwiseAdd(IntTag(), hn::BitCast(ShortTag(), sum),
                                   hn::BitCast(ShortTag(), splat(1U << 16U | 1U << spare)));
  };
  const Shorts zero = hn::Set(d, Scale::anchor >> Scale::dropped_bits);
  const Shorts low = hn::Sub(hn::ShiftRight<spare>(pack_halves(code(v[0]), code(v[1]))), zero);
  const Shorts high = hn::Sub(hn::ShiftRight<spare>(pack_halves(code(v[2]), code(v[3]))), zero);
  const auto magnitude =
      hn::Min(hn::ReorderDemote2To(du8, low, high), hn::Set(du8, Format::largest));
  const auto signs = hn::ReorderDemote2To(d8, pack_halves(as_ints(v[0]), as_ints(v[1])),
                                          pack_halves(as_ints(v[2]), as_ints(v[3])));
  store_twice_packed(hn::OrAnd(magnitude, hn::BitCast(du8, signs), hn::Set(du8, 0x80)), out);
}
#endif

// Writes `vectors_per_store<T>` vectors.
template <class T>
HWY_INLINE void store_rounded(const Floats* v, T* out) {
  using Packed = std::make_signed_t<typename T::Bits>;
  auto* packed = reinterpret_cast<Packed*>(out);
  if constexpr (converts_in_hardware<T>) {
    const hn::Rebind<Packed, FloatTag> narrow;
    for (int i = 0; i < vectors_per_store<T>; ++i) {
      const auto halves = hn::DemoteTo(hn::Rebind<hwy::float16_t, FloatTag>(), v[i]);
      hn::StoreU(hn::BitCast(narrow, halves), narrow, packed + i * float_lanes);
    }
  } else {
#if HWY_TARGET == HWY_AVX2
    auto nan = hn::IsEitherNaN(v[0], v[1]);
    if constexpr (sizeof(T) == 1) nan = hn::Or(nan, hn::IsEitherNaN(v[2], v[3]));
    if (HWY_LIKELY(hn::AllFalse(FloatTag(), nan))) return store_numbers(v, out);
#endif
    Ints rounded[vectors_per_store<T>];
    for (int i = 0; i < vectors_per_store<T>; ++i) {
      rounded[i] = round_lanes<typename T::Format>(v[i]);
    }
    store_packed(rounded, packed);
  }
}

}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
