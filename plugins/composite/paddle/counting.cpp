// The ops that find or count equal elements. The data decides how long their results are.
#include "composite/paddle/moving.hpp"

namespace pd::composite::paddle {
namespace {

Value flat_for_unique(TensorRef x, Span<int32_t> axis) {
  if (!axis.empty() && x.rank() > 1)
    fail(PD_ERROR_UNSUPPORTED, "only elements are compared, and not slices");
  return Value(x).reshape({x.size()});
}

// The runs of equal elements in a vector.
class EqualRuns {
 public:
  explicit EqualRuns(const Value& x)
      : size_(x.size()), is_first_(full(x.place(), PD_DTYPE_BOOL, x.shape(), true)) {
    store(is_first_.slice(0, 1, size_), x.slice(0, 1, size_) != x.slice(0, 0, -1));
    starts_ = call("nonzero", {is_first_}).select(1, 0);
  }

  Value firsts(const Value& x) const { return take(x, starts_, 0); }
  Value run_of_each_element() const { return call("cumsum", {is_first_.to(PD_DTYPE_INT64)}) + -1; }
  Value lengths() const {
    const Value ends = full(starts_.place(), PD_DTYPE_INT64, starts_.shape(), size_);
    store(ends.slice(0, 0, -1), starts_.slice(0, 1, size_));
    return ends - starts_;
  }

 private:
  int64_t size_;
  Value is_first_;
  Value starts_;
};

// Paddle has outputs even for the results that it has not asked for, which stay empty.
template <class Compute>
void store_if(bool is_wanted, Context context, const MaybeOut& out, DataType dtype,
              const Compute& compute) {
  if (!out) return;
  out->set_dtype(dtype);
  if (is_wanted) return store_output(context, *out, compute());
  zeroed(context, out);
}

void unique(Context context, TensorRef x, bool return_index, bool return_inverse,
            bool return_counts, Span<int32_t> axis, DataType dtype, TensorMut out, MaybeOut index,
            MaybeOut inverse, MaybeOut counts) {
  const std::vector<Value> sorted =
      call_many(2, "argsort", {flat_for_unique(x, axis)}, {{"stable", true}});
  const EqualRuns runs(sorted[0]);
  store_output(context, out, runs.firsts(sorted[0]));
  store_if(return_index, context, index, dtype, [&] { return runs.firsts(sorted[1]); });
  store_if(return_counts, context, counts, dtype, [&] { return runs.lengths(); });
  store_if(return_inverse, context, inverse, dtype, [&] {
    Value places = full(x.place(), PD_DTYPE_INT64, {x.size()}, 0);
    put(places, sorted[1], runs.run_of_each_element(), 0);
    return places;
  });
}

void unique_consecutive(Context context, TensorRef x, bool return_inverse, bool return_counts,
                        Span<int32_t> axis, DataType dtype, TensorMut out, MaybeOut inverse,
                        MaybeOut counts) {
  const Value flat = flat_for_unique(x, axis);
  const EqualRuns runs(flat);
  store_output(context, out, runs.firsts(flat));
  store_if(return_inverse, context, inverse, dtype, [&] { return runs.run_of_each_element(); });
  store_if(return_counts, context, counts, dtype, [&] { return runs.lengths(); });
}

void bincount(Context context, TensorRef x, MaybeIn weights, Scalar minlength, TensorMut out) {
  if (weights && !is_float(weights->dtype()))
    fail(PD_ERROR_UNSUPPORTED, "Paddle sums integer weights in float64");
  const Value bins = in_range(x, 0, INT64_MAX, "x");
  const int64_t used = x.size() == 0 ? 0 : read_number<int64_t>(max(bins, {})) + 1;
  const Value sums = allocated_as(context, out, {std::max(used, minlength.to<int64_t>())});
  store(sums, 0);
  const Value terms = weights ? Value(weights).to(sums.dtype()) : constant(sums, 1);
  put(sums, bins, terms.expand(bins.shape()), 0, "add");
}

}  // namespace

void define_counting(Plugin& plugin) {
  const std::string runs =
      "not_equal:key fill:bool cast:bool nonzero:bool take_along_axis:key cumsum:int64 add:int64 "
      "subtract:int64 fill:int64 cast:int64";
  const std::string shared = "bool return_inverse, bool return_counts, int[] axis, DataType dtype)";
  define<unique, Numbers>(plugin,
                          "unique(Tensor x, bool return_index, " + shared +
                              " -> (Tensor out, Tensor? index, Tensor? inverse, Tensor? counts)",
                          runs + " argsort:key take_along_axis:int64 put_along_axis:int64");
  define<unique_consecutive, Numbers>(plugin,
                                      "unique_consecutive(Tensor x, " + shared +
                                          " -> (Tensor out, Tensor? inverse, Tensor? counts)",
                                      runs);
  define<bincount, Numbers>(
      plugin, "bincount(Tensor x, Tensor? weights, Scalar minlength) -> (Tensor out)",
      "check_range max:int64 fill:int64 put_along_axis:int64 put_along_axis:key");
}

}  // namespace pd::composite::paddle
