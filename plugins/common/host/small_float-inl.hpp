// Loads and stores of the 16- and 8-bit floats as vectors of float, with pd::convert's bits.

// The guard flips with each target, so that every target gets its own copy.
#if defined(PDPLUG_PLUGINS_COMMON_HOST_SMALL_FLOAT_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PDPLUG_PLUGINS_COMMON_HOST_SMALL_FLOAT_INL_HPP
#undef PDPLUG_PLUGINS_COMMON_HOST_SMALL_FLOAT_INL_HPP
#else
#define PDPLUG_PLUGINS_COMMON_HOST_SMALL_FLOAT_INL_HPP
#endif

#include "common/host/highway_config.hpp"

#include <hwy/highway.h>
#include <pdplug/numeric.hpp>

HWY_BEFORE_NAMESPACE();
namespace pd::plugins::host::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;

inline constexpr int64_t float_lanes = hn::MaxLanes(FloatTag());

template <class T>
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64
inline constexpr bool converts_in_hardware = std::is_same_v<T, float16>;
#else
inline constexpr bool converts_in_hardware = false;
#endif

HWY_INLINE Ints splat(uint32_t bits) { return hn::Set(IntTag(), static_cast<int32_t>(bits)); }
HWY_INLINE Ints as_ints(Floats v) { return hn::BitCast(IntTag(), v); }
HWY_INLINE Floats as_floats(Ints v) { return hn::BitCast(FloatTag(), v); }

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

// The number of float vectors that narrow into one full vector of T.
template <class T>
inline constexpr int vectors_per_store = sizeof(float) / sizeof(T);

#if HWY_TARGET == HWY_AVX2
// AVX2 packs within each half of a vector. These leave that to be put right once, at the end.
using ShortTag = hn::Repartition<int16_t, IntTag>;
using Shorts = hn::Vec<ShortTag>;

HWY_INLINE Shorts pack_halves(Ints a, Ints b) { return hn::ReorderDemote2To(ShortTag(), a, b); }

template <class V>
HWY_INLINE void store_twice_packed(V bytes, void* out) {
  alignas(32) static constexpr int32_t order[] = {0, 4, 1, 5, 2, 6, 3, 7};
  const auto indices = hn::SetTableIndices(IntTag(), order);
  const hn::DFromV<V> d;
  hn::StoreU(hn::BitCast(d, hn::TableLookupLanes(hn::BitCast(IntTag(), bytes), indices)), d,
             static_cast<hn::TFromV<V>*>(out));
}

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

// Writes `vectors_per_store<T>` vectors of int32 as T, an integer that can hold every lane.
template <class T>
HWY_INLINE void store_packed(const Ints* v, T* out) {
  const hn::Repartition<T, IntTag> d;
  if constexpr (sizeof(T) == 4) {
    hn::StoreU(v[0], d, out);
  } else if constexpr (sizeof(T) == 2) {
    hn::StoreU(hn::OrderedDemote2To(d, v[0], v[1]), d, out);
  } else {
#if HWY_TARGET == HWY_AVX2
    store_twice_packed(hn::ReorderDemote2To(d, pack_halves(v[0], v[1]), pack_halves(v[2], v[3])),
                       out);
#else
    const hn::Repartition<int16_t, IntTag> d16;
    const auto low = hn::OrderedDemote2To(d16, v[0], v[1]);
    const auto high = hn::OrderedDemote2To(d16, v[2], v[3]);
    hn::StoreU(hn::OrderedDemote2To(d, low, high), d, out);
#endif
  }
}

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

// Covers a row of at least one block with Op::block, which does Op::width elements. A ragged end
// overlaps the block before it, and is computed first because the row may be updated in place.
// Other rows are read strictly in order, without which the hardware stops prefetching.
template <class Op, class Out, class... In>
HWY_INLINE void for_each_block(int64_t count, Out* out, const In*... in) {
  const int64_t last = count - Op::width;
  const bool ragged = count % Op::width != 0;
  Out tail[Op::width];
  if (ragged) Op::block(tail, (in + last)...);
  for (int64_t i = 0; i <= last; i += Op::width) Op::block(out + i, (in + i)...);
  if (ragged) std::memcpy(out + last, tail, sizeof tail);
}

}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
