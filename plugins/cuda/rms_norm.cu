// rms_norm: a fold finds each row's factor, and a second kernel applies it.
#include <cmath>

#include "cuda/folds.hpp"
#include "cuda/grids.hpp"
#include "cuda/run.hpp"
#include "cuda/values.hpp"

namespace pd::cuda {
namespace {

// The sum of squares, which the last pass turns into the row's factor.
template <class Real>
struct InverseRms {
  struct State {
    Real squares;
  };

  PD_DataType dtype;
  Real length;
  Real epsilon;

  PD_HOST_DEVICE static State identity() { return {0}; }
  PD_HOST_DEVICE static State combine(State a, State b) { return {a.squares + b.squares}; }

  template <class Bits>
  PD_HOST_DEVICE State lift(Bits word, int64_t) const {
    const Real value = decode<Real>(word, dtype);
    return {value * value};
  }

  PD_HOST_DEVICE void store(void* out, int64_t at, State state) const {
    static_cast<Real*>(out)[at] = 1 / std::sqrt(state.squares / length + epsilon);
  }
};

template <class Real, class Bits>
struct RmsNormKernel {
  using Shared = void;
  ReducePass pass;
  const Bits* x;
  Bits* out;
  const Real* factors;
  Operand scale;
  PD_DataType dtype;

  PD_HOST_DEVICE void operator()(int64_t block, uint32_t thread) const {
    const Lane lane = Lane::of(pass, block, static_cast<int>(thread));
    if (!lane.inside) return;
    const Real factor = factors[lane.line];
    lane.for_each(pass, x, [&](Bits word, int64_t column) {
      out[lane.first + column] =
          encode<Bits>(decode<Real>(word, dtype) * factor * scale_at(column), dtype);
    });
  }

  PD_HOST_DEVICE Real scale_at(int64_t column) const {
    if (!scale.data) return 1;
    return scale.dtype == dtype ? decode<Real>(static_cast<const Bits*>(scale.data)[column], dtype)
                                : static_cast<const Real*>(scale.data)[column];
  }
};

}  // namespace

void queue_rms_norm(void* out, void* invvar, Operand x, Operand scale, AxisSplit shape,
                    double epsilon, cudaStream_t stream) {
  const auto queue = [&](auto size) {
    using Bits = Word<decltype(size)::value>;
    using Real = RealOfSize<decltype(size)::value>;
    const std::vector<ReducePass> passes = plan_fold(shape);
    const Scratch scratch(invvar ? 0 : static_cast<size_t>(shape.outer) * sizeof(Real), stream);
    auto* factors = static_cast<Real*>(invvar ? invvar : scratch.data());
    const InverseRms<Real> fold{x.dtype, static_cast<Real>(shape.length),
                                static_cast<Real>(epsilon)};
    queue_fold<Bits>(fold, passes, x.data, factors, stream);
    LaunchOn{stream}.grid(
        RmsNormKernel<Real, Bits>{passes[0], static_cast<const Bits*>(x.data),
                                  static_cast<Bits*>(out), factors, scale, x.dtype},
        passes[0].blocks);
  };
  visit_size(x.dtype, queue, FloatSizes{});
}

}  // namespace pd::cuda
