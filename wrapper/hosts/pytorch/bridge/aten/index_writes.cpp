// Writing through indices and masks. The in-place forms write straight into their tensor.
#include <ATen/MemoryOverlap.h>
#include <c10/util/accumulate.h>

#include "indexing.hpp"

namespace bridge::indexing {
namespace {

// The tensor that gets the updated `x`: `x` itself in place, the tensor of out=, or a new one.
Tensor updated_tensor(const Call& call, const Tensor& x) {
  const Tensor out = call.out_for(x.scalar_type(), x.sizes());
  return out.defined() ? out : new_tensor(call.device, x.scalar_type(), x.sizes());
}

// `index` has been checked, and it and `values` have at least one dim.
Tensor put_into(const Tensor& out, const Tensor& x, int64_t dim, const Tensor& index,
                const Tensor& values, const char* reduce, bool include_self = true) {
  builtin("put_along_axis", {with_a_dim(x), index, values}, {dim, reduce, include_self},
          with_a_dim(out));
  return out;
}

Tensor repeated_value(const Call& call, const IValue& value, ScalarType type, IntArrayRef sizes) {
  require(value.isScalar() || value.toTensor().dim() == 0);
  const Tensor one = value.isScalar() ? scalar_on(call.device, type, value.toScalar())
                                      : value.toTensor().to(call.device, type);
  return view_of(one, sizes, Dims(sizes.size(), 0));
}

// put_along_axis's name for one of scatter_reduce's reductions.
const char* reduction_named(std::string_view name, const Tensor& x) {
  if (name == "sum") return "add";
  if (name == "prod") return "mul";
  if (name == "amin") return "amin";
  if (name == "amax") return "amax";
  // PyTorch rounds a mean of integers down, and the op toward zero.
  require(name == "mean" && x.is_floating_point());
  return "mean";
}

// `source` is a tensor or a number.
Tensor scatter_with(const Call& call, const char* reduce, bool include_self = true) {
  const Tensor& x = call[0].toTensor();
  const Tensor index = with_a_dim(call[2].toTensor());
  const IValue& source = call[3];
  const int64_t dim = axis_of(with_a_dim(x), call[1].toInt());
  require(source.isScalar() || source.toTensor().dtype() == x.dtype());
  if (index.numel() == 0) return x;
  const Tensor values = source.isScalar()
                            ? repeated_value(call, source, x.scalar_type(), index.sizes())
                            : with_a_dim(source.toTensor());
  require(lies_within(index, with_a_dim(x), dim) && lies_within(index, values));
  const Tensor valid = in_range(call, index, 0, with_a_dim(x).size(dim) - 1, "index");
  return put_into(updated_tensor(call, x), x, dim, valid, values, reduce, include_self);
}

Tensor scatter(const Call& call) {
  if (call[4].isNone()) return scatter_with(call, "assign");
  const std::string_view reduce = call[4].toStringView();
  require(reduce == "add" || reduce == "multiply");
  return scatter_with(call, reduce == "add" ? "add" : "mul");
}

Tensor scatter_add(const Call& call) { return scatter_with(call, "add"); }

Tensor scatter_reduce(const Call& call) {
  return scatter_with(call, reduction_named(call[4].toStringView(), call[0].toTensor()),
                      call[5].toBool());
}

// The arguments of index_add, index_copy or index_reduce, checked, each with at least one dim.
struct Slices {
  explicit Slices(const Call& call)
      : x(call[0].toTensor()),
        dim(axis_of(with_a_dim(x), call[1].toInt())),
        source(with_a_dim(call[3].toTensor())) {
    const Tensor& given = call[2].toTensor();
    Dims sizes(with_a_dim(x).sizes());
    const int64_t length = std::exchange(sizes[dim], given.numel());
    require(given.dim() <= 1 && source.dtype() == x.dtype() && source.sizes() == sizes);
    index = in_range(call, with_a_dim(given), 0, length - 1, "index");
  }

  Tensor put(const Call& call, const char* reduce, bool include_self = true) const {
    return put_into(updated_tensor(call, x), x, dim, spread(index, source.sizes(), dim), source,
                    reduce, include_self);
  }

