// The ops that move or repeat values. Each is a copy between views, which a strided `cast` makes.
#include "composite/definitions.hpp"

namespace pd::composite {
namespace {

void assign(Context context, TensorRef x, TensorMut out) { store(allocated(context, out), x); }

// The output is that view already.
void strided_copy(Context, TensorRef input, Span<int64_t>, Span<int64_t>, int64_t, TensorMut out) {
  store(TensorRef(out), input);
}

void transpose(Context context, TensorRef x, Span<int32_t> perm, TensorMut out) {
  store(allocated(context, out), Value(x).permute(Dims(perm.begin(), perm.end())));
}

void reshape(Context context, TensorRef x, IntArray, TensorMut out) {
  const Value result = allocated(context, out);
  store(out.is_contiguous() ? result.reshape(x.shape()) : result, x);
}

void slice(Context context, TensorRef input, Span<int64_t> axes, IntArray starts, IntArray ends,
           Span<int64_t>, Span<int64_t> decrease_axis, TensorMut out) {
  const uint64_t dropped =
      decrease_axis.empty() ? 0 : plugins::axis_mask(decrease_axis, input.rank());
  Value part = input;
  for (size_t i = 0; i < axes.size(); ++i) {
    const bool is_last_element =
        (dropped >> axis_index(axes[i], input.rank()) & 1U) != 0 && starts[i] == -1 && ends[i] == 0;
    part = part.slice(axes[i], starts[i], is_last_element ? INT64_MAX : ends[i]);
  }
  store(allocated(context, out), part);
}

void join(Context context, Span<TensorRef> x, Scalar axis, TensorMut out) {
  const Value result = allocated(context, out);
  const auto along = axis.to<int64_t>();
  int64_t start = 0;
  for (const TensorRef& part : x) {
    if (part.size() == 0) continue;
    const int64_t stop = start + part.shape()[axis_index(along, out.rank())];
    store(result.slice(along, std::exchange(start, stop), stop), part);
  }
}

void full_of_shape(Context context, IntArray, Scalar value, DataType, TensorMut out) {
  store(allocated(context, out), value);
}

void full_like(Context context, TensorRef, Scalar value, DataType, TensorMut out) {
  store(allocated(context, out), value);
}

}  // namespace

// These compute nothing, so they do not have the needs that define() adds.
void define_movement(Plugin& plugin) {
  plugin.composite<assign>("assign", "cast:key");
  plugin.composite<assign>("contiguous", "cast:key");
  plugin.composite<strided_copy>("strided_copy", "cast:key");
  plugin.composite<transpose>("transpose", "cast:key");
  plugin.composite<reshape>("reshape", "cast:key");
  plugin.composite<slice>("slice", "cast:key");
  plugin.composite<join>("concat", "cast:key");
  plugin.composite<full_of_shape>("full", "fill:key");
  plugin.composite<full_like>("full_like", "fill:key");
}

}  // namespace pd::composite
