// Kernels that give each thread one item, and the walk that finds an item's elements in strided
// tensors. For host and device.
#pragma once

#include "common/loop.hpp"
#include "cuda/launch.cuh"

namespace pd::cuda {

template <class Item>
struct ItemKernel {
  using Shared = void;
  Item item;
  int64_t count;

  PD_HOST_DEVICE void operator()(int64_t block, uint32_t thread) const {
    const int64_t i = block * kThreads + thread;
    if (i < count) item(i);
  }
};

// Calls `item(i)` for each i below `count`, in any order.
template <class Item>
void queue_items(const Item& item, int64_t count, cudaStream_t stream) {
  LaunchOn{stream}.grid(ItemKernel<Item>{item, count}, ceil_div<int64_t>(count, kThreads));
}

// Reads element `at` of a tensor of int32 or int64.
PD_HOST_DEVICE inline int64_t index_at(plugins::Operand indices, int64_t at) {
  return indices.dtype == PD_DTYPE_INT32 ? static_cast<const int32_t*>(indices.data)[at]
                                         : static_cast<const int64_t*>(indices.data)[at];
}

// Turns a row-major index into an offset in each of a loop's three operands, in 64 bits.
class Walk {
 public:
  struct Offsets {
    int64_t of[3];
  };

  // The dims keep their order, but one that continues the one before it joins that one.
  explicit Walk(const plugins::Loop<3>& loop) {
    for (int d = 0; d < loop.rank; ++d) {
      if (loop.dims[d] == 1) continue;
      Dim dim{loop.dims[d], {{loop.strides[0][d], loop.strides[1][d], loop.strides[2][d]}}};
      bool joins = rank_ > 0;
      for (int k = 0; joins && k < 3; ++k)
        joins = dims_[rank_ - 1].strides.of[k] == dim.size * dim.strides.of[k];
      if (joins) dim.size *= dims_[--rank_].size;
      dims_[rank_++] = dim;
    }
  }

  PD_HOST_DEVICE Offsets operator()(int64_t index) const {
    Offsets offsets{};
    PD_NO_UNROLL
    for (int d = rank_ - 1; d >= 0; --d) {
      const int64_t outer = d > 0 ? index / dims_[d].size : 0;
      const int64_t steps = index - outer * dims_[d].size;
      PD_UNROLL
      for (int k = 0; k < 3; ++k) offsets.of[k] += steps * dims_[d].strides.of[k];
      index = outer;
    }
    return offsets;
  }

 private:
  struct Dim {
    int64_t size;
    Offsets strides;
  };

  int rank_ = 0;
  Dim dims_[PD_MAX_RANK] = {};
};

}  // namespace pd::cuda
