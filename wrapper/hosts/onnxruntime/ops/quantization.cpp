#include "ops/quantization.hpp"

namespace pd::onnx {

Value unpacked(const Value& bytes, int64_t bits) {
  if (bits == 8) return bytes;
  const int64_t per_byte = 8 / bits;
  Dims dims = bytes.shape().to_vector();
  dims.back() *= per_byte;
  Value numbers = empty(bytes.place(), PD_DTYPE_UINT8, dims);
  if (numbers.size() == 0) return numbers;
  Value rest = bytes.to(PD_DTYPE_INT32);
  for (int64_t i = 0; i < per_byte; ++i) {
    const bool is_last = i == per_byte - 1;
    store(numbers.slice(-1, i, dims.back(), per_byte), is_last ? rest : rest & ((1 << bits) - 1));
    if (!is_last) rest = rest / (1 << bits);
  }
  return numbers;
}

Value unpacked(const TensorInfo& constant) {
  const Dims shape = constant.shape.value_or(Dims());
  int64_t count = 1;
  for (const int64_t dim : shape) count *= dim;
  const Value numbers = unpacked(constant.constant, 4).slice(0, 0, count).reshape(shape);
  // The highest of the four bits of a signed number counts -8.
  return constant.dtype == PD_DTYPE_UINT8 ? numbers
                                          : (numbers - (numbers & 8) * 2).bits_as(PD_DTYPE_INT8);
}

Quantization in_blocks(const Quantization& given, int64_t axis, int64_t size) {
  const int64_t length = given.x.dim(axis);
  Dims dims = given.x.shape().to_vector();
  const int64_t blocks = dims[axis] = block_count(length, size);
  for (const Value& parameter : {given.scale, given.zero_point}) {
    if (!parameter) continue;
    require(parameter.shape() == Shape(dims), "a scale or zero point has the shape ",
            parameter.shape(), ", but blocks of ", size, " along axis ", axis, " of ",
            given.x.shape(), " need ", Shape(dims));
  }
  size = std::min(size, length);
  Dims split = dims;
  split.insert(split.begin() + axis + 1, size);
  const bool are_whole = blocks * size == length;
  dims[axis] *= size;
  // No view has a short last block, so each element then gets a copy of its parameters.
  const auto spread = [&](const Value& parameter) {
    if (!parameter) return parameter;
    const Value each = parameter.unsqueeze(axis + 1);
    return are_whole ? each : each.expand(split).reshape(dims).slice(axis, 0, length);
  };
  return {are_whole ? given.x.reshape(split) : given.x, spread(given.scale),
          spread(given.zero_point)};
}

Value quantized(const Quantization& reals, DataType dtype) {
  return call("quantize_affine", {reals.x, reals.scale, reals.zero_point}, {{"dtype", dtype}});
}

Value dequantized(const Quantization& levels) {
  return call("dequantize_affine", {levels.x, levels.scale, levels.zero_point});
}

}  // namespace pd::onnx
