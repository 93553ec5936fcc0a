// The ops that read or write a range along each of some axes. In place, a write costs what the
// range holds and no more.
#include "composite/paddle/moving.hpp"

namespace pd::composite::paddle {
namespace {

bool lists_axis(Span<int64_t> axes, size_t axis, size_t rank) {
  return std::any_of(axes.begin(), axes.end(),
                     [&](int64_t each) { return axis_index(each, rank) == axis; });
}

// A view of the ranges, as in Python. No `steps` means 1. A graph writes `x[i]` as the range from i
// to i + 1, so on a `dropped` axis, -1 to 0 is the last element.
Value ranges_of(Value x, Span<int64_t> axes, Shape starts, Shape ends, Shape steps,
                Span<int64_t> dropped = {}) {
  require(starts.size() == axes.size() && ends.size() == axes.size() &&
              (steps.empty() || steps.size() == axes.size()),
          "each axis needs one start, one end and one step");
  for (size_t i = 0; i < axes.size(); ++i) {
    const bool is_last = starts[i] == -1 && ends[i] == 0 &&
                         lists_axis(dropped, checked_axis(axes[i], x.rank()), x.rank());
    x = x.slice(axes[i], starts[i], is_last ? INT64_MAX : ends[i], steps.empty() ? 1 : steps[i]);
  }
  return x;
}

void slice_grad(Context context, TensorRef, TensorRef out_grad, Span<int64_t> axes, IntArray starts,
                IntArray ends, Span<int64_t>, Span<int64_t> decrease_axis, TensorMut input_grad) {
  store(ranges_of(zeroed(context, input_grad), axes, starts, ends, {}, decrease_axis), out_grad);
}

void strided_slice(Context context, TensorRef x, Span<int32_t> axes, IntArray starts, IntArray ends,
                   IntArray strides, TensorMut out) {
  store_output(context, out, ranges_of(x, Dims(axes.begin(), axes.end()), starts, ends, strides));
}

void strided_slice_grad(Context context, TensorRef, TensorRef out_grad, Span<int32_t> axes,
                        IntArray starts, IntArray ends, IntArray strides, TensorMut x_grad) {
  store(ranges_of(zeroed(context, x_grad), Dims(axes.begin(), axes.end()), starts, ends, strides),
        out_grad);
}

// A length of -1 reaches to the end.
Value cropped(const Value& x, Shape offsets, Shape lengths) {
  require(offsets.size() == x.rank() && lengths.size() == x.rank(),
          "each dim needs one offset and one length");
  Value part = x;
  for (size_t d = 0; d < x.rank(); ++d) {
    const int64_t stop = lengths[d] == -1 ? x.shape()[d] : offsets[d] + lengths[d];
    require(0 <= offsets[d] && offsets[d] <= stop && stop <= x.shape()[d], "the range from ",
            offsets[d], " to ", stop, " does not lie in a dim of ", x.shape()[d]);
    part = part.slice(static_cast<int64_t>(d), offsets[d], stop);
  }
  return part;
}

void crop(Context context, TensorRef x, IntArray shape, IntArray offsets, TensorMut out) {
  store_output(context, out, cropped(x, offsets, shape));
}

void crop_grad(Context context, TensorRef x, TensorRef out_grad, IntArray offsets,
               TensorMut x_grad) {
  const Value result = allocated_as(context, x_grad, x.shape());
  store(result, 0);
  store(cropped(result, offsets, out_grad.shape()), out_grad);
}

// What stands between the brackets of `x[...] = value`.
struct Subscript {
  Shape starts;
  Shape ends;
  Shape steps;
  Span<int64_t> axes;
  Span<int64_t> dropped_axes;  // those that have a number and not a range
  Span<int64_t> none_axes;     // for each `None`, the axis that follows it