  const Tensor& x;
  int64_t dim;
  Tensor source;
  Tensor index;
};

Tensor index_add(const Call& call) {
  const Scalar alpha = call[4].toScalar();
  const bool is_scaled = alpha.toDouble() != 1;
  const ScalarType type = call[0].toTensor().scalar_type();
  require(!is_scaled || at::isFloatingType(type) || (type != at::kBool && alpha.isIntegral(false)));
  const Slices slices(call);
  const Tensor x = with_a_dim(slices.x);
  const Tensor terms = is_scaled ? widen(slices.source).mul(alpha) : slices.source;
  if (terms.dtype() != x.dtype()) {  // a 16-bit sum is rounded once
    const Tensor sums = builtin("index_add", {widen(x), slices.index, terms}, {slices.dim});
    return reshaped(converted(sums, type), slices.x.sizes());
  }
  Tensor out = updated_tensor(call, slices.x);
  builtin("index_add", {x, slices.index, terms}, {slices.dim}, with_a_dim(out));
  return out;
}

Tensor index_copy(const Call& call) {
  require(call[2].toTensor().scalar_type() == at::kLong);
  return Slices(call).put(call, "assign");
}

Tensor index_reduce(const Call& call) {
  const std::string_view name = call[4].toStringView();
  require(name != "sum");
  const char* reduce = reduction_named(name, call[0].toTensor());
  return Slices(call).put(call, reduce, call[5].toBool());
}

// PyTorch only warns about a write to an expanded tensor here, so the CPU is left to do it.
void require_writable(const Tensor& x) {
  require(at::has_internal_overlap(x) != at::MemOverlap::Yes);
}

void index_fill(const Call& call, const Tensor& x, int64_t dim, const Tensor& index,
                const IValue& value) {
  require_writable(x);
  require(index.dim() <= 1 && index.scalar_type() == at::kLong);
  Dims sizes(with_a_dim(x).sizes());
  dim = axis_of(with_a_dim(x), dim);
  const int64_t length = std::exchange(sizes[dim], index.numel());
  const Tensor values = repeated_value(call, value, x.scalar_type(), sizes);
  const Tensor valid = in_range(call, with_a_dim(index), -length, length - 1, "index");
  put_into(x, x, dim, spread(valid, sizes, dim), values, "assign");
}

// If the only index is a mask, returns it as one that broadcasts to `x`.
Tensor only_mask(const Tensor& x, const std::vector<Tensor>& indices) {
  const auto is_given = [](const Tensor& each) { return each.defined(); };
  const auto mask = std::find_if(indices.begin(), indices.end(), is_given);
  if (std::count_if(indices.begin(), indices.end(), is_given) != 1 || !is_mask(*mask)) return {};
  const int64_t first = mask - indices.begin();
  require(std::ssize(indices) - 1 + mask->dim() <= x.dim());
  require(mask->sizes() == x.sizes().slice(first, mask->dim()));
  Dims sizes(mask->sizes());
  sizes.resize(x.dim() - first, 1);
  return reshaped(*mask, sizes);
}

void index_put(const Call& call, const Tensor& x, const std::vector<Tensor>& indices,
               const Tensor& values, bool accumulate) {
  require_writable(x);
  require(values.dtype() == x.dtype());
  // One value under a mask needs no count of the mask, and so no wait for the device.
  if (!accumulate && values.numel() == 1) {
    if (const Tensor mask = only_mask(x, indices); mask.defined()) {
      x.masked_fill_(mask.to(call.device), reshaped(values, {}));
      return;
    }
  }
  const AdvancedIndex index(call, x, indices);
  require(at::is_expandable_to(values.sizes(), index.sizes));
  if (c10::multiply_integers(index.sizes) == 0) return;
  const Tensor target = index.indexed_first(x);
  const Tensor source = index.lookups_first(values.to(call.device).expand(index.sizes));
  builtin("index_put", {target, index.indices, source}, {accumulate}, target);
}

void put(const Call& call, const Tensor& x, const Tensor& index, const Tensor& source,
         bool accumulate) {
  require_writable(x);
  require(index.scalar_type() == at::kLong && source.dtype() == x.dtype());
  require(index.numel() == source.numel());
  const Tensor valid = in_range(call, flattened(index), -x.numel(), x.numel() - 1, "index");
  const Tensor flat = flattened(x);
  put_into(flat, flat, 0, valid, flattened(source), accumulate ? "add" : "assign");
  if (!flat.is_alias_of(x)) copy_tensor(x, reshaped(flat, x.sizes()));
}

// The n-th element under the mask takes the n-th of `source`.
void masked_scatter(const Call& call, const Tensor& x, const Tensor& mask, const Tensor& source) {
  require_writable(x);
  require(is_mask(mask) && source.dtype() == x.dtype());
  require(at::is_expandable_to(mask.sizes(), x.sizes()));
  if (x.numel() == 0) return;
  const Tensor counts =
      in_range(call, flattened(mask.to(call.device).expand(x.sizes())).cumsum(0), 0, source.numel(),
               "the count of elements that mask takes from source");
  if (source.numel() == 0) return;
  const Tensor taken = builtin("take_along_axis", {flattened(source), counts.sub(1)}, {0});
  builtin("where", {mask, reshaped(taken, x.sizes()), x}, {}, x);
}

Tensor unfold_backward(const Call& call, const Tensor& grad, IntArrayRef input_sizes, int64_t dim,
                       int64_t size, int64_t step) {
  Tensor result = zeros(call, grad.scalar_type(), input_sizes);
  const Tensor sums = with_a_dim(result);
  dim = axis_of(sums, dim);
  require(step > 0 && size >= 0 && size <= sums.size(dim));
  require(grad.sizes() == result.unfold(dim, size, step).sizes());
  if (grad.numel() == 0) return result;
  const Tensor index = flattened(positions(call, sums.size(dim)).unfold(0, size, step));
  const Tensor terms = result.dim() == 0 ? grad : grad.movedim(-1, dim + 1).flatten(dim, dim + 1);
  builtin("index_add", {sums, index, terms}, {dim}, sums);
  return result;
}

Tensor bincount(const Call& call, const Tensor& x, const Tensor& weights, int64_t least_length) {
  require(x.dim() == 1 && at::isIntegralType(x.scalar_type(), false) && least_length >= 0);
  require(!weights.defined() || weights.sizes() == x.sizes());
  if (x.numel() == 0) return zeros(call, at::kLong, {least_length});
  const Tensor bins = in_range(call, converted(x, at::kLong), 0, INT64_MAX - 1, "input");
  const Tensor terms =
      !weights.defined()
          ? repeated_value(call, 1, at::kLong, x.sizes())
          : converted(weights, weights.dtype() == at::kFloat ? at::kFloat : at::kDouble);
  const int64_t length = std::max(bins.max().item().toLong() + 1, least_length);
  const Tensor counts = zeros(call, terms.scalar_type(), {length});
  return put_into(counts, counts, 0, bins, terms, "add");
}

Tensor histc(const Tensor& x, int64_t bins, const Scalar& min, const Scalar& max) {
  const double low = min.toDouble();
  const double high = max.toDouble();
  require(bins > 0 && std::isfinite(low) && std::isfinite(high) && low <= high);
  require(x.is_floating_point() ||
          (holds_indices(x) && low == std::trunc(low) && high == std::trunc(high)));
  return builtin("histc", {x}, {bins, min, max});
}

const Family kIndexWrites([] {
  map("scatter.src scatter.value scatter.reduce scatter.value_reduce", scatter);
  map("scatter_add", scatter_add);
  map("scatter_reduce.two", scatter_reduce);
  map("index_add", index_add);
  map("index_copy", index_copy);
  map("index_reduce", index_reduce);
  map("index_fill_.int_Scalar index_fill_.int_Tensor", index_fill);
  map("_index_put_impl_", index_put);
  map("put_", put);
  map("masked_scatter_", masked_scatter);
  map("unfold_backward", unfold_backward);
  map("bincount", bincount);
  map("histc", histc);
});

}  // namespace
}  // namespace bridge::indexing
