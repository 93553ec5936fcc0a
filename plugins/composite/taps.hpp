// Pooling and resizing work on one dim at a time. Along it, each element of the result is made from
// a few elements of the input, which are called its taps.
#ifndef PDPLUG_PLUGINS_COMPOSITE_TAPS_HPP
#define PDPLUG_PLUGINS_COMPOSITE_TAPS_HPP

#include <functional>

#include "composite/value.hpp"

namespace pd::composite {

// How a dim of `length` becomes one of `count`, with `number` taps for each element.
struct Taps {
  int64_t length, count, number;
  // These are [number, count]. If there are no positions, tap k of element i is at
  // `i * stride + k * dilation`. If there are no weights or no mask, all the taps count once.
  Value positions = {};  // int64, and within the dim
  Value weights = {};
  Value mask = {};  // false for a tap that must be left out, even if it is NaN
  int64_t stride = 1, dilation = 1;

  bool is_identity() const { return !positions && number == 1 && length == count; }
};

// The `count` int64 values from `start` on, which are `step` apart.
Value sequence(Place place, int64_t start, int64_t count, int64_t step = 1);

// Makes [outer, number, count, inner] from [outer, length, inner].
Value gather(const Value& x, const Taps& taps);

// Calls `body` on blocks of the planes of `x`, and joins what it returns. A plane is the last dims
// of `x`, one for each of `taps`, and a block is [planes, those dims...].
std::vector<Value> map_planes(const Value& x, Span<Taps> taps,
                              const std::function<std::vector<Value>(const Value&)>& body);

// The weighted sum of the taps in each of the last dims of `x`, and its gradient. The dims before
// those are joined into one.
Value sum_taps(const Value& x, Span<Taps> taps);
Value spread_to_taps(const Value& grad, Span<Taps> taps);

// What these functions need.
inline constexpr const char* kTapsNeeds =
    " arange:int64 add:int64 take_along_axis put_along_axis multiply where sum";

}  // namespace pd::composite

#endif
