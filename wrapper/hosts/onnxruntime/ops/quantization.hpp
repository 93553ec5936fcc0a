// What the rows of the quantized ops share. The integers of a quantized tensor are its *levels*,
// and each stands for `(level - zero_point) * scale`.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_OPS_QUANTIZATION_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_OPS_QUANTIZATION_HPP

#include "ops/table.hpp"

namespace pd::onnx {

// How many blocks of `size` it takes to hold `length` elements.
inline int64_t block_count(int64_t length, int64_t size) {
  return length / size + (length % size != 0 ? 1 : 0);
}

// The numbers of 2, 4 or 8 bits in the last dim of `bytes`, each as a uint8. The low bits come
// first.
Value unpacked(const Value& bytes, int64_t bits);

// The elements of a 4-bit constant, as int8 or uint8.
Value unpacked(const TensorInfo& constant);

// A tensor, and the scale and zero point that broadcast to it. The zero point may be absent.
struct Quantization {
  Value x, scale, zero_point;
};

// Lines up parameters that have an element for each block of `size` along `axis`. The last block
// may be short. The new `x` has the same elements, and may have one more dim.
Quantization in_blocks(const Quantization& given, int64_t axis, int64_t size);

Value quantized(const Quantization& reals, DataType dtype);
Value dequantized(const Quantization& levels);

}  // namespace pd::onnx

#endif
