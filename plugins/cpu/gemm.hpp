// Matrix products on host memory, with SIMD and threads.
#ifndef PDPLUG_PLUGINS_CPU_GEMM_HPP
#define PDPLUG_PLUGINS_CPU_GEMM_HPP

#include <pdplug/numeric.hpp>

#include <cstdint>
#include <functional>

#include "cpu/window.hpp"

namespace pd::plugins::host {

// Borrowed. The strides count elements, and may be zero or negative.
struct Matrix {
  void* data;
  int64_t row_stride;
  int64_t col_stride;

  Matrix transposed() const { return {data, col_stride, row_stride}; }
  template <class T>
  T& at(int64_t row, int64_t col) const {
    return static_cast<T*>(data)[row * row_stride + col * col_stride];
  }
  template <class T>
  Matrix from(int64_t row, int64_t col) const {
    return {&at<T>(row, col), row_stride, col_stride};
  }
};

struct Finish;  // in gemm_loops.hpp

// out[m, n] = a[m, k] b[k, n]. No size is 0, and `out` overlaps nothing.
struct Product {
  PD_DataType dtype;  // float32, float64, int32 or int64
  int64_t m, n, k;
  Matrix out, a, b;
  bool accumulate;                 // add to `out`, which otherwise is not read
  const Finish* finish = nullptr;  // only for a float32 `out` whose rows are dense

  // This has no `finish`.
  Product transposed() const {
    return {dtype, n, m, k, out.transposed(), b.transposed(), a.transposed(), accumulate};
  }
  // About how many multiplications take as long. A thin product waits for memory instead.
  double cost() const {
    return (static_cast<double>(m) + 8) * (static_cast<double>(n) + 8) * static_cast<double>(k);
  }
};

// Copies the bits of from[rows, cols], whose elements have `size` bytes, on the calling thread.
void copy_matrix(Matrix to, Matrix from, int64_t rows, int64_t cols, int64_t size);

// Applies `finish` to all of out[rows, cols], in a pass of its own.
void apply_finish(const Finish& finish, Matrix out, int64_t rows, int64_t cols);

// Uses at most `threads` threads. Throws if there is no memory.
void gemm(const Product& product, int threads);

// Writes some rows and columns of a matrix into `to`, whose rows are dense, and pads each with
// zeros to a whole SIMD vector. It may be called on several threads at once.
using BlockWriter = std::function<void(Matrix to, Interval rows, Interval cols)>;

// A product whose `b` is never whole in memory: `product.b` is ignored, and `write_b` makes each
// block of it when that is needed. The rows of `product.out` must be dense.
void gemm(const Product& product, const BlockWriter& write_b, int threads);

// Calls body(index, threads) for each of `count` independent tasks, which each make products of
// about this total cost. Threads go to the tasks or, if those are few, to their products.
void for_each_task(int64_t count, double cost_each, const std::function<void(int64_t, int)>& body);

// The same, for tasks that each use one thread.
void for_each_serial_task(int64_t count, double cost_each,
                          const std::function<void(int64_t)>& body);

}  // namespace pd::plugins::host

#endif
