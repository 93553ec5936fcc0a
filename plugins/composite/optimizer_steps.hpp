// The steps that the built-in optimizers share with Paddle's.
#ifndef PDPLUG_PLUGINS_COMPOSITE_OPTIMIZER_STEPS_HPP
#define PDPLUG_PLUGINS_COMPOSITE_OPTIMIZER_STEPS_HPP

#include "composite/value.hpp"

namespace pd::composite {

// Returns an input of one element, with no dims and in the dtype of `like`.
inline Value one_number(const Value& input, const Value& like) {
  require(input.size() == 1, "a rate, a power or a scale must have 1 element, not ", input.size());
  return input.reshape({}).to(like.dtype());
}

// Returns the next value of an average that keeps the share `decay` of its old one.
inline Value moving_average(const Value& old, const Value& sample, double decay) {
  return old.to(sample.dtype()) * decay + sample * (1 - decay);
}

}  // namespace pd::composite

#endif