  // The view that the value is broadcast to.
  Value of(const Value& x) const {
    const Value part = ranges_of(x, axes, starts, ends, steps, dropped_axes);
    Dims dims;
    const int64_t* none = none_axes.begin();
    for (size_t d = 0; d < x.rank(); ++d) {
      for (; none != none_axes.end() && *none <= static_cast<int64_t>(d); ++none) dims.push_back(1);
      if (part.shape()[d] != 1 || !lists_axis(dropped_axes, d, x.rank()))
        dims.push_back(part.shape()[d]);
    }
    dims.insert(dims.end(), none_axes.end() - none, 1);
    return part.reshape(dims);
  }
};

void assign_to(const Value& target, const Value& value) {
  if (target.size() > 0) store(target, assigned(value, target.shape()));
}

void set_value(Context context, TensorRef x, IntArray starts, IntArray ends, IntArray steps,
               Span<int64_t> axes, Span<int64_t> decrease_axes, Span<int64_t> none_axes,
               Span<int64_t> shape, Span<Scalar> values, TensorMut out) {
  const Subscript subscript{starts, ends, steps, axes, decrease_axes, none_axes};
  const Value target = subscript.of(updated(context, x, out));
  if (values.size() == 1) return store(target, values[0]);
  assign_to(target, Value(tensor_of(values, x.dtype(), shape).tensor().copy_to(out.place())));
}

void set_value_with_tensor(Context context, TensorRef x, TensorRef value, IntArray starts,
                           IntArray ends, IntArray steps, Span<int64_t> axes,
                           Span<int64_t> decrease_axes, Span<int64_t> none_axes, TensorMut out) {
  const Subscript subscript{starts, ends, steps, axes, decrease_axes, none_axes};
  assign_to(subscript.of(updated(context, x, out)), value);
}

void set_value_grad(Context context, TensorRef out_grad, IntArray starts, IntArray ends,
                    IntArray steps, Span<int64_t> axes, Span<int64_t> decrease_axes,
                    Span<int64_t> none_axes, MaybeOut x_grad, MaybeOut value_grad) {
  const Subscript subscript{starts, ends, steps, axes, decrease_axes, none_axes};
  store_summed(allocated(context, value_grad), subscript.of(out_grad));
  if (x_grad) store(subscript.of(copied(context, x_grad, out_grad)), 0);
}

void set_value_with_scalar_grad(Context context, TensorRef out_grad, IntArray starts, IntArray ends,
                                IntArray steps, Span<int64_t> axes, Span<int64_t> decrease_axes,
                                Span<int64_t> none_axes, TensorMut x_grad) {
  set_value_grad(context, out_grad, starts, ends, steps, axes, decrease_axes, none_axes, x_grad,
                 std::nullopt);
}

}  // namespace

void define_slicing(Plugin& plugin) {
  define<slice_grad, Copyable>(plugin,
                               "slice_grad(Tensor input, Tensor out_grad, int64[] axes, "
                               "IntArray starts, IntArray ends, int64[] infer_flags, "
                               "int64[] decrease_axis) -> (Tensor input_grad)",
                               "fill:key");
  const std::string ranges = "int[] axes, IntArray starts, IntArray ends, IntArray strides) -> ";
  define<strided_slice, Copyable>(plugin, "strided_slice(Tensor x, " + ranges + "(Tensor out)", "");
  define<strided_slice_grad, Copyable>(
      plugin, "strided_slice_grad(Tensor x, Tensor out_grad, " + ranges + "(Tensor x_grad)",
      "fill:key");
  define<crop, Copyable>(plugin, "crop(Tensor x, IntArray shape, IntArray offsets) -> (Tensor out)",
                         "");
  define<crop_grad, Numbers>(
      plugin, "crop_grad(Tensor x, Tensor out_grad, IntArray offsets) -> (Tensor x_grad)",
      "fill:key");

  const std::string subscript =
      "IntArray starts, IntArray ends, IntArray steps, int64[] axes, int64[] decrease_axes, "
      "int64[] none_axes";
  define<set_value, NumbersAndBool>(
      plugin,
      "set_value(Tensor x, " + subscript + ", int64[] shape, Scalar[] values) -> (Tensor out)",
      "fill:key", PD_OP_UPDATES_IN_PLACE);
  define<set_value_with_tensor, Copyable>(
      plugin, "set_value_with_tensor(Tensor x, Tensor value, " + subscript + ") -> (Tensor out)",
      "", PD_OP_UPDATES_IN_PLACE);
  define<set_value_grad, Numbers>(
      plugin,
      "set_value_grad(Tensor out_grad, " + subscript + ") -> (Tensor? x_grad, Tensor? value_grad)",
      "fill:key sum:key");
  define<set_value_with_scalar_grad, Numbers>(
      plugin, "set_value_with_scalar_grad(Tensor out_grad, " + subscript + ") -> (Tensor x_grad)",
      "fill:key");
}

}  // namespace pd::composite::paddle
