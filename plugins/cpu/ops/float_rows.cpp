#include "cpu/highway_config.hpp"

#include "cpu/ops/float_rows.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/ops/element_loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ops/float_rows.cpp"
#include <hwy/foreach_target.h>

#include "cpu/ops/float_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pd::plugins::host::HWY_NAMESPACE {
namespace {

// A longer run is summed in pieces, whose sums are added in double.
constexpr int64_t max_float_run = 128 * float_lanes;

// The part of a row that one step covers: a whole vector, or the shorter end of the row.
struct Whole {
  int64_t at;
  HWY_INLINE Floats load(const float* row) const { return hn::LoadU(FloatTag(), row + at); }
  HWY_INLINE void store(float* row, Floats v) const { hn::StoreU(v, FloatTag(), row + at); }
  HWY_INLINE static Floats padded(Floats v, float) { return v; }
};

struct End {
  int64_t at;
  size_t count;
  HWY_INLINE Floats load(const float* row) const { return hn::LoadN(FloatTag(), row + at, count); }
  HWY_INLINE void store(float* row, Floats v) const { hn::StoreN(v, FloatTag(), row + at, count); }
  HWY_INLINE Floats padded(Floats v, float padding) const {
    return hn::IfThenElse(hn::FirstN(FloatTag(), count), v, all(padding));
  }
};

template <class Step>
HWY_INLINE void for_each_step(int64_t begin, int64_t end, const Step& step) {
  for (; begin + float_lanes <= end; begin += float_lanes) step(Whole{begin});
  if (begin < end) step(End{begin, static_cast<size_t>(end - begin)});
}

// Calls take(step, chain) with chains from 0 to 3 in turn, so that four sums can be in flight.
template <class Take>
HWY_INLINE void for_each_chained(int64_t begin, int64_t end, const Take& take) {
  for (; begin + 4 * float_lanes <= end; begin += 4 * float_lanes) {
    take(Whole{begin}, 0);
    take(Whole{begin + float_lanes}, 1);
    take(Whole{begin + 2 * float_lanes}, 2);
    take(Whole{begin + 3 * float_lanes}, 3);
  }
  for_each_step(begin, end, [&](auto step) HWY_ATTR { take(step, 0); });
}

// Asks for a later row while this one is computed. Past the tensor's end, that is harmless.
HWY_INLINE void prefetch(const float* row, int64_t at) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(row) + at * 4));
}

constexpr int64_t max_floats_ahead = 2048;

// The chains at which a step starts a cache line's worth.
constexpr bool starts_line(int chain) { return chain * float_lanes * 4 % cache_line == 0; }

template <class Op>
void map_row(const void* context, void* const* operands, int64_t count) {
  // float_math-inl.hpp has a vector version of each of these. The compiler vectorises the others.
  using HasVectorVersion = TypeList<Exp, Log, Sin, Cos, Erf, Tanh, Sigmoid, Silu, SiluGrad,
                                    Gelu<NormalGate>, Gelu<TanhGate>>;
  if constexpr (is_among<Op, HasVectorVersion>) {
    auto* out = static_cast<float*>(operands[0]);
    const auto* x = static_cast<const float*>(operands[1]);
    if constexpr (std::is_invocable_v<Op, float>) {
      for_each_step(0, count,
                    [=](auto step) HWY_ATTR { step.store(out, apply(Op{}, step.load(x))); });
    } else {
      const auto* y = static_cast<const float*>(operands[2]);
      for_each_step(0, count, [=](auto step) HWY_ATTR {
        step.store(out, apply(Op{}, step.load(x), step.load(y)));
      });
    }
  } else {
    map_operands<Op, float>(context, operands, count);
  }
}

template <class Op>
void map_double_row(const void*, void* const* operands, int64_t count) {
  const hn::ScalableTag<double> d;
  constexpr int64_t lanes = hn::MaxLanes(d);
  auto* out = static_cast<double*>(operands[0]);
  const auto* x = static_cast<const double*>(operands[1]);
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) hn::StoreU(apply(Op{}, hn::LoadU(d, x + i)), d, out + i);
  if (i < count) hn::StoreN(apply(Op{}, hn::LoadN(d, x + i, count - i)), d, out + i, count - i);
}

struct Summing {
  static constexpr float identity = 0;
  HWY_INLINE static Floats join(Floats a, Floats b) { return hn::Add(a, b); }
  HWY_INLINE static float lanes(Floats v) { return hn::ReduceSum(FloatTag(), v); }
};

