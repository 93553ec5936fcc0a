// What the composites that move elements share.
#ifndef PDPLUG_PLUGINS_COMPOSITE_PADDLE_MOVING_HPP
#define PDPLUG_PLUGINS_COMPOSITE_PADDLE_MOVING_HPP

#include "composite/dims.hpp"
#include "composite/indices.hpp"
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {

// The dtypes of a composite that only copies.
using Copyable = TypeList<NumbersAndBool, complex64, complex128>;

// Fails unless the axis is one of `rank`. A graph may compute an axis, which Paddle does not check.
size_t checked_axis(int64_t axis, size_t rank);

Dims with_dim(Shape shape, int64_t axis, int64_t length);

// Whether Paddle has left it to the composite to give the output a shape.
inline bool lacks_shape(TensorMut out) { return !out.has_storage() && out.shape() == Shape{0}; }

// An output whose shape Paddle may not know. The call is refused if Paddle expects another.
Value allocated_as(Context context, TensorMut out, Shape shape);
inline void store_output(Context context, TensorMut out, const Value& result) {
  store(allocated_as(context, out, result.shape()), result);
}

// Outputs that start as zeros, or as a copy. Each is absent if the output is.
Value zeroed(Context context, const MaybeOut& out);
Value copied(Context context, const MaybeOut& out, const Value& values);

// `value` as it is assigned to a target of that shape. It may have more dims, if those are 1.
Value assigned(const Value& value, Shape shape);

// Writes the gradient of a tensor that was broadcast or assigned. It needs "sum:key".
void store_summed(const Value& x_grad, const Value& out_grad);

// x[indices[0], indices[1], ...] = value, in place. It needs "index_put:key".
void put_at(const Value& x, Span<Value> indices, const Value& value, bool accumulate = false);

// A host tensor of numbers, in row-major order. `store` copies it to the device.
Value tensor_of(Span<Scalar> numbers, DataType dtype, Shape shape);

// Waits for the device, and gives the one element of `x`. It is for what decides a result's shape.
template <class T>
T read_number(const Value& x) {
  require(x.size() == 1, "expected one number, but got a tensor of the shape ", x.shape());
  return x.tensor().copy_to(Place::host()).cast(dtype_of<T>).template to_vector<T>()[0];
}

}  // namespace pd::composite::paddle

#endif
