// The float32 inner loops of attention and rms_norm, compiled once per SIMD target.
#ifndef PDPLUG_PLUGINS_CPU_OPS_TRANSFORMER_LOOPS_HPP
#define PDPLUG_PLUGINS_CPU_OPS_TRANSFORMER_LOOPS_HPP

#include <cstdint>

namespace pd::plugins::host {

// Some queries and some keys of attention. Each array has a column for each query, and its rows are
// `pitch` elements apart. So a vector holds several queries, and no lanes need to be summed.
struct ScoreBlock {
  int64_t queries;  // a whole number of vectors
  int64_t pitch;
  int64_t keys;
  float scale;
  float* scores;           // [keys]: the dot products, which become their exponentials
  const float* mask;       // [keys], or null
  bool mask_is_bool;       // it then holds 1 and 0
  const float* last_keys;  // the last key that each query sees, counted within the block, or null

  // What the earlier blocks of keys have left. The last two are relative to exp(peak).
  float* peaks;   // the greatest score
  float* sums;    // the sum of the exponentials
  float* totals;  // [value_size]: the sum of the values, weighted by the exponentials
  int64_t value_size;
};

struct TransformerLoops {
  // Updates the peaks and sums, and rescales the totals so that the block's values can be added.
  void (*exponentiate)(const ScoreBlock& block);
  double (*sum_of_squares)(const float* x, int64_t count);
  // out = x * factor * scale, where `scale` may be null and `out` may be exactly `x`.
  void (*scale_row)(float* out, const float* x, int64_t count, float factor, const float* scale);
};

// Those of default_target().
const TransformerLoops& transformer_loops();

}  // namespace pd::plugins::host

#endif
