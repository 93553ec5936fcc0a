// The ops that have an index for each element, along one axis.
#include "composite/paddle/moving.hpp"

namespace pd::composite::paddle {
namespace {

void take_along_axis_grad(Context context, TensorRef, TensorRef indices, TensorRef out_grad,
                          int32_t axis, TensorMut arr_grad) {
  put(zeroed(context, arr_grad), indices, out_grad, axis, "add");
}

void index_sample(Context context, TensorRef x, TensorRef index, TensorMut out) {
  store(allocated(context, out), "take_along_axis",
        {x, in_range(index, 0, Value(x).dim(1) - 1, "index")}, {{"axis", 1}});
}

void index_sample_grad(Context context, TensorRef x, TensorRef index, TensorRef out_grad,
                       TensorMut x_grad) {
  take_along_axis_grad(context, x, index, out_grad, 1, x_grad);
}

// Paddle rounds a mean of integers down, and the built-in op rounds it toward zero.
void put_integers(Context context, TensorRef arr, TensorRef indices, TensorRef values, int32_t axis,
                  std::string_view reduce, bool include_self, TensorMut out) {
  const Value result = updated(context, arr, out);
  if (reduce != "mean")
    return put(result, indices, values, axis, std::string(reduce).c_str(), include_self);
  const Value sums = Value(result.tensor().cast(PD_DTYPE_INT64));
  const Value counts = full(sums.place(), sums.dtype(), sums.shape(), 1);
  put(sums, indices, Value(values).to(sums.dtype()), axis, "add", include_self);
  put(counts, indices, constant(counts, 1).expand(indices.shape()), axis, "add", include_self);
  store(result, binary("floor_divide", sums, counts));
}

// The elements that a `put_along_axis` has written, and the values that it wrote to them.
class Scattering {
 public:
  Scattering(Shape shape, TensorRef indices, int64_t axis)
      : shape_(shape), indices_(indices), axis_(axis) {}

  // For each value, the element of `x` that it went to.
  Value targets(const Value& x) const { return take(x, indices_, axis_); }
  // For each element, the sum of the terms of its values.
  Value totals(const Value& terms) const {
    Value sums = full(terms.place(), terms.dtype(), shape_, 0);
    put(sums, indices_, terms.expand(indices_.shape()), axis_, "add");
    return sums;
  }
  // For each value, whether it is the one that "assign" keeps of those with the same index.
  Value is_kept() const {
    const Place place = indices_.place();
    const Value positions = arange(place, indices_.size()).reshape(indices_.shape());
    const Value kept = full(place, PD_DTYPE_INT64, shape_, 0);
    put(kept, indices_, positions, axis_);
    return targets(kept) == positions;
  }
  void clear(const Value& x) const {
    put(x, indices_, constant(x, 0).expand(indices_.shape()), axis_);
  }

