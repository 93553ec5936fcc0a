// The ops that make a tensor from a few numbers.
#include <cmath>

#include "composite/paddle/moving.hpp"

namespace pd::composite::paddle {
namespace {

void assign_value(Context context, Span<int32_t> shape, DataType, Span<Scalar> values,
                  TensorMut out) {
  store_output(context, out, tensor_of(values, out.dtype(), Dims(shape.begin(), shape.end())));
}

void full_with_tensor(Context context, TensorRef value, IntArray shape, DataType, TensorMut out) {
  store(allocated_as(context, out, shape), Value(value).reshape({}));
}

void full_batch_size_like(Context context, TensorRef x, Span<int32_t> shape, Scalar value, DataType,
                          int32_t x_axis, int32_t out_axis, TensorMut out) {
  const int64_t batch = x.shape()[checked_axis(x_axis, x.rank())];
  store(allocated_as(context, out, with_dim(Dims(shape.begin(), shape.end()), out_axis, batch)),
        value);
}

// Paddle counts in the dtype of the result.
int64_t count_of_range(const Value& start, const Value& end, const Value& step, DataType dtype) {
  const auto stride = read_number<double>(step);
  require(stride != 0, "the step must not be 0");
  if (!is_float(dtype)) {
    const int64_t distance = read_number<int64_t>(end) - read_number<int64_t>(start);
    const auto whole = read_number<int64_t>(step);
    require(whole != 0, "the step must not be 0");
    return std::max<int64_t>((distance + whole + (whole > 0 ? -1 : 1)) / whole, 0);
  }
  const double distance = read_number<double>(end) - read_number<double>(start);
  const double count = dtype == PD_DTYPE_FLOAT64
                           ? distance / stride
                           : static_cast<float>(distance) / static_cast<float>(stride);
  require(std::abs(count) < 1e18, "the range must be finite");
  return std::max<int64_t>(static_cast<int64_t>(std::ceil(count)), 0);
}

Value number_as(TensorRef number, DataType dtype) { return Value(number).reshape({}).to(dtype); }

void arange_tensor(Context context, TensorRef start, TensorRef end, TensorRef step, TensorMut out) {
  const DataType dtype = wide(out.dtype());
  const int64_t count = count_of_range(start, end, step, dtype);
  const Value result = allocated_as(context, out, {count});
  store(result,
        arange(result.place(), count).to(dtype) * number_as(step, dtype) + number_as(start, dtype));
}

// Each half is measured from its own end, so that both ends are exact.
Value evenly_spaced(const Value& start, const Value& stop, int64_t count) {
  require(count >= 0, "the count must not be negative, but is ", count);
  if (count == 1) return start.reshape({1});
  const Value step = (stop - start) / (count - 1);
  const Value before = arange(start.place(), count).to(start.dtype());
  return where(before < count / 2, start + step * before, stop - step * (count - 1 - before));
}

// Paddle finds integers in float64, and truncates them.
void linspace(Context context, TensorRef start, TensorRef stop, TensorRef number, DataType,
              TensorMut out) {
  const DataType dtype = is_float(out.dtype()) ? wide(out.dtype()) : PD_DTYPE_FLOAT64;
  const auto end = [&](TensorRef x) { return number_as(x, wide(out.dtype())).to(dtype); };
  store_output(context, out, evenly_spaced(end(start), end(stop), read_number<int64_t>(number)));
}

void logspace(Context context, TensorRef start, TensorRef stop, TensorRef number, TensorRef base,
              DataType, TensorMut out) {
  const DataType dtype = wide(out.dtype());
  const Value powers =
      evenly_spaced(number_as(start, dtype), number_as(stop, dtype), read_number<int64_t>(number));
  store_output(context, out, binary("elementwise_pow", number_as(base, dtype), powers));
}

void one_hot(Context context, TensorRef x, Scalar num_classes, TensorMut out) {
  const auto count = num_classes.to<int64_t>();
  require(count >= 0, "num_classes must not be negative, but is ", count);
  const Value classes = in_range(x, 0, count - 1, "x").unsqueeze(-1);
  store_output(context, out, classes == arange(x.place(), count));
}

// A negative `max_length` means the greatest of `lengths`.
void sequence_mask(Context context, TensorRef lengths, Scalar max_length, DataType, TensorMut out) {
  auto count = max_length.to<int64_t>();
  if (count < 0) count = lengths.size() == 0 ? 0 : read_number<int64_t>(max(lengths, {}));
  const Value positions = arange(lengths.place(), count).to(lengths.dtype());
  store_output(context, out, positions < Value(lengths).unsqueeze(-1));
}

void fill_grad(Context context, TensorRef, Scalar, TensorMut x_grad) { zeroed(context, x_grad); }

}  // namespace

void define_creation(Plugin& plugin) {
  define<assign_value, NumbersAndBool>(
      plugin, "assign_value(int[] shape, DataType dtype, Scalar[] values) -> (Tensor out)", "");
  define<full_with_tensor, NumbersAndBool>(
      plugin, "full_with_tensor(Tensor value, IntArray shape, DataType dtype) -> (Tensor out)", "");
  define<full_batch_size_like, NumbersAndBool>(
      plugin,
      "full_batch_size_like(Tensor x, int[] shape, Scalar value, DataType dtype, int x_axis, "
      "int out_axis) -> (Tensor out)",
      "fill:key");
  define<arange_tensor, Numbers>(
      plugin, "arange_tensor(Tensor start, Tensor end, Tensor step) -> (Tensor out)",
      "arange:int64 cast:int64 multiply add");

  const std::string ends = "(Tensor start, Tensor stop, Tensor number, ";
  std::string in_floats = "arange:int64 cast:int64";
  std::string in_doubles = in_floats + " cast:float64 fill:float64";
  for (const char* op : {"add", "subtract", "multiply", "divide", "less_than", "where"}) {
    in_floats.append(" ").append(op);
    in_doubles.append(" ").append(op).append(":float64");
  }
  define<linspace, Floats>(plugin, "linspace" + ends + "DataType dtype) -> (Tensor out)",
                           in_floats);
  plugin.composite<linspace, int32_t, int64_t>("linspace", built_in_needs(in_doubles).c_str());
  define<logspace, Floats>(plugin,
                           "logspace" + ends + "Tensor base, DataType dtype) -> (Tensor out)",
                           in_floats + " elementwise_pow");
  define<fill_grad, Numbers>(plugin, "fill_grad(Tensor out_grad, Scalar value) -> (Tensor x_grad)",
                             "fill:key");
  define<sequence_mask, int32_t, int64_t>(
      plugin,
      "sequence_mask_scalar(Tensor lengths, Scalar max_length, DataType dtype) -> (Tensor out)",
      "max arange:int64 less_than cast:int64 cast:bool");
  define<one_hot, int32_t, int64_t>(plugin, "one_hot(Tensor x, Scalar num_classes) -> (Tensor out)",
                                    "check_range arange:int64 equal:int64 cast:bool");
}

}  // namespace pd::composite::paddle
