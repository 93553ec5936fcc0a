#include <algorithm>
#include <cmath>

#include "ops/catalog.hpp"

namespace check::ops {
namespace {

// Returns the values of an input, broadcast to `shape`. One that is left out is all zeros.
std::vector<Real> spread(const Call& call, const char* name, const Shape& shape) {
  std::vector<Real> values(count(shape));
  if (!call.has(name)) return values;
  const Input input = call.input(name);
  const Indices sources = broadcast_sources(input.shape, shape);
  for (size_t i = 0; i < values.size(); ++i) values[i] = input.at(sources[i]).real;
  return values;
}

// Rounds as a kernel's arithmetic does. The integers that follow from it are then exact.
Real computed(Real value, const Call& call) {
  return converted({value}, PD_DTYPE_FLOAT64, wide(call.key)).real;
}

Value level(Real quotient, Real zero_point, PD_DataType dtype) {
  if (std::isnan(quotient)) return {lowest(dtype)};
  return {std::clamp(std::nearbyint(quotient) + zero_point, lowest(dtype), highest(dtype))};
}

Results quantize_affine(const Call& call) {
  const Input x = call.input("x");
  const PD_DataType dtype = call.dtype("dtype");
  const std::vector<Real> scales = spread(call, "scale", x.shape);
  const std::vector<Real> zero_points = spread(call, "zero_point", x.shape);
  std::vector<Value> out(x.size);
  for (int64_t i = 0; i < x.size; ++i)
    out[i] = level(computed(x.at(i).real / scales[i], call), zero_points[i], dtype);
  return {exactly(dtype, x.shape, out)};
}

Results dequantize_affine(const Call& call) {
  const Input x = call.input("x");
  const std::vector<Real> scales = spread(call, "scale", x.shape);
  const std::vector<Real> zero_points = spread(call, "zero_point", x.shape);
  Approxes out(x.size);
  for (int64_t i = 0; i < x.size; ++i) {
    const Approx steps = wrapped(bits_of(x.at(i).real - zero_points[i]), PD_DTYPE_INT32);
    out[i] = (x.dtype == PD_DTYPE_INT32 ? add_ulps(steps) : steps) * scales[i];
  }
  return {within_error(call.key, x.shape, out)};
}

Results dynamic_quantize(const Call& call) {
  const Input x = call.input("x");
  Real low = 0, high = 0;
  for (int64_t i = 0; i < x.size; ++i) {
    low = std::min(low, x.at(i).real);
    high = std::max(high, x.at(i).real);
  }
  const Real scale = high == low ? 1 : computed(computed(high - low, call) / 255, call);
  const Value zero_point = level(computed(-low / scale, call), 0, PD_DTYPE_UINT8);
  std::vector<Value> out(x.size);
  for (int64_t i = 0; i < x.size; ++i)
    out[i] = level(computed(x.at(i).real / scale, call), zero_point.real, PD_DTYPE_UINT8);
  return {exactly(PD_DTYPE_UINT8, x.shape, out),
          within_error(wide(x.dtype), {}, {high == low ? Approx(1) : (Approx(high) - low) / 255}),
          exactly(PD_DTYPE_UINT8, {}, {zero_point})};
}

Results integer_matmul(const Call& call) {
  const Input x = call.input("x"), y = call.input("y");
  const std::vector<Real> x_zeros = spread(call, "x_zero_point", x.shape);
  const std::vector<Real> y_zeros = spread(call, "y_zero_point", y.shape);
  const Shape x_batch(x.shape.begin(), x.shape.end() - 2),
      y_batch(y.shape.begin(), y.shape.end() - 2);
  const int64_t rows = x.shape[x_batch.size()], depth = x.shape.back(), columns = y.shape.back();
  Shape shape = broadcast(x_batch, y_batch);
  const Indices in_x = broadcast_sources(x_batch, shape), in_y = broadcast_sources(y_batch, shape);
  shape.insert(shape.end(), {rows, columns});
  std::vector<Value> out(count(shape));
  for (int64_t i = 0; i < count(shape); ++i) {
    const int64_t matrix = i / columns / rows, row = i / columns % rows, column = i % columns;
    Real sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t left = (in_x[matrix] * rows + row) * depth + k;
      const int64_t right = (in_y[matrix] * depth + k) * columns + column;
      sum += (x.at(left).real - x_zeros[left]) * (y.at(right).real - y_zeros[right]);
    }
    out[i] = {wrapped(bits_of(sum), PD_DTYPE_INT32)};
  }
  return {exactly(PD_DTYPE_INT32, shape, out)};
}

// Cases.

Array random_levels(CaseList& list, const Shape& shape, PD_DataType dtype) {
  return list.random_integers(static_cast<int64_t>(lowest(dtype)),
                              static_cast<int64_t>(highest(dtype)), shape, dtype);
}

std::string label_with(const char* label, PD_DataType dtype) {
  return label + std::string(", ") + PD_DataTypeGetName(dtype);
}

constexpr PD_DataType kLevelTypes[] = {PD_DTYPE_INT8, PD_DTYPE_UINT8, PD_DTYPE_INT16,
                                       PD_DTYPE_UINT16};
// `y` is the shape of the scale and the zero point.
const CaseRow kGranularities[] = {{"rank 0", {}},
                                  {"empty", {0, 3}, "", {3}},
                                  {"one scale", {67}},
                                  {"a scale for each channel", {2, 3, 5}, "", {3, 1}},
                                  {"a scale for each block", {3, 2, 8}, "", {3, 2, 1}}};

void quantize_affine_cases(CaseList& list) {
  for (const PD_DataType dtype : kLevelTypes) {
    const auto add = [&](const char* label, std::vector<Array> inputs) {
      list.add(label_with(label, dtype), std::move(inputs),
               std::string("dtype=") + PD_DataTypeGetName(dtype));
    };
    for (const CaseRow& row : kGranularities) {
      add(row.label, {list.random(row.x), list.random_between(0.02, 0.1, row.y),
                      random_levels(list, row.y, dtype)});
    }
    add("a wide scale", {list.random({19}), list.random_between(0.02, 0.1, {}, wide(list.dtype))});
    // An odd zero point shows whether it is added before the rounding.
    add("ties", {list.filled({-1.25, -0.75, -0.25, 0.25, 0.75, 1.25}, {19}), list.filled({0.5}, {}),
                 list.filled({5}, {}, dtype)});
    add("out of range", {list.filled({kNaN, kInfinity, -kInfinity, 6e4, -6e4, 9, -9}, {19}),
                         list.filled({0x1p-12}, {}), list.filled({5}, {}, dtype)});
  }
}

void dequantize_affine_cases(CaseList& list) {
  for (const PD_DataType dtype : kLevelTypes) {
    for (const CaseRow& row : kGranularities) {
      list.add(label_with(row.label, dtype),
               {random_levels(list, row.x, dtype), list.random_between(-0.1, 0.1, row.y),
                random_levels(list, row.y, dtype)});
    }
  }
  list.add("no zero point", {random_levels(list, {19}, PD_DTYPE_INT8), list.random({19})});
  list.add("a bias", {random_levels(list, {19}, PD_DTYPE_INT32), list.filled({1e-5}, {})});
  list.add("large integers that cancel",
           {list.filled({0x1p30 + 3}, {2}, PD_DTYPE_INT32), list.random({}),
            list.filled({0x1p30}, {}, PD_DTYPE_INT32)});
}

void dynamic_quantize_cases(CaseList& list) {
  for (const LabelledArray& x : list.common_shapes()) list.add(x.label, {x.array});
  list.add("all positive", {list.random_between(1, 3, {19})});
  list.add("all negative", {list.random_between(-3, -1, {19})});
  list.add("all zero", {list.filled({0}, {19})});
  list.add("ties", {list.filled({-127.5, 127.5, 0.5, 1.5, -2.5}, {19})});
}

void integer_matmul_cases(CaseList& list) {
  struct Row {
    const char* label;
    Shape x, y, x_zero_point, y_zero_point;
  };
  const Row rows[] = {{"no rows", {0, 3}, {3, 2}, {}, {}},
                      {"nothing to add", {2, 0}, {0, 3}, {}, {3}},
                      {"one row", {1, 83}, {83, 19}, {}, {}},
                      {"tail of a tile", {35, 19}, {19, 67}, {}, {67}},
                      {"zero points of rows", {3, 300}, {300, 5}, {3, 1}, {}},
                      {"broadcast of both", {2, 1, 3, 4}, {3, 4, 2}, {2, 1, 3, 1}, {3, 1, 2}}};
  for (const PD_DataType y_dtype : {PD_DTYPE_INT8, PD_DTYPE_UINT8}) {
    const auto left = [&](const Shape& shape) { return random_levels(list, shape, list.dtype); };
    const auto right = [&](const Shape& shape) { return random_levels(list, shape, y_dtype); };
    for (const Row& row : rows) {
      list.add(label_with(row.label, y_dtype),
               {left(row.x), right(row.y), left(row.x_zero_point), right(row.y_zero_point)});
    }
    list.add(label_with("no zero points", y_dtype), {left({3, 19}), right({19, 5})});
    // float32 cannot hold this sum, nor int16 the sum of two of its terms.
    list.add(label_with("the greatest terms", y_dtype),
             {list.filled({highest(list.dtype)}, {2, 1031}),
              list.filled({lowest(y_dtype)}, {1031, 3}, y_dtype),
              list.filled({lowest(list.dtype)}, {}), list.filled({highest(y_dtype)}, {}, y_dtype)});
  }
}

}  // namespace

Family quantization_ops() {
  return {{"quantize_affine", quantize_affine, quantize_affine_cases},
          {"dequantize_affine", dequantize_affine, dequantize_affine_cases},
          {"dynamic_quantize", dynamic_quantize, dynamic_quantize_cases},
          {"integer_matmul", integer_matmul, integer_matmul_cases}};
}

}  // namespace check::ops
