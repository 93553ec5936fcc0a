#include "composite/paddle/moving.hpp"

namespace pd::composite::paddle {
namespace {

// `shape` without as many of its leading 1s as it takes to have `rank` dims.
Shape without_leading_ones(Shape shape, size_t rank) {
  size_t first = 0;
  while (shape.size() - first > rank && shape[first] == 1) ++first;
  return {shape.data() + first, shape.size() - first};
}

template <class T>
Tensor host_tensor(Span<Scalar> numbers, Shape shape) {
  std::vector<T> values(numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i) values[i] = numbers[i].to<T>();
  return Tensor::from<T>(values, shape);
}

}  // namespace

size_t checked_axis(int64_t axis, size_t rank) {
  const auto count = std::max<int64_t>(static_cast<int64_t>(rank), 1);
  require(-count <= axis && axis < count, "axis ", axis, " is out of range for ", rank, " dims");
  return axis_index(axis, rank);
}

Dims with_dim(Shape shape, int64_t axis, int64_t length) {
  require(!shape.empty(), "the tensor must have at least one dim");
  Dims dims = shape.to_vector();
  dims[checked_axis(axis, dims.size())] = length;
  return dims;
}

Value allocated_as(Context context, TensorMut out, Shape shape) {
  if (lacks_shape(out)) out.set_shape(shape);
  if (out.shape() != shape)
    fail(PD_ERROR_UNSUPPORTED, "the result is ", shape, ", but Paddle expects ", out.shape());
  return allocated(context, out);
}

Value zeroed(Context context, const MaybeOut& out) {
  Value result = allocated(context, out);
  store(result, 0);
  return result;
}

Value copied(Context context, const MaybeOut& out, const Value& values) {
  Value result = allocated(context, out);
  store(result, values);
  return result;
}

Value assigned(const Value& value, Shape shape) {
  const Shape own = without_leading_ones(value.shape(), shape.size());
  require(Shape(broadcast_dims(own, shape)) == shape, "a value of the shape ", value.shape(),
          " cannot be assigned to a target of the shape ", shape);
  return value.reshape(own).expand(shape);
}

void store_summed(const Value& x_grad, const Value& out_grad) {
  if (!x_grad || x_grad.size() == 0) return;
  if (out_grad.size() == 0) return store(x_grad, 0);
  store(x_grad, sum_to(out_grad, without_leading_ones(x_grad.shape(), out_grad.rank())));
}

void put_at(const Value& x, Span<Value> indices, const Value& value, bool accumulate) {
  std::vector<TensorRef> list;
  for (const Value& index : indices) list.emplace_back(index.tensor());
  pd::call_into("pdplug::index_put", {x.tensor(), TensorList(list), value.tensor()},
                {{"accumulate", accumulate}}, {x.tensor()});
}

Value tensor_of(Span<Scalar> numbers, DataType dtype, Shape shape) {
  const Tensor exact =
      is_float(dtype) ? host_tensor<double>(numbers, shape) : host_tensor<int64_t>(numbers, shape);
  return Value(exact.cast(dtype));
}

}  // namespace pd::composite::paddle
