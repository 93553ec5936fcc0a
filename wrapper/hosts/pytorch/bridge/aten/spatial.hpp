// What the mappings of convolution and pooling share.
#pragma once

#include "mapping.hpp"

namespace bridge {

// Returns a value for each of `count` spatial dims, from a list that may have one for them all.
inline Dims for_each_dim(IntArrayRef values, int64_t count, int64_t least) {
  require(values.size() == 1 || std::ssize(values) == count);
  for (const int64_t value : values) require(value >= least && value <= INT32_MAX);
  return values.size() == 1 ? Dims(count, values[0]) : Dims(values);
}

// Returns `x` as a batch, if it is one sample of `sample_rank` dims. Only the batch may be empty.
inline Tensor as_batch(const Tensor& x, int64_t sample_rank) {
  require(x.dim() == sample_rank || x.dim() == sample_rank + 1);
  for (const int64_t size : x.sizes().slice(x.dim() - sample_rank))
    require(size > 0 && size <= INT32_MAX);
  return x.dim() == sample_rank ? x.unsqueeze(0) : x;
}

}  // namespace bridge
