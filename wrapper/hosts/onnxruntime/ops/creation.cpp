// The ops that make a tensor from a shape or a few numbers, and the random ones.
#include <cmath>

#include "ops/table.hpp"

namespace pd::onnx {
namespace {

Dims without_negative_dims(Dims dims) {
  for (const int64_t dim : dims) require(dim >= 0, "the shape ", Shape(dims), " is negative");
  return dims;
}

const char* check_fill_value(const Node& node) {
  const Value value = node.tensor("value");
  return value && value.size() != 1 ? "its value must have one element" : nullptr;
}

// The result is one element, broadcast.
Results constant_of_shape(const Operands& in) {
  const Value value = in.node.tensor("value");
  const Value element = value ? Value(value.tensor().copy_to(in.place)).reshape({})
                              : full(in.place, PD_DTYPE_FLOAT32, {}, 0);
  return {element.expand(without_negative_dims(in.integers(0)))};
}

const char* check_range_precision(const Node& node) {
  const DataType dtype = node.input(0).dtype;
  const bool is_narrow = dtype != wide(dtype) && node.integer("stash_type", 1) != 1;
  return is_narrow ? "its stash_type is not supported" : nullptr;
}

// The output of `arange` needs no storage to choose the dtype.
Results range_of_numbers(const Operands& in) {
  Tensor result;
  TensorMut(result).set_dtype(is_float(in[0].dtype()) ? wide(in[0].dtype()) : PD_DTYPE_INT64);
  pd::call_into(
      "pdplug::arange", {},
      {in.number(0).named("start"), in.number(1).named("end"), in.number(2).named("step")},
      {result}, in.place);
  return {Value(std::move(result))};
}

Results eye_like(const Operands& in) {
  require(in[0].rank() == 2, "the input must have rank 2, but its shape is ", in[0].shape());
  const int64_t rows = in[0].dim(0), columns = in[0].dim(1);
  if (in[0].size() == 0) return {empty(in.place, PD_DTYPE_BOOL, {rows, columns})};
  const int64_t diagonal = std::clamp(in.node.integer("k", 0), -rows, columns);
  return {(arange(in.place, rows) + diagonal).unsqueeze(1) == arange(in.place, columns)};
}

// With a seed, a model expects the numbers of ONNX Runtime's own generator.
const char* check_distribution(const Node& node) {
  if (node.has("seed")) return "a fixed seed is not supported";
  const float low = node.real("low", 0), high = node.real("high", 1);
  const bool is_valid = std::isfinite(high - low) && low <= high && node.real("scale", 1) >= 0;
  return is_valid ? nullptr : "its distribution is not valid";
}

// A tensor for the result, with the shape of the input, or else of the attribute.
Value empty_for_draws(const Operands& in) {
  const Dims shape = in[0] ? in[0].shape().to_vector() : in.node.integers("shape");
  return empty(in.place, in.node.output(0).dtype, without_negative_dims(shape));
}

Value fill_uniformly(const Value& out, float low, float high) {
  store(out, "uniform", {},
        {{"shape", out.shape()}, {"dtype", out.dtype()}, {"min", low}, {"max", high}});
  return out;
}

Results random_uniform(const Operands& in) {
  return {fill_uniformly(empty_for_draws(in), in.node.real("low", 0), in.node.real("high", 1))};
}

Results random_normal(const Operands& in) {
  const Value out = empty_for_draws(in);
  store(out, "gaussian", {},
        {{"shape", out.shape()},
         {"dtype", out.dtype()},
         {"mean", in.node.real("mean", 0)},
         {"std", in.node.real("scale", 1)}});
  return {out};
}

Results bernoulli(const Operands& in) {
  const Value chances = widened(in[0]);
  return {fill_uniformly(empty(in.place, chances.dtype(), chances.shape()), 0, 1) < chances};
}

}  // namespace

void add_creation_rows(Table& table) {
  table.add("ConstantOfShape", 9, constant_of_shape)
      .only_if(check_fill_value)
      .reads_on_host({0})
      .mark(Row::kGrows);
  table.add("EyeLike", 9, eye_like).shape_of({0}).mark(Row::kGrows);
  table.add("Range", 11, range_of_numbers)
      .only_if(check_range_precision)
      .reads_on_host({0, 1, 2})
      .mark(Row::kGrows);

  const auto add_random = [&](const char* type, int since, Lowering lowering) -> Row& {
    return table.add(type, since, std::move(lowering))
        .only_if(check_distribution)
        .mark(Row::kRandom);
  };
  add_random("Bernoulli", 15, bernoulli).dtypes(kFloats);
  add_random("RandomNormal", 1, random_normal);
  add_random("RandomNormalLike", 1, random_normal).shape_of({0});
  add_random("RandomUniform", 1, random_uniform);
  add_random("RandomUniformLike", 1, random_uniform).shape_of({0});
}

}  // namespace pd::onnx
