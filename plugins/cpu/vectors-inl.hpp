// Vectors of float and int32, and the stores and loops over them that the row kernels share.

// The guard flips with each target, so that every target gets its own copy.
#if defined(PDPLUG_PLUGINS_CPU_VECTORS_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PDPLUG_PLUGINS_CPU_VECTORS_INL_HPP
#undef PDPLUG_PLUGINS_CPU_VECTORS_INL_HPP
#else
#define PDPLUG_PLUGINS_CPU_VECTORS_INL_HPP
#endif

#include "cpu/highway_config.hpp"

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace pd::plugins::host::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;

inline constexpr int64_t float_lanes = hn::MaxLanes(FloatTag());

HWY_INLINE Ints splat(uint32_t bits) { return hn::Set(IntTag(), static_cast<int32_t>(bits)); }
HWY_INLINE Ints as_ints(Floats v) { return hn::BitCast(IntTag(), v); }
HWY_INLINE Floats as_floats(Ints v) { return hn::BitCast(FloatTag(), v); }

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
