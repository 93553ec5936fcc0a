#include "cpu/highway_config.hpp"

#include "cpu/ops/rank_loops.hpp"

#include <algorithm>

#include "cpu/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ops/rank_loops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pd::plugins::host::HWY_NAMESPACE {
namespace {

// A key's rank is the number of keys that are less, or equal and earlier.
template <class Key>
HWY_INLINE void rank_line(Key* ranks, const Key* keys, int64_t length) {
  const hn::ScalableTag<Key> d;
  constexpr int64_t lanes = hn::MaxLanes(d);
  for (int64_t first = 0; first < length; first += lanes) {
    const int64_t end = std::min(first + lanes, length);
    const auto own = hn::LoadN(d, keys + first, end - first);
    const auto positions = hn::Iota(d, first);
    auto rank = hn::Zero(d);
    // A true comparison is -1 in its lane.
    const auto count_if = [&](auto mask)
                              HWY_ATTR { rank = hn::Sub(rank, hn::VecFromMask(d, mask)); };
    for (int64_t i = 0; i < first; ++i) count_if(hn::Le(hn::Set(d, keys[i]), own));
    for (int64_t i = first; i < end; ++i) {
      const auto other = hn::Set(d, keys[i]);
      const auto is_earlier = hn::Lt(hn::Set(d, static_cast<Key>(i)), positions);
      count_if(hn::Or(hn::Lt(other, own), hn::And(is_earlier, hn::Eq(other, own))));
    }
    for (int64_t i = end; i < length; ++i) count_if(hn::Lt(hn::Set(d, keys[i]), own));
    hn::StoreN(rank, d, ranks + first, end - first);
  }
}

template <class Key>
void rank_lines(Key* ranks, const Key* keys, int64_t lines, int64_t length) {
  for (int64_t at = 0; at < lines * length; at += length) rank_line(ranks + at, keys + at, length);
}

}  // namespace
}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pd::plugins::host {

template <class Key>
void rank_keys(Key* ranks, const Key* keys, int64_t lines, int64_t length) {
  [[maybe_unused]] const Target target = default_target();
  PD_COPY_FOR_TARGET(target, rank_lines<Key>)(ranks, keys, lines, length);
}

template void rank_keys(uint32_t*, const uint32_t*, int64_t, int64_t);
template void rank_keys(uint64_t*, const uint64_t*, int64_t, int64_t);

}  // namespace pd::plugins::host
#endif
