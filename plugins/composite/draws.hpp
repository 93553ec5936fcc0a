// Filling tensors with random numbers. A seed of 0 draws from the device's generator.
#ifndef PDPLUG_PLUGINS_COMPOSITE_DRAWS_HPP
#define PDPLUG_PLUGINS_COMPOSITE_DRAWS_HPP

#include "composite/value.hpp"

namespace pd::composite {

// Each of these fills `out`, and returns it. This one needs "uniform", and never gives `max`.
inline Value draw_uniform(Value out, int32_t seed = 0, double min = 0, double max = 1) {
  call_into(
      "uniform", {},
      {{"shape", out.shape()}, {"dtype", out.dtype()}, {"min", min}, {"max", max}, {"seed", seed}},
      {out});
  return out;
}

// It needs "random_integers". By default the values are keys for shuffling, which all but never
// tie.
inline Value draw_integers(Value out, int32_t seed = 0, int64_t min = 0, int64_t max = INT64_MAX) {
  call_into(
      "random_integers", {},
      {{"shape", out.shape()}, {"dtype", out.dtype()}, {"min", min}, {"max", max}, {"seed", seed}},
      {out});
  return out;
}

}  // namespace pd::composite

#endif
