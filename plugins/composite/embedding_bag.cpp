// Bags of embeddings: the sum, mean or maximum of each group of rows.
#include <limits>

#include "composite/definitions.hpp"
#include "composite/indices.hpp"

namespace pd::composite {
namespace {

// Returns the bag of each of `count` positions: one less than the offsets that are not past it.
Value bags_of(const Value& offsets, int64_t count) {
  const Value starts = in_range(offsets, 0, count, "offsets");
  const int64_t bags = starts.size();
  if (bags > 1) {
    in_range(starts.slice(0, 1, bags) - starts.slice(0, 0, bags - 1), 0, count,
             "the step between offsets");
  }
  const Value marks = full(starts.place(), PD_DTYPE_INT64, {count + 1}, 0);
  put(marks, starts, constant(marks, 1).expand(starts.shape()), 0, "add");
  return call("cumsum", {marks}).slice(0, 0, count) - 1;
}

// The rows of a table that some ids name. A block at a time keeps the memory small.
struct Lookups {
  Value ids;
  Value table;

  // Calls visit(begin, end, rows), with the rows in their wide dtype.
  template <class Visit>
  void for_each_block(const Visit& visit) const {
    if (table.size() == 0) return;
    const int64_t block = std::max<int64_t>((1 << 20) / table.dim(1), 1);
    for (int64_t begin = 0; begin < ids.size(); begin += block) {
      const int64_t end = std::min(begin + block, ids.size());
      visit(begin, end, widened(call("embedding", {ids.slice(0, begin, end), table})));
    }
  }
};

// For each element of `greatest`, returns the first id of its bag that gave it, or else -1.
Value ids_of_greatest(const Lookups& lookups, const Value& slots, const Value& greatest) {
  const int64_t count = lookups.ids.size();
  const Value positions = arange(slots.place(), count).unsqueeze(-1);
  const Value firsts = full(slots.place(), PD_DTYPE_INT64, greatest.shape(), count);
  lookups.for_each_block([&](int64_t begin, int64_t end, const Value& rows) {
    const Value targets = spread(slots.slice(0, begin, end), rows.shape(), 0);
    // NOLINTNEXTLINE(misc-redundant-expression): a NaN is not equal to itself, and it wins
    const Value has_lost = (rows != take(greatest, targets, 0)) & (rows == rows);
    put(firsts, targets, where(has_lost, count, positions.slice(0, begin, end)), 0, "amin");
  });
  const Value ids = concat({lookups.ids, constant(slots, -1).unsqueeze(0)}, 0);
  return take(ids, firsts.reshape({firsts.size()}), 0).reshape(firsts.shape());
}

void embedding_bag(Context context, TensorRef x, TensorRef weight, TensorRef offsets,
                   MaybeIn scales, std::string_view mode, int64_t padding_idx, TensorMut out,
                   MaybeOut bags, MaybeOut sizes, MaybeOut max_rows) {
  const Value result = allocated(context, out);
  const Place place = result.place();
  const int64_t bag_count = offsets.size();
  const Lookups lookups{in_range(x, 0, weight.shape()[0] - 1, "x"), weight};
  const Value owners = bags_of(offsets, x.size());
  // Padding goes to one more bag, which is dropped. The bag -1 is that one too.
  const Value slots = where(lookups.ids == padding_idx, bag_count, owners);
  const auto kept = [&](const Value& all) { return all.slice(0, 0, bag_count); };
  const Value counts = full(place, PD_DTYPE_INT64, {bag_count + 1}, 0);
  put(counts, slots, constant(counts, 1).expand(slots.shape()), 0, "add");

  const bool is_max = mode == "max";
  const Value totals = full(place, wide(weight.dtype()), {bag_count + 1, result.dim(1)},
                            is_max ? -std::numeric_limits<double>::infinity() : 0);
  const Value factors = widened(scales);
  lookups.for_each_block([&](int64_t begin, int64_t end, const Value& rows) {
    put(totals, spread(slots.slice(0, begin, end), rows.shape(), 0),
        factors ? rows * factors.slice(0, begin, end).unsqueeze(-1) : rows, 0,
        is_max ? "amax" : "add");
  });

  const Value column = kept(counts).unsqueeze(-1);
  if (is_max) {
    store(result, where(column == 0, 0, kept(totals)));
  } else {
    store(result,
          mode == "sum" ? kept(totals) : kept(totals) / maximum(column, 1).to(totals.dtype()));
  }
  store(allocated(context, bags), owners);
  store(allocated(context, sizes), kept(counts));
  if (max_rows) store(allocated(context, max_rows), kept(ids_of_greatest(lookups, slots, totals)));
}

void embedding_bag_grad(Context context, TensorRef x, TensorRef weight, TensorRef bags,
                        TensorRef sizes, MaybeIn scales, MaybeIn max_rows, TensorRef out_grad,
                        std::string_view mode, int64_t padding_idx, MaybeOut weight_grad,
                        MaybeOut scales_grad) {
  const Value table_grad = allocated(context, weight_grad);
  const Value factors_grad = allocated(context, scales_grad);
  const int64_t last_row = weight.shape()[0] - 1;
  const Value ids = in_range(x, 0, last_row, "x");
  const Value owners = in_range(bags, -1, sizes.size() - 1, "bags");
  if (weight.size() == 0 || out_grad.size() == 0)
    return store(table_grad, 0), store(factors_grad, 0);

  Value grad = widened(out_grad);
  if (mode == "mean") grad = grad / maximum(sizes, 1).to(grad.dtype()).unsqueeze(-1);
  const Value sums = table_grad ? full(grad.place(), grad.dtype(), weight.shape(), 0) : Value();
  if (mode != "max") {
    const Value factors = widened(scales);
    // The bag -1 has a gradient of zeros.
    const Value zeros = constant(grad, 0).expand({1, grad.dim(1)});
    Lookups{owners + 1, concat({zeros, grad}, 0)}.for_each_block(
        [&](int64_t begin, int64_t end, const Value& rows) {
          const Value part = ids.slice(0, begin, end);
          if (sums) {
            put(sums, spread(part, rows.shape(), 0),
                factors ? rows * factors.slice(0, begin, end).unsqueeze(-1) : rows, 0, "add");
          }
          if (!factors_grad) return;
          const Value used = call("embedding", {part, weight}, {{"padding_idx", padding_idx}});
          store(factors_grad.slice(0, begin, end), sum(rows * widened(used), {1}));
        });
  } else if (sums) {
    const Value winners = in_range(max_rows, -1, last_row, "max_rows");
    put(sums, winners, where(winners < 0, 0, grad), 0, "add");
  }
  if (sums && padding_idx >= 0) store(sums.select(0, padding_idx), 0);
  store(table_grad, sums);
}

}  // namespace

void define_embedding_bag(Plugin& plugin) {
  const std::string shared = std::string(kRangeNeeds) +
                             "embedding:key embedding put_along_axis multiply divide where "
                             "maximum:int64 fill:int64 cast:int64 ";
  define<embedding_bag>(plugin, "embedding_bag",
                        shared +
                            "put_along_axis:int64 take_along_axis take_along_axis:int64 "
                            "cumsum:int64 subtract:int64 arange:int64 equal:int64 where:int64 "
                            "equal not_equal bitwise_and:bool");
  define<embedding_bag_grad>(plugin, "embedding_bag_grad",
                             shared + "sum add:int64 less_than:int64 fill:key");
}

}  // namespace pd::composite
