#include <cfloat>

#include "cuda/layers.hpp"
#include "cuda/rows.cuh"

namespace pd::cuda {
namespace {

// The hardware's approximation is far finer than a 16-bit result.
template <class T>
__device__ RealFor<T> exponential(RealFor<T> x) {
  if constexpr (sizeof(T) == 2) {
    return __expf(x);
  } else {
    return exp(x);
  }
}

// The greatest value so far, and the sum of exp(value - greatest), in one pass. It starts from a
// finite number, so that a masked value of -inf adds 0 and not NaN.
template <class T>
struct RunningSum {
  using Real = RealFor<T>;
  static constexpr Real kLowest = sizeof(Real) == 8 ? -DBL_MAX : -FLT_MAX;
  Real greatest = kLowest;
  Real sum = 0;

  __device__ void add(Real value) {
    const Real ratio = exponential<T>(-fabs(value - greatest));
    sum = value > greatest ? sum * ratio + 1 : sum + ratio;
    greatest = fmax(greatest, value);
  }
  __device__ Real relative_to(Real overall) const {
    return sum * exponential<T>(greatest - overall);
  }
};

template <class T>
struct SoftmaxRow {
  using Real = RealFor<T>;

  template <class Row>
  __device__ void operator()(Row& row, T* out, int64_t) const {
    RunningSum<T> own;
    row.visit([&](Real value) {
      if constexpr (Row::kInRegisters) {
        own.greatest = fmax(own.greatest, value);
      } else {
        own.add(value);
      }
    });
    const Real greatest = across_row(own.greatest, Real{RunningSum<T>::kLowest},
                                     [](Real a, Real b) { return fmax(a, b); });
    if constexpr (Row::kInRegisters) {
      row.visit([&](Real& value) { own.sum += value = exponential<T>(value - greatest); });
    } else {
      own.sum = own.relative_to(greatest);
    }
    const Real scale = 1 / row_sum(own.sum);
    row.store(out, [&](auto& run, int64_t) {
      PD_UNROLL
      for (Real& value : run)
        value = (Row::kInRegisters ? value : exponential<T>(value - greatest)) * scale;
    });
  }
};

// For an axis that is not the last: a thread for each line, and neighbours read neighbours.
template <class T>
__global__ void softmax_lines(const T* x, T* out, AxisSplit shape) {
  using Real = RealFor<T>;
  for (int64_t line = int64_t{blockIdx.x} * kThreads + threadIdx.x;
       line < shape.outer * shape.inner; line += int64_t{gridDim.x} * kThreads) {
    const int64_t begin = line / shape.inner * shape.length * shape.inner + line % shape.inner;
    const int64_t end = begin + shape.length * shape.inner;
    RunningSum<T> total;
#pragma unroll 4
    for (int64_t at = begin; at < end; at += shape.inner) total.add(convert<Real>(x[at]));
    const Real scale = 1 / total.relative_to(total.greatest);
#pragma unroll 4
    for (int64_t at = begin; at < end; at += shape.inner)
      out[at] = convert<T>(exponential<T>(convert<Real>(x[at]) - total.greatest) * scale);
  }
}

}  // namespace

void softmax(Context context, TensorRef x, int32_t axis, TensorMut out) {
  visit_among(FloatTypes{}, x.dtype(), [&](auto type) {
    using T = typename decltype(type)::type;
    T* result = context.allocate<T>(out);
    if (x.size() == 0) return;
    const AxisSplit shape = plugins::split_at(x.shape(), axis);
    const auto stream = context.stream<cudaStream_t>();
    if (shape.inner == 1)
      return queue_rows(x.data<T>(), result, shape.outer, shape.length, true, SoftmaxRow<T>{},
                        stream);
    softmax_lines<<<blocks_for(shape.outer * shape.inner), kThreads, 0, stream>>>(x.data<T>(),
                                                                                  result, shape);
    check_launch();
  });
}

}  // namespace pd::cuda
