// What the mappings in index_*.cpp share. A bad index is an error at the next wait, as on CUDA.
#pragma once

#include <ATen/ExpandUtils.h>

#include "mapping.hpp"

namespace bridge::indexing {

inline bool holds_indices(const Tensor& x) {
  return x.scalar_type() == at::kLong || x.scalar_type() == at::kInt;
}

// PyTorch indexes a tensor with no dims as if it were a vector.
inline Tensor with_a_dim(const Tensor& x) { return x.dim() == 0 ? view_of(x, {1}, {1}) : x; }

inline Tensor flattened(const Tensor& x) { return reshaped(x, {x.numel()}); }

inline Tensor positions(const Call& call, int64_t count) {
  return builtin("arange", {}, {0, count, 1}, call.device);
}

inline Tensor zeros(const Call& call, ScalarType type, IntArrayRef sizes) {
  Tensor result = new_tensor(call.device, type, sizes);
  fill_tensor(result, 0);
  return result;
}

// `x` as int64 on the device. A value outside [min, max] is an error that quotes `name`. An
// expanded tensor stays one.
inline Tensor in_range(const Call& call, const Tensor& x, int64_t min, int64_t max,
                       const char* name) {
  require(holds_indices(x) && (min <= max || x.numel() == 0));
  Dims stored(x.sizes());
  for (size_t d = 0; d < stored.size(); ++d) {
    if (x.strides()[d] == 0) stored[d] = std::min<int64_t>(stored[d], 1);
  }
  const Tensor valid =
      builtin("check_range", {view_of(x, stored, x.strides())}, {min, max, name}, call.device);
  return valid.sizes() == x.sizes() ? valid : valid.expand(x.sizes());
}

// A view that lays the vector `x` along one dim of `sizes`, and repeats it in the others.
inline Tensor spread(const Tensor& x, IntArrayRef sizes, int64_t dim) {
  Dims strides(sizes.size(), 0);
  strides[dim] = x.stride(0);
  return view_of(x, sizes, strides);
}

// Whether `index` has the rank of `x` and is no larger, in each dim but `skipped`.
inline bool lies_within(const Tensor& index, const Tensor& x, int64_t skipped = -1) {
  bool fits = index.dim() == x.dim();
  for (int64_t d = 0; fits && d < x.dim(); ++d) fits = d == skipped || index.size(d) <= x.size(d);
  return fits;
}

inline bool is_mask(const Tensor& x) { return x.defined() && x.scalar_type() == at::kBool; }

// The indices of x[indices], checked, with each mask replaced by the coordinates that it holds.
struct AdvancedIndex {
  AdvancedIndex(const Call& call, const Tensor& x, const std::vector<Tensor>& given);

  // A view of the indexed tensor with the indexed dims first.
  Tensor indexed_first(const Tensor& x) const;
  // Views of the indexed elements: from PyTorch's order of dims to that with `lookups` first, and
  // back.
  Tensor lookups_first(const Tensor& x) const { return moved(x, start, 0); }
  Tensor lookups_in_place(const Tensor& x) const { return moved(x, 0, start); }

  Dims dims;  // which are indexed
  std::vector<Tensor> indices;
  Dims lookups;       // the sizes that the indices broadcast to
  Dims sizes;         // of x[indices]
  int64_t start = 0;  // of `lookups` in `sizes`

 private:
  Tensor moved(const Tensor& x, int64_t from, int64_t to) const;
};

}  // namespace bridge::indexing
