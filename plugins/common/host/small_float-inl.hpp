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

// Writes `vectors_per_store<T>` vectors of int32 as T, an integer that can hold every lane.
template <class T>
HWY_INLINE void store_packed(const Ints* v, T* out) {
  const hn::Repartition<T, IntTag> d;
  if constexpr (sizeof(T) == 4) {
    hn::StoreU(v[0], d, out);
  } else if constexpr (sizeof(T) == 2) {
    hn::StoreU(hn::OrderedDemote2To(d, v[0], v[1]), d, out);
  } else {
    const hn::Repartition<int16_t, IntTag> d16;
    const auto low = hn::OrderedDemote2To(d16, v[0], v[1]);
    const auto high = hn::OrderedDemote2To(d16, v[2], v[3]);
    hn::StoreU(hn::OrderedDemote2To(d, low, high), d, out);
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
    Ints rounded[vectors_per_store<T>];
    for (int i = 0; i < vectors_per_store<T>; ++i) {
      rounded[i] = round_lanes<typename T::Format>(v[i]);
    }
    store_packed(rounded, packed);
  }
}

// Covers a row of at least one block with Op::block, which does Op::width elements. The last block
// overlaps the one before it, and is computed first because the row may be updated in place.
template <class Op, class Out, class... In>
HWY_INLINE void for_each_block(int64_t count, Out* out, const In*... in) {
  const int64_t last = count - Op::width;
  Out tail[Op::width];
  Op::block(tail, (in + last)...);
  for (int64_t i = 0; i < last; i += Op::width) Op::block(out + i, (in + i)...);
  std::memcpy(out + last, tail, sizeof tail);
}

}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