// These two are right only without NaNs.
struct Greatest {
  static constexpr float identity = -INFINITY;
  HWY_INLINE static Floats join(Floats a, Floats b) { return hn::Max(a, b); }
  HWY_INLINE static float lanes(Floats v) { return hn::ReduceMax(FloatTag(), v); }
};

struct Least {
  static constexpr float identity = INFINITY;
  HWY_INLINE static Floats join(Floats a, Floats b) { return hn::Min(a, b); }
  HWY_INLINE static float lanes(Floats v) { return hn::ReduceMin(FloatTag(), v); }
};

template <class How>
struct Chains {
  Floats values[4];

  HWY_INLINE Chains() {
    for (Floats& value : values) value = all(How::identity);
  }

  HWY_INLINE float joined() const {
    return How::lanes(How::join(How::join(values[0], values[1]), How::join(values[2], values[3])));
  }
};

template <class How, bool FindsNaN = false>
HWY_INLINE float fold(const float* x, int64_t count) {
  Chains<How> chains;
  auto nan = hn::MaskFalse(FloatTag());
  for_each_chained(0, count, [&](auto step, int chain) HWY_ATTR {
    const Floats v = step.padded(step.load(x), How::identity);
    chains.values[chain] = How::join(chains.values[chain], v);
    if constexpr (FindsNaN) nan = hn::Or(nan, hn::IsNaN(v));
  });
  return FindsNaN && !hn::AllFalse(FloatTag(), nan) ? NAN : chains.joined();
}

// Memory delivers more to a reader in two places than in one.
template <int Rows>
HWY_INLINE void sum_together(float* out, const float* in, int64_t cols) {
  double sums[Rows] = {};
  for (int64_t i = 0; i < cols; i += max_float_run) {
    Chains<Summing> chains[Rows];
    for_each_chained(i, std::min(i + max_float_run, cols), [&](auto step, int chain) HWY_ATTR {
      for (int r = 0; r < Rows; ++r) {
        Floats& sum = chains[r].values[chain];
        sum = hn::Add(sum, step.padded(step.load(in + r * cols), 0));
      }
    });
    for (int r = 0; r < Rows; ++r) sums[r] += chains[r].joined();
  }
  for (int r = 0; r < Rows; ++r) out[r] = static_cast<float>(sums[r]);
}

void sum_rows(float* out, const float* in, int64_t rows, int64_t cols) {
  int64_t r = 0;
  for (; r + 2 <= rows; r += 2) sum_together<2>(out + r, in + r * cols, cols);
  if (r < rows) sum_together<1>(out + r, in + r * cols, cols);
}

template <class How>
void extreme_rows(float* out, const float* in, int64_t rows, int64_t cols) {
  for (int64_t r = 0; r < rows; ++r) out[r] = fold<How, true>(in + r * cols, cols);
}

template <class Op>
void columns(float* out, const float* in, int64_t rows, int64_t cols, int64_t stride) {
  fold_columns<Op>(out, in, rows, cols, stride);
}

// A NaN, or an infinite peak, reaches every result through the sum.
template <bool Logarithm>
void softmax_row(float* out, const float* x, int64_t count) {
  const Floats peak = all(fold<Greatest>(x, count));
  double sum = 0;
  for (int64_t i = 0; i < count; i += max_float_run) {
    Floats sums = all(0);
    for_each_step(i, std::min(i + max_float_run, count), [&](auto step) HWY_ATTR {
      prefetch(x, step.at + count);
      prefetch(out, step.at + std::min(count, max_floats_ahead));
      const Floats e = step.padded(lifted_exp(hn::Sub(step.load(x), peak)), 0);
      if constexpr (!Logarithm) step.store(out, e);
      sums = hn::Add(sums, e);
    });
    sum += Summing::lanes(sums);
  }
  const Floats norm = all(static_cast<float>(Logarithm ? std::log(sum * exp_lowering) : 1 / sum));
  for_each_chained(0, count, [=](auto step, int) HWY_ATTR {
    step.store(out, Logarithm ? hn::Sub(hn::Sub(step.load(x), peak), norm)
                              : hn::Mul(step.load(out), norm));
  });
}

