#include "cpu/highway_config.hpp"

#include "cpu/ops/transformer_loops.hpp"

#include <cmath>

#include "cpu/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ops/transformer_loops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/ops/float_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pd::plugins::host::HWY_NAMESPACE {
namespace {

// exp(x) for x up to 0. It is 0 from about where it would be subnormal, which is slow to multiply.
HWY_INLINE Floats flushed_exp(Floats x) {
  const Exponential e = split_exp(at_least(x, -88), 127);
  const Floats power = power_of_two(e.exponent);
  return hn::MulAdd(e.fraction, power, power);
}

// Scales and masks the scores of one vector of queries. Returns their greatest, NaNs aside.
HWY_INLINE Floats finish_scores(const ScoreBlock& block, int64_t query) {
  const FloatTag d;
  const Floats hidden = all(-INFINITY);
  const Floats last_key = block.last_keys ? hn::LoadU(d, block.last_keys + query) : all(INFINITY);
  Floats peak = hidden, key = all(0);
  for (int64_t at = query; at < block.keys * block.pitch; at += block.pitch) {
    Floats score = hn::Mul(hn::LoadU(d, block.scores + at), all(block.scale));
    if (block.mask != nullptr) {
      const Floats mask = hn::LoadU(d, block.mask + at);
      score = block.mask_is_bool ? hn::IfThenElse(hn::Eq(mask, all(0)), hidden, score)
                                 : hn::Add(score, mask);
    }
    if (block.last_keys != nullptr) {
      score = hn::IfThenElse(hn::Gt(key, last_key), hidden, score);
      key = hn::Add(key, all(1));
    }
    hn::StoreU(score, d, block.scores + at);
    peak = hn::Max(score, peak);
  }
  return peak;
}

// A NaN or +inf among the scores reaches the result through the sum.
void exponentiate(const ScoreBlock& given) {
  const FloatTag d;
  // A copy, which the stores below cannot be thought to change.
  const ScoreBlock block = given;
  for (int64_t query = 0; query < block.queries; query += float_lanes) {
    const Floats old_peak = hn::LoadU(d, block.peaks + query);
    const Floats peak = hn::Max(finish_scores(block, query), old_peak);
    const Floats shift = hn::IfThenZeroElse(hn::Eq(peak, all(-INFINITY)), peak);
    Floats sum = all(0);
    for (int64_t at = query; at < block.keys * block.pitch; at += block.pitch) {
      const Floats weight = flushed_exp(hn::Sub(hn::LoadU(d, block.scores + at), shift));
      hn::StoreU(weight, d, block.scores + at);
      sum = hn::Add(sum, weight);
    }
    const Floats shrink = flushed_exp(hn::Sub(old_peak, shift));
    hn::StoreU(peak, d, block.peaks + query);
    hn::StoreU(hn::MulAdd(hn::LoadU(d, block.sums + query), shrink, sum), d, block.sums + query);
    for (int64_t at = query; at < block.value_size * block.pitch; at += block.pitch)
      hn::StoreU(hn::Mul(hn::LoadU(d, block.totals + at), shrink), d, block.totals + at);
  }
}

double sum_of_squares(const float* x, int64_t count) {
  const FloatTag d;
  // A longer row is summed in pieces, whose sums are added in double.
  constexpr int64_t max_run = 256 * float_lanes;
  double sum = 0;
  for (int64_t i = 0; i < count;) {
    const int64_t end = HWY_MIN(i + max_run, count);
    Floats even = all(0), odd = all(0);
    for (; i + 2 * float_lanes <= end; i += 2 * float_lanes) {
      const Floats first = hn::LoadU(d, x + i), second = hn::LoadU(d, x + i + float_lanes);
      even = hn::MulAdd(first, first, even);
      odd = hn::MulAdd(second, second, odd);
    }
    for (; i < end; i += float_lanes) {
      const Floats last = hn::LoadN(d, x + i, end - i);
      even = hn::MulAdd(last, last, even);
    }
    sum += hn::ReduceSum(d, hn::Add(even, odd));
  }
  return sum;
}

void scale_row(float* out, const float* x, int64_t count, float factor, const float* scale) {
  const FloatTag d;
  int64_t i = 0;
  for (; i + float_lanes <= count; i += float_lanes) {
    // The next row. Past the tensor's end, that is harmless.
    __builtin_prefetch(
        reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(x + i) + 4 * count));
    const Floats unit = hn::Mul(hn::LoadU(d, x + i), all(factor));
    hn::StoreU(scale != nullptr ? hn::Mul(unit, hn::LoadU(d, scale + i)) : unit, d, out + i);
  }
  for (; i < count; ++i) out[i] = x[i] * factor * (scale != nullptr ? scale[i] : 1);
}

constexpr TransformerLoops transformer_table{exponentiate, sum_of_squares, scale_row};

}  // namespace
}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pd::plugins::host {

const TransformerLoops& transformer_loops() {
  [[maybe_unused]] const Target target = default_target();
  return PD_COPY_FOR_TARGET(target, transformer_table);
}

}  // namespace pd::plugins::host
#endif
