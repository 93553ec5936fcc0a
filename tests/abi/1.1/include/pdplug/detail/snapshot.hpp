// A tensor's view for a host that has none to give: Paddle.
#ifndef PDPLUG_DETAIL_SNAPSHOT_HPP
#define PDPLUG_DETAIL_SNAPSHOT_HPP

#include <pdplug/error.hpp>

namespace pd::detail {

// Filled through the getters. Unlike a real view, it must be filled again after each change.
struct Snapshot : PD_TensorView {
  static constexpr uint32_t kFlag = 1U << 31;
  static constexpr int64_t kMaxRank = 16;  // Paddle's limit is 9

  Snapshot() {}  // NOLINT(modernize-use-equals-default): costs nothing until it is filled
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;

  [[gnu::noinline]] const PD_TensorView* fill(const PD_Tensor* tensor) {
    size = sizeof(PD_TensorView);
    rank = checked(PD_TensorGetNumDims, tensor);
    require(rank <= kMaxRank, "a tensor of rank ", rank, " is too deep for this host");
    dims = own_dims;
    strides = own_strides;
    dtype = checked(PD_TensorGetPDDataType, tensor);
    offset = static_cast<int64_t>(checked(PD_TensorGetOffset, tensor));
    const bool has_strides = checked(PD_TensorGetNumStrides, tensor) == rank;
    bool contiguous = true;
    numel = 1;
    for (auto i = static_cast<size_t>(rank < 0 ? 0 : rank); i-- > 0;) {
      own_dims[i] = checked(PD_TensorGetDim, tensor, i);
      own_strides[i] = has_strides ? checked(PD_TensorGetStride, tensor, i) : numel;
      contiguous &= own_dims[i] == 1 || own_strides[i] == numel;
      numel *= own_dims[i];
    }
    flags = kFlag | (contiguous || numel == 0 ? PD_TENSOR_CONTIGUOUS : 0);
    // Paddle throws if it is asked for the data of a tensor that has outgrown its storage.
    const auto bytes = numel * static_cast<int64_t>(PD_DataTypeGetSize(dtype));
    const bool has_data = checked(PD_TensorIsInitialized, tensor) &&
                          (!contiguous || bytes <= checked(PD_TensorGetByteSize, tensor));
    data = has_data ? checked(PD_TensorGetDataPointer, tensor) : nullptr;
    return this;
  }

  int64_t own_dims[kMaxRank];
  int64_t own_strides[kMaxRank];
};

}  // namespace pd::detail

#endif
