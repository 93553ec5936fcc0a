// Matrix products and convolutions of 8-bit integers. All of them become `integer_matmul`, so their
// sums are exact. What follows a sum is rounded in the same steps as on ONNX Runtime's CPU.
#include "ops/quantization.hpp"
#include "ops/windows.hpp"

namespace pd::onnx {
namespace {

// A scale or a zero point is for the whole tensor, or for each row or column of its matrices.
Value per_column(const Value& parameter) {
  return parameter && parameter.size() == 1 ? parameter.reshape({}) : parameter;
}

Value per_row(const Value& parameter) {
  const Value value = per_column(parameter);
  return value && value.rank() == 1 ? value.unsqueeze(1) : value;
}

// A vector counts as a row on the left and as a column on the right, and the result has that dim.
Value integer_product(const Value& a, const Value& a_zero, const Value& b, const Value& b_zero) {
  return call("integer_matmul",
              {a.rank() == 1 ? a.unsqueeze(0) : a, b.rank() == 1 ? b.unsqueeze(1) : b,
               per_row(a_zero), per_column(b_zero)});
}

Value without_vector_dims(Value product, const Value& a, const Value& b) {
  if (a.rank() == 1) product = product.select(-2, 0);
  return b.rank() == 1 ? product.select(-1, 0) : product;
}

// Turns the sums of a QLinear op into its result. Both such ops have their inputs in one order.
Value requantized(const Operands& in, const Value& sums, const Value& left_scale,
                  const Value& right_scale) {
  const Value factor = widened(left_scale) * widened(right_scale) / widened(per_row(in[6]));
  const Value steps = dequantized({sums, factor, {}});
  return quantized({steps, constant(steps, 1), per_row(in[7])}, in[7].dtype());
}

const char* check_levels(const Node& node) {
  for (const size_t i : {0, 3, 7}) {
    const DataType dtype = node.input(i).dtype;
    if (dtype != PD_DTYPE_INT8 && dtype != PD_DTYPE_UINT8) return "its operands are not integers";
  }
  return nullptr;
}

Results mat_mul_integer(const Operands& in) {
  return {without_vector_dims(integer_product(in[0], in[2], in[1], in[3]), in[0], in[1])};
}

Results q_linear_mat_mul(const Operands& in) {
  const Value sums = integer_product(in[0], in[2], in[3], in[5]);
  const Value levels = requantized(in, sums, per_row(in[1]), per_column(in[4]));
  return {without_vector_dims(levels, in[0], in[3])};
}

Value real_product(const Quantization& a, const Quantization& b, const Value& bias) {
  const Value sums = integer_product(a.x, a.zero_point, b.x, b.zero_point);
  const Value factor = widened(per_column(a.scale)) * widened(per_column(b.scale));
  const Value product = dequantized({sums, factor, {}});
  return without_vector_dims(bias ? product + widened(bias).expand(product.shape()) : product, a.x,
                             b.x);
}

Results mat_mul_integer_to_float(const Operands& in) {
  return {real_product({in[0], in[2], in[4]}, {in[1], in[3], in[5]}, in[6])};
}

Results dynamic_quantize_mat_mul(const Operands& in) {
  const Results a = call_many(3, "dynamic_quantize", {in[0]});
  return {real_product({a[0], a[1], a[2]}, {in[1], in[2], in[3]}, in[4])};
}

// The padding stands for the real number 0, so it holds the zero point.
Value padded(const Value& x, const Value& zero_point, const Windows& windows) {
  const Dims none(windows.rank(), 0);
  if (windows.before == none && windows.after == none) return x;
  return pad_with_tensor(x, windows.before, windows.after,
                         zero_point ? zero_point : full(x.place(), PD_DTYPE_INT32, {}, 0));
}

// A view of [batch, channels, kernel dims..., window dims...].
Value patches(const Value& x, const Windows& windows) {
  Dims dims{x.dim(0), x.dim(1)}, strides{x.strides()[0], x.strides()[1]};
  const auto append = [&](const Dims& lengths, const Dims& steps) {
    dims.insert(dims.end(), lengths.begin(), lengths.end());
    for (size_t d = 0; d < steps.size(); ++d)
      strides.push_back(lengths[d] > 1 ? steps[d] * x.strides()[d + 2] : 0);
  };
  append(windows.kernel, windows.dilations);
  append(windows.counts, windows.strides);
  return x.as_strided(dims, strides);
}

// A parameter for all of the filters, or for each one, in a shape that broadcasts.
Value per_filter(const Value& parameter, const Value& filter, Shape shape) {
  if (!parameter || parameter.size() == 1) return parameter.reshape({});
  require(parameter.size() == filter.dim(0), "a scale, zero point or bias has the shape ",
          parameter.shape(), ", but there are ", filter.dim(0), " filters");
  return parameter.reshape(shape);
}

// A float convolution would not do, since a kernel for one may use transforms that round.
Value integer_convolution(const Node& node, const Value& x, const Value& x_zero,
                          const Value& filter, const Value& filter_zero) {
  const Windows windows = Windows::over(node, x, kernel_of_filter(node, filter));
  const int64_t groups = node.integer("group", 1), filters = filter.dim(0);
  require(groups > 0 && filters % groups == 0 && x.dim(1) % groups == 0 &&
              x.dim(1) / groups == filter.dim(1),
          "the input, ", x.shape(), ", and the filter, ", filter.shape(), ", do not make ", groups,
          " groups");
  require(!x_zero || x_zero.size() == 1, "the input's zero point must have one element");
  const Value zero = x_zero.reshape({});
  Dims shape{x.dim(0), filters};
  shape.insert(shape.end(), windows.counts.begin(), windows.counts.end());
  if (x.size() == 0 || filter.size() == 0) return full(x.place(), PD_DTYPE_INT32, shape, 0);
  const Value rows = filter.reshape({groups, filters / groups, -1});
  const Value columns =
      patches(padded(x, zero, windows), windows).reshape({x.dim(0), groups, rows.dim(2), -1});
  const Value row_zeros = per_filter(filter_zero, filter, {groups, filters / groups, 1});
  return call("integer_matmul", {rows, columns, row_zeros, zero}).reshape(shape);
}

Results conv_integer(const Operands& in) {
  return {integer_convolution(in.node, in[0], in[2], in[1], in[3])};
}

Results q_linear_conv(const Operands& in) {
  for (const size_t i : {1, 6, 7})
    require(in[i].size() == 1, "input ", i, " must have one element");
  Value sums = integer_convolution(in.node, in[0], in[2], in[3], in[5]);
  Dims channels(sums.rank() - 1, 1);
  channels[0] = sums.dim(1);
  if (in[8]) sums = sums + per_filter(in[8], in[3], channels);
  return {requantized(in, sums, in[1].reshape({}), per_filter(in[4], in[3], channels))};
}

}  // namespace

void add_integer_product_rows(Table& table) {
  table.add("MatMulInteger", 10, mat_mul_integer);
  table.add("QLinearMatMul", 10, q_linear_mat_mul).only_if(check_levels);
  table.add("com.microsoft.MatMulIntegerToFloat", 1, mat_mul_integer_to_float).knows(7, "");
  table.add("com.microsoft.DynamicQuantizeMatMul", 1, dynamic_quantize_mat_mul).knows(5, "");
  table.add("ConvInteger", 10, conv_integer).only_if([](const Node& node) {
    return check_convolution(node, 1);
  });
  table.add("QLinearConv", 10, q_linear_conv).only_if([](const Node& node) {
    return check_convolution(node, 3);
  });
}

}  // namespace pd::onnx
