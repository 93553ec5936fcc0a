// Reading the attributes of the ops that slide a window over an image, or resize one.
#pragma once

#include "ops/builtin/row.hpp"

namespace pdplug {

// The limit for a size, stride, padding or dilation. No real model comes near it, and it keeps the
// arithmetic on them from overflowing.
inline constexpr int64_t kLargestValue = INT32_MAX;

inline DimArray bounded_values(const Attribute& attribute, int64_t least) {
  const DimArray values = attribute.integers();
  for (const int64_t value : Dims(values)) {
    if (value < least || value > kLargestValue)
      attribute.refuse("is ", values, "; each must be from ", least, " to ", kLargestValue);
  }
  return values;
}

// Checks that each of the dims of `x` from `first` on is within the limit, and is not 0.
inline void check_spatial_dims(Input x, size_t first) {
  for (const int64_t dim : dims_from(x.dims(), first)) {
    if (dim == 0 || dim > kLargestValue)
      x.refuse_shape("; each dim from ", first, " on must be from 1 to ", kLargestValue);
  }
}

}  // namespace pdplug
