// Pooling in any number of dims, one dim at a time. Each function takes tensors of [batch,
// channels, spatial dims...], and writes its results into those that it is given.
#ifndef PDPLUG_PLUGINS_COMPOSITE_POOL_WINDOWS_HPP
#define PDPLUG_PLUGINS_COMPOSITE_POOL_WINDOWS_HPP

#include "composite/windows.hpp"

namespace pd::composite {

// The windows along one dim. If they are adaptive, only `length` and `count` matter.
struct PoolDim : Slide {
  bool is_adaptive = false;
};
using PoolDims = std::vector<PoolDim>;

// `count` windows that share the dim as evenly as they can.
PoolDim adaptive_windows(int64_t length, int64_t count);

// What a window's sum is divided by.
struct Divisor {
  bool exclusive;     // whether the padding is left out of the count
  int64_t fixed = 0;  // used instead of a count, unless it is 0
};

// An index counts through the spatial dims, and is -1 for a window that lies wholly outside `x`.
// `out` or `indices` may be absent.
void pool_max(const Value& x, const PoolDims& dims, const Value& out, const Value& indices);
// `indices` is int64, and each is 0 or more.
void add_at_indices(const Value& out_grad, const Value& indices, const Value& x_grad);

void pool_average(const Value& x, const PoolDims& dims, Divisor divisor, const Value& out);
void pool_average_grad(const Value& out_grad, const PoolDims& dims, Divisor divisor,
                       const Value& x_grad);

// What these functions need.
std::string pool_needs();

}  // namespace pd::composite

#endif
