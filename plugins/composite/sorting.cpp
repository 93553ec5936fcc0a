// The ops that order elements, or search among them.
#include <limits>

#include "composite/definitions.hpp"
#include "composite/indices.hpp"

namespace pd::composite {
namespace {

void topk(Context context, TensorRef x, Scalar k, int32_t axis, bool largest, bool /*sorted*/,
          TensorMut out, TensorMut indices) {
  const std::vector<Value> sorted =
      call_many(2, "argsort", {x}, {{"axis", axis}, {"descending", largest}});
  const auto first = [&](const Value& all) {
    return x.rank() == 0 ? all : all.slice(axis, 0, k.to<int64_t>());
  };
  store(allocated(context, out), first(sorted[0]));
  store(allocated(context, indices), first(sorted[1]));
}

// A binary search for all the values at once. `last` is the last element that is known to come
// before a value's place.
void searchsorted(Context context, TensorRef sorted_sequence, TensorRef values, bool /*out_int32*/,
                  bool right, TensorMut out) {
  const Value result = allocated(context, out);
  const int64_t length = Value(sorted_sequence).dim(-1);
  if (out.size() == 0 || length == 0) return store(result, 0);
  const Value wanted = widened(sorted_sequence.rank() == 1 ? Value(values).reshape({-1}) : values);
  const Value end = full(result.place(), PD_DTYPE_INT64, {}, length - 1);
  Value last = full(result.place(), PD_DTYPE_INT64, wanted.shape(), -1);
  int64_t step = 1;
  while (step <= length / 2) step *= 2;
  for (; step > 0; step /= 2) {
    const Value next = minimum(last + step, end);
    const Value element = widened(take(sorted_sequence, next, -1));
    last = where(right ? wanted < element : wanted <= element, last, next);
  }
  store(result, last + 1);
}

void check_probabilities(const Value& x) {
  const Value is_bad = (x < 0) | ~(x < std::numeric_limits<double>::infinity());
  in_range(sum(is_bad, {-1}), 0, 0, "the count of negative, infinite or NaN probabilities");
  in_range(sum(x > 0, {-1}), 1, x.dim(-1), "the count of probabilities above 0");
}

void sample_multinomial(Context context, TensorRef x, TensorRef draws, int64_t num_samples,
                        bool replacement, TensorMut out) {
  const Value result = allocated(context, out);
  if (out.size() == 0) return;
  const Value weights = widened(x);
  const Value chances = Value(draws).to(weights.dtype());
  check_probabilities(weights);
  if (replacement) {
    const Value sums = call("cumsum", {weights}, {{"axis", -1}});
    const Value targets = chances * sums.slice(-1, -1, sums.dim(-1));
    const Value found = call("searchsorted", {sums, targets}, {{"right", true}});
    return store(result, minimum(found, sums.dim(-1) - 1));
  }
  // A draw of 0 would give the key of a category that has no chance.
  const Value keys = weights / log(maximum(chances, std::numeric_limits<float>::min()));
  store(result, call_many(2, "topk", {keys}, {{"k", num_samples}, {"largest", false}})[1]);
}

}  // namespace

void define_sorting(Plugin& plugin) {
  define<topk>(plugin, "topk", "argsort:key cast:int64");
  define<searchsorted>(plugin, "searchsorted",
                       "take_along_axis:key less_than less_equal add:int64 minimum:int64 "
                       "where:int64 fill:int64 cast:int64");
  define<sample_multinomial>(plugin, "sample_multinomial",
                             "topk searchsorted cumsum log maximum multiply divide less_than "
                             "bitwise_or:bool bitwise_not:bool sum:bool check_range:int64 "
                             "minimum:int64 fill:int64 cast:int64 cast:float32");
}

}  // namespace pd::composite
