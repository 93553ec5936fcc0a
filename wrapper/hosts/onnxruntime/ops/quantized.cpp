// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.
#include "ops/quantization.hpp"

namespace pd::onnx {
namespace {

// The parameters are for the whole tensor, for each index along an axis, or for each block.
Quantization lined_up(const Operands& in, const Value& scale) {
  const Value x = in[0], zero_point = in[2];
  if (zero_point) {
    require(zero_point.size() == scale.size(), "the zero point has the shape ", zero_point.shape(),
            ", but the scale has ", scale.shape());
  }
  const int64_t block_size = in.node.integer("block_size", 0);
  require(block_size >= 0, "'block_size' is ", block_size);
  if (block_size == 0 && scale.size() == 1) return {x, scale.reshape({}), zero_point.reshape({})};
  const int64_t axis = checked_axis(in.node.integer("axis", 1), x.rank());
  if (block_size > 0) return in_blocks({x, scale, zero_point}, axis, block_size);
  require(scale.rank() == 1 && scale.size() == x.dim(axis), "the scale has the shape ",
          scale.shape(), ", which does not match axis ", axis, " of ", x.shape());
  Dims dims(x.rank() - axis, 1);
  dims[0] = scale.size();
  return {x, scale.reshape(dims), zero_point.reshape(dims)};
}

// The dtype that QuantizeLinear divides in. Early opsets leave it open.
DataType precision_of(const Node& node) {
  if (node.version < 23) return PD_DTYPE_FLOAT32;
  const int64_t precision = node.integer("precision", 0);
  return precision != 0 ? dtype_from_onnx(precision) : node.input(1).dtype;
}

Results quantize_linear(const Operands& in) {
  const DataType precision = precision_of(in.node);
  Quantization reals = lined_up(in, in[1].to(precision));
  // Our op never rounds a quotient to 16 bits.
  if (precision != PD_DTYPE_FLOAT32) {
    reals.x = reals.x.to(precision) / reals.scale;
    reals.scale = constant(reals.x, 1);
  }
  return {quantized(reals, in.node.output(0).dtype).reshape(in[0].shape())};
}

const char* check_quantize_linear(const Node& node) {
  if (!is_float(precision_of(node))) return "it does not divide in a float";
  return is_float(node.output(0).dtype) ? "its result is not an integer" : nullptr;
}

Results dequantize_linear(const Operands& in) {
  const Value scale = in[1].dtype() == in.node.output(0).dtype ? in[1] : widened(in[1]);
  return {dequantized(lined_up(in, scale)).reshape(in[0].shape())};
}

void unpack_4_bits(const Node& node, std::vector<Value>& constants) {
  for (const size_t i : {0, 2}) {
    if (node.has_input(i) && node.input(i).is_4_bit) constants[i] = unpacked(node.input(i));
  }
}

Results dynamic_quantize_linear(const Operands& in) {
  return call_many(3, "dynamic_quantize", {in[0]});
}

}  // namespace

void add_quantized_rows(Table& table) {
  table.add("QuantizeLinear", 10, quantize_linear).dtypes(kFloats).only_if(check_quantize_linear);
  table.add("DequantizeLinear", 10, dequantize_linear)
      .dtypes(kIntegers)
      .takes_4_bits({0, 2})
      .prepare(unpack_4_bits);
  table.add("DynamicQuantizeLinear", 11, dynamic_quantize_linear);
}

}  // namespace pd::onnx
