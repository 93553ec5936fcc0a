// argmax, log_softmax and cumsum. A long line is cut into parts, so that it fills the device.
#include <cfloat>
#include <cmath>

#include "cuda/folds.hpp"
#include "cuda/grids.hpp"
#include "cuda/run.hpp"
#include "cuda/scan_kernel.hpp"

namespace pd::cuda {
namespace {

struct FirstGreatest {
  struct State {
    int64_t key;
    int64_t position;
  };

  PD_DataType dtype;
  PD_DataType index_dtype;

  PD_HOST_DEVICE static State identity() { return {INT64_MIN, INT64_MAX}; }

  PD_HOST_DEVICE static State combine(State a, State b) {
    return a.key > b.key || (a.key == b.key && a.position < b.position) ? a : b;
  }

  // Keys are ordered as the values are. The two zeros are equal, and so are all NaNs, at the top.
  template <class T>
  PD_HOST_DEVICE static int64_t key_of(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      const auto magnitude = static_cast<int64_t>(to_word(std::fabs(value)));
      return std::isnan(value) ? INT64_MAX : (value < 0 ? -magnitude : magnitude);
    } else if constexpr (std::is_same_v<T, uint64_t>) {
      return static_cast<int64_t>(value ^ uint64_t{1} << 63U);
    } else {
      return value;
    }
  }

  template <class Bits>
  PD_HOST_DEVICE State lift(Bits word, int64_t position) const {
    int64_t key = 0;
    visit_computed<sizeof(Bits)>(dtype, [&](auto type) {
      key = key_of(decode<typename decltype(type)::type>(word, dtype));
    });
    return {key, position};
  }

  PD_HOST_DEVICE void store(void* out, int64_t at, State state) const {
    if (index_dtype == PD_DTYPE_INT32) {
      static_cast<int32_t*>(out)[at] = static_cast<int32_t>(state.position);
    } else {
      static_cast<int64_t*>(out)[at] = state.position;
    }
  }
};

// The greatest value, and the sum of exp(value - greatest), which the last pass turns into its
// logarithm.
template <class Real>
struct LogSumExp {
  struct State {
    Real greatest;
    Real sum;
  };

  PD_DataType dtype;

  // It is finite, so that a masked value of -inf adds 0 and not NaN.
  PD_HOST_DEVICE static State identity() {
    return {static_cast<Real>(sizeof(Real) == 8 ? -DBL_MAX : -FLT_MAX), 0};
  }

  PD_HOST_DEVICE static State combine(State a, State b) {
    const State high = a.greatest > b.greatest ? a : b;
    const State low = a.greatest > b.greatest ? b : a;
    return {high.greatest, high.sum + low.sum * std::exp(low.greatest - high.greatest)};
  }

  // +inf spoils its whole line, as a NaN does.
  template <class Bits>
  PD_HOST_DEVICE State lift(Bits word, int64_t) const {
    const Real value = decode<Real>(word, dtype);
    return {value, value < INFINITY ? Real{1} : Real{NAN}};
  }

  PD_HOST_DEVICE static void store(void* out, int64_t at, State state) {
    static_cast<State*>(out)[at] = {state.greatest, std::log(state.sum)};
  }
};

template <class Real, class Bits>
struct LogSoftmaxKernel {
  using Shared = void;
  ReducePass pass;
  const Bits* x;
  Bits* out;
  const typename LogSumExp<Real>::State* lines;
  PD_DataType dtype;