// Calls also(step) along the way.
template <class Also>
HWY_INLINE Moments measure(const float* x, int64_t count, float pivot, const Also& also) {
  double sum = 0;
  double squares = 0;
  for (int64_t i = 0; i < count; i += max_float_run) {
    Chains<Summing> sums, square_sums;
    for_each_chained(i, std::min(i + max_float_run, count), [&](auto step, int chain) HWY_ATTR {
      if (starts_line(chain)) prefetch(x, step.at + std::min(count, max_floats_ahead));
      const Floats distance = step.padded(hn::Sub(step.load(x), all(pivot)), 0);
      sums.values[chain] = hn::Add(sums.values[chain], distance);
      square_sums.values[chain] = hn::MulAdd(distance, distance, square_sums.values[chain]);
      also(step);
    });
    sum += sums.joined();
    squares += square_sums.joined();
  }
  const double share = 1 / static_cast<double>(count);
  const double excess = sum * share;
  return {pivot, excess, std::max(squares * share - excess * excess, 0.0)};
}

Moments moments(const float* x, int64_t count, float pivot) {
  return measure(x, count, pivot, [](auto) {});
}

[[gnu::flatten]] Moments normalise(float* out, const float* x, int64_t count, float pivot,
                                   float factor, float shift, const float* scale, const float* bias,
                                   const float* later) {
  const auto unit = [=](auto step) HWY_ATTR {
    return hn::MulAdd(hn::Sub(step.load(x), all(pivot)), all(factor), all(shift));
  };
  if (scale != nullptr && bias != nullptr) {
    return measure(later, count, 0, [=](auto step) HWY_ATTR {
      step.store(out, hn::MulAdd(unit(step), step.load(scale), step.load(bias)));
    });
  }
  for_each_step(0, count, [=](auto step) HWY_ATTR {
    Floats v = unit(step);
    if (scale != nullptr) v = hn::Mul(v, step.load(scale));
    if (bias != nullptr) v = hn::Add(v, step.load(bias));
    step.store(out, v);
  });
  return moments(later, count, 0);
}

template <int Stride, bool WithIndex>
void max_of_run(const WindowRun run, float* out, int32_t* where) {
  const hn::CappedTag<float, min_window_run> d;
  const hn::RebindToSigned<decltype(d)> di;
  constexpr int64_t lanes = hn::MaxLanes(d);
  const auto offsets = hn::Mul(hn::Iota(di, 0), hn::Set(di, Stride));
  for (int64_t next = 0; next < run.count; next += lanes) {
    // The last vector overlaps the one before it.
    const int64_t at = std::min(next, run.count - lanes);
    const int64_t corner = run.first + at * Stride;
    auto best = hn::Neg(hn::Inf(d));
    auto index = hn::Set(di, static_cast<int32_t>(corner));
    for (int64_t y = 0; y < run.rows; ++y) {
      for (int64_t i = corner + y * run.line, end = i + run.cols; i < end; ++i) {
        auto value = hn::LoadU(d, run.image + i);
        if (Stride == 2) value = hn::ConcatEven(d, hn::LoadU(d, run.image + i + lanes), value);
        const auto wins = hn::Or(hn::Gt(value, best), hn::IsNaN(value));
        best = hn::IfThenElse(wins, value, best);
        if (WithIndex)
          index =
              hn::IfThenElse(hn::RebindMask(di, wins), hn::Set(di, static_cast<int32_t>(i)), index);
      }
    }
    hn::StoreU(best, d, out + at);
    if (WithIndex) hn::StoreU(hn::Add(index, offsets), di, where + at);
  }
}

void max_of_any_run(const WindowRun& run, float* out, int32_t* where) {
  if (where) return (run.stride == 1 ? max_of_run<1, true> : max_of_run<2, true>)(run, out, where);
  (run.stride == 1 ? max_of_run<1, false> : max_of_run<2, false>)(run, out, where);
}

template <class... Ops, class... DoubleOps>
constexpr FloatRows make_rows(TypeList<Ops...>, TypeList<DoubleOps...>) {
  return {{map_row<Ops>...},
          {map_double_row<DoubleOps>...},
          {sum_rows, columns<Add>},
          {extreme_rows<Greatest>, columns<Maximum>},
          {extreme_rows<Least>, columns<Minimum>},
          softmax_row<false>,
          softmax_row<true>,
          moments,
          normalise,
          max_of_any_run};
}

constexpr FloatRows row_table = make_rows(SimdOps{}, DoubleSimdOps{});

}  // namespace
}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pd::plugins::host {

const FloatRows& float_rows() {
  [[maybe_unused]] const Target target = default_target();
  return PD_COPY_FOR_TARGET(target, row_table);
}

}  // namespace pd::plugins::host
#endif
