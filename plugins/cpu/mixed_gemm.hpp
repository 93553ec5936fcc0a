// Matrix products whose `b` is stored in a narrower dtype than they compute in. Such a `b` is a
// model's weights or its cache, so it is never widened as a whole.
#ifndef PDPLUG_PLUGINS_CPU_MIXED_GEMM_HPP
#define PDPLUG_PLUGINS_CPU_MIXED_GEMM_HPP

#include "cpu/gemm.hpp"

namespace pd::plugins::host {

// A Matrix that knows its dtype.
struct TypedMatrix {
  Matrix matrix;
  PD_DataType dtype;

  TypedMatrix transposed() const { return {matrix.transposed(), dtype}; }
  TypedMatrix from(int64_t row, int64_t col) const {
    const int64_t elements = row * matrix.row_stride + col * matrix.col_stride;
    return {{static_cast<char*>(matrix.data) + elements * static_cast<int64_t>(size_of(dtype)),
             matrix.row_stride, matrix.col_stride},
            dtype};
  }
};

// Dense rows that start `pitch` elements apart.
template <class T>
TypedMatrix typed_rows(T* data, int64_t pitch) {
  return {{data, pitch, 1}, dtype_of<T>};
}

// Converts from[rows, cols], which may be empty.
void convert_matrix(TypedMatrix to, TypedMatrix from, int64_t rows, int64_t cols);

// A product whose `b` holds `b_dtype`: its own dtype, or a 16-bit float if that is float32.
void mixed_gemm(const Product& product, PD_DataType b_dtype, int threads);

// The weights of quantized_linear, each with a row for a column of the product.
struct QuantizedWeights {
  TypedMatrix levels;
  TypedMatrix scales;
  TypedMatrix offsets;  // of no dtype if there are none
  int64_t group_size;
};

// A product of float32 or float64 whose `b` is `weights`. It ignores `product.b`.
void quantized_gemm(const Product& product, const QuantizedWeights& weights, int threads);

}  // namespace pd::plugins::host

#endif