  PD_HOST_DEVICE void operator()(int64_t block, uint32_t thread) const {
    const Lane lane = Lane::of(pass, block, static_cast<int>(thread));
    if (!lane.inside) return;
    const auto line = lines[lane.line];
    lane.for_each(pass, x, [&](Bits word, int64_t position) {
      out[lane.first + position * pass.shape.inner] =
          encode<Bits>(decode<Real>(word, dtype) - line.greatest - line.sum, dtype);
    });
  }
};

template <class Real, class Bits>
void queue_log_softmax_of(void* out, Operand x, AxisSplit shape, cudaStream_t stream) {
  using State = typename LogSumExp<Real>::State;
  const std::vector<ReducePass> passes = plan_fold(shape);
  const Scratch lines(static_cast<size_t>(shape.outer * shape.inner) * sizeof(State), stream);
  queue_fold<Bits>(LogSumExp<Real>{x.dtype}, passes, x.data, lines.data(), stream);
  LaunchOn{stream}.grid(
      LogSoftmaxKernel<Real, Bits>{passes[0], static_cast<const Bits*>(x.data),
                                   static_cast<Bits*>(out), static_cast<const State*>(lines.data()),
                                   x.dtype},
      passes[0].blocks);
}

template <class Total>
struct PartSum {
  using State = Total;
  PD_DataType dtype;

  PD_HOST_DEVICE static Total identity() { return 0; }
  PD_HOST_DEVICE static Total combine(Total a, Total b) { return a + b; }
  template <class Bits>
  PD_HOST_DEVICE Total lift(Bits word, int64_t) const {
    return decode<Total>(word, dtype);
  }
  // As a word, which is how the next level reads it.
  PD_HOST_DEVICE static void store(void* out, int64_t at, Total total) {
    static_cast<Word<sizeof(Total)>*>(out)[at] = to_word(total);
  }
};

// What comes before each part is the exclusive running sum of the parts' own totals.
template <class Total, class Bits>
void queue_scan(void* out, Operand x, AxisSplit shape, bool exclusive, bool reverse,
                cudaStream_t stream) {
  using Carry = Word<sizeof(Total)>;
  const ReducePass pass = plan_scan(shape);
  const Scratch carries(pass.parts > 1 ? count_parts(pass) * sizeof(Total) : 0, stream);
  if (pass.parts > 1) {
    queue_pass<PartSum<Total>, Bits>({x.dtype}, pass, x.data, carries.data(), true, stream);
    queue_scan<Total, Carry>(carries.data(), {carries.data(), dtype_of<Total>},
                             {shape.outer, pass.parts, shape.inner}, true, reverse, stream);
  }
  LaunchOn{stream}.grid(
      ScanKernel<Total, Bits>{pass, static_cast<const Bits*>(x.data), static_cast<Bits*>(out),
                              static_cast<const Carry*>(carries.data()), x.dtype, exclusive,
                              reverse},
      pass.blocks);
}

}  // namespace

void queue_argmax(Operand out, Operand x, AxisSplit shape, cudaStream_t stream) {
  const auto queue = [&](auto size) {
    queue_fold<Word<decltype(size)::value>>(FirstGreatest{x.dtype, out.dtype}, plan_fold(shape),
                                            x.data, out.data, stream);
  };
  visit_size(x.dtype, queue, OrderedSizes{});
}

void queue_log_softmax(void* out, Operand x, AxisSplit shape, cudaStream_t stream) {
  const auto queue = [&](auto size) {
    constexpr int kSize = decltype(size)::value;
    queue_log_softmax_of<RealOfSize<kSize>, Word<kSize>>(out, x, shape, stream);
  };
  visit_size(x.dtype, queue, FloatSizes{});
}

// Sums that wrap have the same bits with and without a sign.
void queue_cumsum(void* out, Operand x, AxisSplit shape, bool exclusive, bool reverse,
                  cudaStream_t stream) {
  const auto of_floats = [&](auto size) {
    constexpr int kSize = decltype(size)::value;
    queue_scan<RealOfSize<kSize>, Word<kSize>>(out, x, shape, exclusive, reverse, stream);
  };
  const auto of_integers = [&](auto size) {
    constexpr int kSize = decltype(size)::value;
    queue_scan<Word<std::max(kSize, 4)>, Word<kSize>>(out, x, shape, exclusive, reverse, stream);
  };
  if (plugins::is_float(x.dtype)) return visit_size(x.dtype, of_floats, FloatSizes{});
  visit_size(x.dtype, of_integers, OrderedSizes{});
}

}  // namespace pd::cuda
