// Reading through indices and masks.
#include <c10/util/accumulate.h>

#include <numeric>

#include "indexing.hpp"

namespace bridge::indexing {

AdvancedIndex::AdvancedIndex(const Call& call, const Tensor& x, const std::vector<Tensor>& given) {
  require(!x.is_cpu());
  int64_t dim = 0;
  for (const Tensor& each : given) {
    const int64_t count = is_mask(each) ? each.dim() : 1;
    require(count > 0 && dim + count <= x.dim());
    require(is_mask(each) ? each.sizes() == x.sizes().slice(dim, count)
                          : !each.defined() || holds_indices(each));
    const Tensor coordinates = is_mask(each) ? each.nonzero() : Tensor();
    for (int64_t i = 0; i < count; ++i, ++dim) {
      if (!each.defined()) continue;
      dims.push_back(dim);
      indices.push_back(is_mask(each) ? coordinates.select(1, i) : each);
      require(at::are_expandable(lookups, indices.back().sizes()));
      lookups = at::infer_size_dimvector(lookups, indices.back().sizes());
    }
  }
  require(!dims.empty());

  // The dims that the indices make come first, unless the indices are neighbours.
  if (dims.back() - dims.front() < std::ssize(dims)) start = dims.front();
  for (int64_t d = 0; d < x.dim(); ++d) {
    if (std::find(dims.begin(), dims.end(), d) == dims.end()) sizes.push_back(x.size(d));
  }
  sizes.insert(sizes.begin() + start, lookups.begin(), lookups.end());

  if (c10::multiply_integers(lookups) == 0) return;
  for (const int64_t d : dims) require(x.size(d) > 0);
  for (size_t i = 0; i < dims.size(); ++i)
    indices[i] = in_range(call, indices[i], -x.size(dims[i]), x.size(dims[i]) - 1, "indices");
}

Tensor AdvancedIndex::indexed_first(const Tensor& x) const {
  Dims first(dims.size());
  std::iota(first.begin(), first.end(), 0);
  return first == dims ? x : x.movedim(dims, first);
}

Tensor AdvancedIndex::moved(const Tensor& x, int64_t from, int64_t to) const {
  if (from == to) return x;
  Dims sources(lookups.size());
  Dims targets(lookups.size());
  std::iota(sources.begin(), sources.end(), from);
  std::iota(targets.begin(), targets.end(), to);
  return x.movedim(sources, targets);
}

namespace {

Tensor look_up(const Call& call, const Tensor& x, const AdvancedIndex& index) {
  if (c10::multiply_integers(index.sizes) == 0)
    return new_tensor(call.device, x.scalar_type(), index.sizes);
  if (index.dims.size() == 1) {
    return reshaped(builtin("index_select", {x, flattened(index.indices[0])}, {index.dims[0]}),
                    index.sizes);
  }
  Dims sizes = index.lookups;
  sizes.push_back(std::ssize(index.dims));
  const Tensor tuples = new_tensor(call.device, at::kLong, sizes);
  for (int64_t i = 0; i < sizes.back(); ++i) copy_tensor(tuples.select(-1, i), index.indices[i]);
  return index.lookups_in_place(builtin("gather_nd", {index.indexed_first(x), tuples}));
}

Tensor index_tensor(const Call& call, const Tensor& x, const std::vector<Tensor>& indices) {
  const AdvancedIndex index(call, x, indices);
  const Tensor result = look_up(call, x, index);
  if (x.is_contiguous()) return result.contiguous();
  // The other dims keep the order that they have in `x`.
  Dims strides(index.indexed_first(x).strides().slice(index.dims.size()));
  strides.insert(strides.begin() + index.start, index.lookups.size(), 0);
  return arrange_like(result, view_of(x, index.sizes, strides));
}

Tensor gather(const Call& call, const Tensor& input, int64_t dim, const Tensor& index) {
  const Tensor x = with_a_dim(input);
  dim = axis_of(x, dim);
  if (index.numel() == 0) return new_tensor(call.device, x.scalar_type(), index.sizes());
  require(lies_within(with_a_dim(index), x, dim));
  const Tensor valid = in_range(call, with_a_dim(index), 0, x.size(dim) - 1, "index");
  return reshaped(builtin("take_along_axis", {x, valid}, {dim}), index.sizes());
}

Tensor index_select(const Call& call, const Tensor& input, int64_t dim, const Tensor& index) {
  const Tensor x = with_a_dim(input);
  dim = axis_of(x, dim);
  require(index.dim() <= 1 && (input.dim() > 0 || index.numel() == 1));
  const Tensor valid = in_range(call, with_a_dim(index), 0, x.size(dim) - 1, "index");
  const Tensor result = builtin("index_select", {x, valid}, {dim});
  return input.dim() == 0 ? reshaped(result, {}) : result;
}

Tensor take(const Call& call, const Tensor& x, const Tensor& index) {
  require(index.scalar_type() == at::kLong);
  const Tensor valid = in_range(call, flattened(index), -x.numel(), x.numel() - 1, "index");
  return reshaped(builtin("take_along_axis", {flattened(x), valid}, {0}), index.sizes());
}

// PyTorch stores the coordinates of one dim together.
Tensor nonzero(const Tensor& x) { return builtin("nonzero", {x}).t().contiguous().t(); }

Tensor masked_select(const Call& call, const Tensor& x, const Tensor& mask) {
  require(is_mask(mask) && at::are_expandable(x.sizes(), mask.sizes()));
  const Dims sizes = at::infer_size_dimvector(x.sizes(), mask.sizes());
  const Tensor found = builtin("nonzero", {flattened(mask.expand(sizes))}, {}, call.device);
  return builtin("take_along_axis", {flattened(x.expand(sizes)), flattened(found)}, {0});
}

const Family kIndexReads([] {
  map("index.Tensor", index_tensor, {.layout = Layout::kAsReturned, .any_dtype = true});
  map("gather", gather);
  map("index_select", index_select, {.any_dtype = true});
  map("take", take);
  map("nonzero", nonzero, kOwnLayout);
  map("masked_select", masked_select);
});

}  // namespace
}  // namespace bridge::indexing