 private:
  Shape shape_;
  Value indices_;
  int64_t axis_;
};

// The part of `values` that the indices use.
Value used_values(const Value& values, Shape shape) {
  return values.as_strided(shape, values.strides());
}

void put_along_axis_grad(Context context, TensorRef arr, TensorRef indices, TensorRef values,
                         TensorRef out, TensorRef out_grad, int32_t axis, std::string_view reduce,
                         bool include_self, MaybeOut arr_grad, MaybeOut values_grad) {
  const Scattering scattering(out_grad.shape(), indices, axis);
  const Value grad = widened(out_grad);
  Value to_arr = grad;
  Value to_values;
  if (reduce == "assign") {
    if (values_grad) to_values = where(scattering.is_kept(), scattering.targets(grad), 0);
  } else if (reduce == "add") {
    to_values = scattering.targets(grad);
  } else if (reduce == "mean") {
    const Value counts = scattering.totals(constant(grad, 1)) + (include_self ? 1 : 0);
    to_arr = grad / maximum(counts, 1);
    to_values = scattering.targets(to_arr);
  } else if (reduce == "amin" || reduce == "amax") {
    // Those that equal the result share its gradient. Paddle always counts the old element.
    const Value wins =
        (used_values(values, indices.shape()) == scattering.targets(out)).to(grad.dtype());
    const Value arr_wins = (Value(arr) == out).to(grad.dtype());
    const Value share = grad / maximum(scattering.totals(wins) + arr_wins, 1);
    to_arr = share * arr_wins;
    to_values = scattering.targets(share) * wins;
  } else {
    // As in Paddle, a factor of 0 gets no finite gradient.
    const Value scaled = grad * widened(out);
    to_arr = where(scattering.totals(constant(grad, 1)) == 0, grad, scaled / widened(arr));
    to_values = scattering.targets(scaled) / widened(used_values(values, indices.shape()));
  }
  if (values_grad) store(used_values(zeroed(context, values_grad), indices.shape()), to_values);
  const Value result = copied(context, arr_grad, to_arr);
  if (result && (reduce == "assign" || !include_self)) scattering.clear(result);
}

// The gradient of an op that picks each element at most once. The indices may lack the axis.
void store_picked(Context context, const Value& indices, const Value& out_grad, int64_t axis,
                  TensorMut x_grad) {
  const Value result = zeroed(context, x_grad);
  const auto with_axis = [&](const Value& x) {
    return x.rank() < result.rank() ? x.unsqueeze(axis) : x;
  };
  if (result.size() > 0) put(result, with_axis(indices), with_axis(out_grad), axis);
}

void topk_grad(Context context, TensorRef, TensorRef indices, TensorRef out_grad, Scalar,
               int32_t axis, bool, bool, TensorMut x_grad) {
  store_picked(context, indices, out_grad, axis, x_grad);
}

void argsort_grad(Context context, TensorRef indices, TensorRef, TensorRef out_grad, int32_t axis,
                  bool, bool, TensorMut x_grad) {
  store_picked(context, indices, out_grad, axis, x_grad);
}

void kthvalue(Context context, TensorRef x, int64_t k, int32_t axis, bool, TensorMut out,
              TensorMut indices) {
  const int64_t length = Value(x).dim(axis);
  require(1 <= k && k <= length, "k must be from 1 to ", length, ", but is ", k);
  const std::vector<Value> least =
      call_many(2, "topk", {x}, {{"k", k}, {"axis", axis}, {"largest", false}});
  const auto last = [&](const Value& all) { return x.rank() == 0 ? all : all.select(axis, -1); };
  store(allocated(context, out), last(least[0]));
  store(allocated(context, indices), last(least[1]));
}

void kthvalue_grad(Context context, TensorRef, TensorRef indices, TensorRef out_grad, int64_t,
                   int32_t axis, bool, TensorMut x_grad) {
  store_picked(context, indices, out_grad, axis, x_grad);
}

}  // namespace

void define_elements_by_index(Plugin& plugin) {
  const std::string puts = "fill:key put_along_axis:key";
  const std::string taken = "(Tensor x, Tensor indices, Tensor out_grad";
  define<take_along_axis_grad, Numbers>(
      plugin, "take_along_axis_grad" + taken + ", int axis) -> (Tensor x_grad)", puts);
  define<index_sample, NumbersAndBool>(plugin,
                                       "index_sample(Tensor x, Tensor index) -> (Tensor out)",
                                       std::string(kRangeNeeds) + "take_along_axis:key");
  define<index_sample_grad, Numbers>(plugin, "index_sample_grad" + taken + ") -> (Tensor x_grad)",
                                     puts);
  define<put_integers, int16_t, int32_t, int64_t>(
      plugin,
      "put_along_axis(Tensor arr, Tensor indices, Tensor values, int axis, str reduce, bool "
      "include_self) -> (Tensor out)",
      "put_along_axis put_along_axis:int64 fill:int64 cast:int64 floor_divide:int64",
      PD_OP_UPDATES_IN_PLACE);
  define<put_along_axis_grad, Floats>(
      plugin,
      "put_along_axis_grad(Tensor arr, Tensor indices, Tensor values, Tensor out, Tensor out_grad, "
      "int axis, str reduce, bool include_self) -> (Tensor? arr_grad, Tensor? values_grad)",
      puts +
          " put_along_axis take_along_axis take_along_axis:key where add multiply divide maximum "
          "equal equal:key cast:bool arange:int64 fill:int64 put_along_axis:int64 "
          "take_along_axis:int64 "
          "equal:int64");
  define<topk_grad, Numbers>(
      plugin,
      "topk_grad" + taken + ", Scalar k, int axis, bool largest, bool sorted) -> (Tensor x_grad)",
      puts);
  define<argsort_grad, Numbers>(plugin,
                                "argsort_grad(Tensor indices, Tensor x, Tensor out_grad, int axis, "
                                "bool descending, bool stable) -> (Tensor x_grad)",
                                puts);
  define<kthvalue, Numbers>(
      plugin, "kthvalue(Tensor x, int64 k, int axis, bool keepdim) -> (Tensor out, Tensor indices)",
      "topk:key cast:int64");
  define<kthvalue_grad, Numbers>(
      plugin, "kthvalue_grad" + taken + ", int64 k, int axis, bool keepdim) -> (Tensor x_grad)",
      puts);
}

}  // namespace pd::composite::paddle
