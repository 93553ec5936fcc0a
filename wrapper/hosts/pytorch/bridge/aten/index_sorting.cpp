// Sorting, and what is found by sorting or searching.
#include "indexing.hpp"

namespace bridge::indexing {
namespace {

Results sort(const Tensor& x, bool /*stable*/, int64_t dim, bool descending) {
  // The CPU's sort is stable for most inputs even when not asked, and programs rely on that.
  return builtin_all("argsort", {x}, {axis_of(with_a_dim(x), dim), descending, true});
}

void check_k(const char* op, int64_t k, int64_t least, const Tensor& x, int64_t dim) {
  const int64_t size = with_a_dim(x).size(dim);
  TORCH_CHECK(k >= least && k <= size, op, "(): selected index k out of range: 'k' is ", k,
              ", but dim ", dim, " of the input has the size ", size);
}

Results topk(const Tensor& x, int64_t k, int64_t dim, bool largest, bool sorted) {
  dim = axis_of(with_a_dim(x), dim);
  check_k("topk", k, 0, x, dim);
  require(x.scalar_type() != at::kBool);
  return builtin_all("topk", {x}, {x.dim() == 0 ? 1 : k, dim, largest, sorted});
}

// Checks a call that picks one element of each line along `dim`, and returns that dim.
int64_t dim_to_pick_from(const Tensor& x, int64_t dim) {
  dim = axis_of(with_a_dim(x), dim);
  require(x.scalar_type() != at::kBool && with_a_dim(x).size(dim) > 0);
  return dim;
}

Results picked(Results results, const Tensor& x, int64_t dim, bool keepdim) {
  for (Tensor& each : results) each = keepdim && x.dim() > 0 ? each : each.squeeze(dim);
  return results;
}

Results kthvalue(const Tensor& x, int64_t k, int64_t dim, bool keepdim) {
  dim = dim_to_pick_from(x, dim);
  check_k("kthvalue", k, 1, x, dim);
  Results least = builtin_all("topk", {with_a_dim(x)}, {k, dim, false});
  for (Tensor& each : least) each = each.narrow(dim, k - 1, 1).clone();
  return picked(least, x, dim, keepdim);
}

// NaNs are sorted last. The first of them is the median, unless they are skipped.
template <bool kSkipsNan>
Results median_along(const Call& call, const Tensor& x, int64_t dim, bool keepdim) {
  dim = dim_to_pick_from(x, dim);
  Results sorted = sort(with_a_dim(x), true, dim, false);
  const int64_t length = sorted[0].size(dim);
  const Tensor numbers = sorted[0].eq(sorted[0]).sum(dim, true);
  const Tensor lowest = scalar_on(call.device, at::kLong, (length - 1) / 2);
  const Tensor place = kSkipsNan ? numbers.sub(1).div(2, "trunc").where(numbers.gt(0), lowest)
                                 : numbers.where(numbers.lt(length), lowest);
  for (Tensor& each : sorted) each = builtin("take_along_axis", {each, place}, {dim});
  return picked(sorted, x, dim, keepdim);
}

template <bool kSkipsNan>
Tensor median(const Call& call, const Tensor& x) {
  return median_along<kSkipsNan>(call, flattened(x), 0, false)[0];
}

// The first two arguments of a call, which may be numbers, as tensors of their promoted dtype.
std::pair<Tensor, Tensor> promoted_pair(const Call& call) {
  const ScalarType type = result_type(call.arguments.slice(0, 2));
  const auto tensor = [&](const IValue& value) {
    return value.isScalar() ? scalar_on(call.device, type, value.toScalar())
                            : value.toTensor().to(call.device, type);
  };
  return {tensor(call[0]), tensor(call[1])};
}

Tensor searchsorted(const Call& call, const IValue&, const IValue&, bool out_int32, bool right,
                    std::optional<std::string_view> side, const Tensor& sorter) {
  auto [sequence, values] = promoted_pair(call);
  require(!side || *side == "right" || (*side == "left" && !right));
  const int64_t rank = sequence.dim();
  require(rank == 1 || (rank > 1 && values.dim() == rank &&
                        values.sizes().slice(0, rank - 1) == sequence.sizes().slice(0, rank - 1)));
  if (sorter.defined()) {
    require(sorter.scalar_type() == at::kLong && sorter.sizes() == sequence.sizes());
    const Tensor order = in_range(call, sorter, 0, sequence.size(-1) - 1, "sorter");
    sequence = builtin("take_along_axis", {sequence, order}, {-1});
  }
  return builtin("searchsorted", {sequence, values}, {out_int32, right || side == "right"});
}

Tensor bucketize(const Call& call, const IValue&, const Tensor&, bool out_int32, bool right) {
  const auto [values, boundaries] = promoted_pair(call);
  require(boundaries.dim() == 1);
  return builtin("searchsorted", {boundaries, values}, {out_int32, right});
}

Tensor isin(const Call& call, const IValue&, const IValue&, bool /*assume_unique*/, bool invert) {
  for (const IValue& value : call.arguments.slice(0, 2))
    require(value.isTensor() ? !is_mask(value.toTensor()) : !value.isBool());
  const auto [x, given] = promoted_pair(call);
  const Tensor candidates = flattened(given);
  constexpr int64_t kMostPairs = 1 << 22;  // that are compared at once
  Tensor found;
  if (candidates.numel() <= std::max<int64_t>(kMostPairs / std::max<int64_t>(x.numel(), 1), 1)) {
    found = x.unsqueeze(-1).eq(candidates).any(-1);
  } else {
    const Tensor sorted = sort(candidates, true, 0, false)[0];
    const Tensor without_nan =
        x.is_floating_point() ? sorted.masked_fill(sorted.ne(sorted), INFINITY) : sorted;
    // Leaving out the last element makes each place an index.
    const Tensor places =
        builtin("searchsorted", {without_nan.narrow(0, 0, sorted.numel() - 1), flattened(x)});
    found = reshaped(builtin("take_along_axis", {sorted, places}, {0}), x.sizes()).eq(x);
  }
  return invert ? found.logical_not() : found;
}

// Element n of the result is the first position whose running sum of repeats exceeds n.
Tensor repeat_interleave(const Call& call, const Tensor& repeats, std::optional<int64_t> size) {
  require(repeats.dim() == 1 && holds_indices(repeats) && size.value_or(0) >= 0);
  if (repeats.numel() == 0) return repeats;
  const Tensor sums = in_range(call, repeats, 0, INT64_MAX, "repeats").cumsum(0);
  const Tensor total = sums.select(0, -1);
  if (size) in_range(call, total, *size, *size, "the sum of repeats");
  return builtin("searchsorted", {sums, positions(call, size ? *size : total.item().toLong())},
                 {repeats.scalar_type() == at::kInt, true});
}

Tensor multinomial(const Call& call, const Tensor& x, int64_t samples, bool replacement,
                   const std::optional<at::Generator>& generator) {
  require_floats({x});
  require((x.dim() == 1 || x.dim() == 2) && x.size(-1) > 0 && samples > 0);
  require(replacement || samples <= x.size(-1));
  // One sample is the same either way, and without replacement it needs no running sum.
  replacement = replacement && samples > 1;
  Dims sizes(x.sizes());
  if (replacement) sizes.back() = samples;
  const Tensor draws = builtin(
      "uniform", {}, {sizes, at::kFloat, 0, 1, next_seed(generator, call.device)}, call.device);
  return builtin("sample_multinomial", {x, draws}, {samples, replacement});
}

// Returns one element of each run of equal ones in the vector `x`, then the run that each element
// is in, and then the length of each run. The last two are empty unless they are wanted.
Results runs_of(const Call& call, const Tensor& x, bool wants_inverse, bool wants_counts) {
  const int64_t size = x.numel();
  Tensor inverse = new_tensor(call.device, at::kLong, {0});
  Tensor counts = new_tensor(call.device, at::kLong, {0});
  if (size == 0) return {x, inverse, counts};
  // One more run starts at the end.
  const Tensor is_start = new_tensor(call.device, at::kBool, {size + 1});
  fill_tensor(is_start, true);
  builtin("not_equal", {x.narrow(0, 1, size - 1), x.narrow(0, 0, size - 1)}, {},
          is_start.narrow(0, 1, size - 1));
  const Tensor bounds = flattened(builtin("nonzero", {is_start}));
  const Tensor starts = bounds.slice(0, 0, -1);
  if (wants_inverse) inverse = is_start.narrow(0, 0, size).cumsum(0).sub(1);
  if (wants_counts) counts = bounds.slice(0, 1).sub(starts);
  return {builtin("take_along_axis", {x, starts}, {0}), inverse, counts};
}

Results unique_consecutive(const Call& call, const Tensor& x, bool wants_inverse, bool wants_counts,
                           std::optional<int64_t> dim) {
  require(!dim || (x.dim() == 1 && axis_of(x, *dim) == 0));
  Results runs = runs_of(call, flattened(x), wants_inverse, wants_counts);
  if (wants_inverse) runs[1] = reshaped(runs[1], x.sizes());
  return runs;
}

Results unique(const Call& call, const Tensor& x, bool /*sorted*/, bool wants_inverse,
               std::optional<bool> wants_counts) {
  const Results sorted = sort(flattened(x), true, 0, false);
  Results runs = runs_of(call, sorted[0], wants_inverse, wants_counts.value_or(false));
  if (wants_inverse)
    runs[1] = reshaped(builtin("put_along_axis", {runs[1], sorted[1], runs[1]}, {0}), x.sizes());
  if (!wants_counts) runs.pop_back();  // `_unique` has neither the argument nor the result
  return runs;
}

const Family kSorting([] {
  map("sort.stable", sort, {.layout = Layout::kElementwise});
  map("topk", topk);
  map("kthvalue", kthvalue);
  map("median.dim", median_along<false>);
  map("nanmedian.dim", median_along<true>);
  map("median", median<false>);
  map("nanmedian", median<true>);
  map("searchsorted.Tensor searchsorted.Scalar", searchsorted);
  map("bucketize.Tensor bucketize.Scalar", bucketize);
  map("isin.Tensor_Tensor isin.Tensor_Scalar isin.Scalar_Tensor", isin);
  map("repeat_interleave.Tensor", repeat_interleave);
  map("multinomial", multinomial);
  map("unique_consecutive", unique_consecutive);
  map("_unique _unique2", unique);
});

}  // namespace
}  // namespace bridge::indexing
