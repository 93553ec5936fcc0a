// The float32 inner loops, and a few for float64, compiled once per SIMD target. An element's
// result does not depend on its place in a row. Targets differ in their last bits, because the
// wider ones fuse multiply and add.
#ifndef PDPLUG_PLUGINS_CPU_OPS_FLOAT_ROWS_HPP
#define PDPLUG_PLUGINS_CPU_OPS_FLOAT_ROWS_HPP

#include <cstdint>

#include "common/arithmetic.hpp"
#include "common/functions.hpp"
#include "cpu/engine.hpp"

namespace pd::plugins::host {

// The elementwise functions whose float32 loop is compiled for each SIMD target. This list is only
// for speed: a function that is not in it gets a plain loop.
using SimdOps =
    TypeList<Subtract, Divide, Maximum, Minimum, Equal, NotEqual, LessThan, LessEqual, Abs, Relu,
             ReluGrad, Scale<float>, Sqrt, FixedPower<2>, FixedPower<3>, FixedPower<-1>,
             FixedPower<1, 2>, FixedPower<-1, 2>, Exp, Log, Tanh, Gelu<NormalGate>, Gelu<TanhGate>,
             Floor, Rsqrt, Sin, Cos, Erf, TanhGrad, Sigmoid, SigmoidGrad, Silu, SiluGrad, Lerp,
             AddScaled<Multiply>, AddScaled<Divide>>;

inline constexpr int simd_op_count = index_in<void>(SimdOps{});

// The same for float64.
using DoubleSimdOps = TypeList<Sin, Cos, Erf>;

// A sum, maximum or minimum over at least one element. `out` does not overlap `in`.
template <class T>
struct Fold {
  void (*each_row)(T* out, const T* in, int64_t rows, int64_t cols);
  void (*each_column)(T* out, const T* in, int64_t rows, int64_t cols, int64_t stride);
};

// A row's mean is `pivot + excess`, which keeps what rounding it would lose.
struct Moments {
  double pivot;
  double excess;
  double variance;
};

// Windows of `rows` by `cols` that follow each other along the lines of an image.
struct WindowRun {
  const float* image;
  int64_t line;   // the elements in one line
  int64_t first;  // the index of the first window's first element
  int64_t rows, cols, count;
  int64_t stride;  // 1 or 2. With 2, the element after each window's line must be readable.
};

inline constexpr int64_t min_window_run = 8;

// Rows have at least one element, and `out` may be exactly `x`.
struct FloatRows {
  RowFunction maps[simd_op_count];
  RowFunction double_maps[index_in<void>(DoubleSimdOps{})];
  Fold<float> sum;
  Fold<float> max;
  Fold<float> min;
  void (*softmax)(float* out, const float* x, int64_t count);
  void (*log_softmax)(float* out, const float* x, int64_t count);
  // The variance is wrong if `pivot` is far from the mean, or if squares overflow or underflow.
  Moments (*moments)(const float* x, int64_t count, float pivot);
  // out = ((x - pivot) * factor + shift) * scale + bias, where `scale` and `bias` may be null.
  // It returns moments(later, count, 0), whose arithmetic hides the wait for the stores.
  Moments (*normalise)(float* out, const float* x, int64_t count, float pivot, float factor,
                       float shift, const float* scale, const float* bias, const float* later);
  // Writes each window's first greatest value, or last NaN, and its index unless `where` is null.
  void (*max_of_windows)(const WindowRun& run, float* out, int32_t* where);
};

// Those of default_target().
const FloatRows& float_rows();

}  // namespace pd::plugins::host

#endif
