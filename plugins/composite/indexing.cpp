// The ops that pick elements by their position.
#include "composite/definitions.hpp"
#include "composite/indices.hpp"

namespace pd::composite {
namespace {

void index_select(Context context, TensorRef x, TensorRef index, int32_t axis, TensorMut out) {
  const Value valid = valid_indices(index, Value(x).dim(axis), "index");
  store(allocated(context, out), "take_along_axis", {x, spread(valid, out.shape(), axis)},
        {{"axis", axis}});
}

void embedding(Context context, TensorRef x, TensorRef weight, int64_t padding_idx, TensorMut out) {
  const Value result = allocated(context, out);
  const Value ids = in_range(x, 0, weight.shape()[0] - 1, "x");
  if (out.size() == 0 || weight.size() == 0) return;
  const Value rows = spread(ids, {x.size(), weight.shape()[1]}, 0);
  if (padding_idx >= 0) {
    const Value is_padding = (ids == padding_idx).unsqueeze(-1);
    const Value taken = take(weight, rows, 0).reshape(out.shape());
    return store(result, "where", {is_padding, constant(taken, 0), taken});
  }
  if (!out.is_contiguous()) return store(result, take(weight, rows, 0));
  store(result.reshape(rows.shape()), "take_along_axis", {weight, rows}, {{"axis", 0}});
}

void embedding_grad(Context context, TensorRef x, TensorRef weight, TensorRef out_grad,
                    int64_t padding_idx, TensorMut weight_grad) {
  const Value sums = allocated(context, weight_grad);
  const Value ids = in_range(x, 0, weight.shape()[0] - 1, "x");
  store(sums, 0);
  if (out_grad.size() == 0 || weight.size() == 0) return;
  const Dims shape{x.size(), weight.shape()[1]};
  put(sums, spread(ids, shape, 0), Value(out_grad).reshape(shape), 0, "add");
  if (padding_idx >= 0) store(sums.select(0, padding_idx), 0);
}

void gather_nd(Context context, TensorRef x, TensorRef index, TensorMut out) {
  const Value result = allocated(context, out);
  const Value tuples = index;
  std::vector<Value> indices(tuples.dim(-1));
  for (int64_t d = 0; d < tuples.dim(-1); ++d)
    indices[d] = valid_indices(tuples.select(-1, d), x.shape()[d], "index");
  if (out.size() == 0 || x.size() == 0) return;
  const Selection chosen = select_elements(x, indices, {index.shape().data(), index.rank() - 1});
  store(result, take(chosen.view, chosen.indices, 0));
}

template <bool IsLower>
void triangle(Context context, TensorRef x, int32_t diagonal, TensorMut out) {
  const Value result = allocated(context, out);
  if (out.size() == 0) return;
  const Value columns = arange(result.place(), result.dim(-1));
  const Value on_diagonal = (arange(result.place(), result.dim(-2)) + diagonal).unsqueeze(-1);
  const Value is_outside = IsLower ? columns > on_diagonal : columns < on_diagonal;
  store(result, "where", {is_outside, constant(result, 0), x});
}

// The count is the one value that any composite reads on the host.
void nonzero(Context context, TensorRef condition, TensorMut out) {
  const Place place = condition.place();
  const auto rank = static_cast<int64_t>(condition.rank());
  const int64_t size = condition.size();
  const Value is_set = Value(condition).to(PD_DTYPE_BOOL).to(PD_DTYPE_INT64).reshape({size});
  const Value counts = size == 0 ? Value() : call("cumsum", {is_set});
  const int64_t count = counts ? counts.select(0, -1).tensor().to_vector<int64_t>()[0] : 0;
  out.set_shape({count, rank});
  const Value result = allocated(context, out);
  if (result.size() == 0) return;

  // The n-th element that is set writes its position to slot n, and the others to slot 0.
  const Value slots = full(place, PD_DTYPE_INT64, {count + 1}, 0);
  put(slots, counts * is_set, arange(place, size), 0);
  Value rest = slots.slice(0, 1, count + 1);
  for (int64_t d = rank - 1; d > 0; --d) {
    const Value quotient = rest / condition.shape()[d];
    store(result.select(1, d), "add", {rest, quotient * -condition.shape()[d]});
    rest = quotient;
  }
  store(result.select(1, 0), rest);
}

}  // namespace

void define_indexing(Plugin& plugin) {
  const std::string takes = std::string(kRangeNeeds) + "take_along_axis:key";
  define<index_select>(plugin, "index_select", takes);
  define<embedding>(plugin, "embedding", takes + " equal:int64 fill:int64 where:key fill:key");
  define<embedding_grad>(plugin, "embedding_grad",
                         std::string(kRangeNeeds) + "put_along_axis:key fill:key");
  define<gather_nd>(plugin, "gather_nd", std::string(kSelectionNeeds) + takes);
  const char* masks = "arange:int64 add:int64 less_than:int64 fill:int64 where:key fill:key";
  define<triangle<true>>(plugin, "tril", masks);
  define<triangle<false>>(plugin, "triu", masks);
  define<nonzero>(plugin, "nonzero",
                  "cast:bool cast:int64 fill:int64 arange:int64 cumsum:int64 add:int64 "
                  "multiply:int64 divide:int64 put_along_axis:int64");
}

}  // namespace pd::composite
