// What the reductions and the norms share.
#ifndef PDPLUG_PLUGINS_COMPOSITE_PADDLE_REDUCTIONS_HPP
#define PDPLUG_PLUGINS_COMPOSITE_PADDLE_REDUCTIONS_HPP

#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {

// No axes means all.
inline Shape reduced_axes(Shape axes, bool reduce_all) { return reduce_all ? Shape() : axes; }

// A reduction's result, or its gradient, with a dim of 1 for each axis that was reduced.
inline Value with_reduced_axes(const Value& result, Shape input_shape, Shape axes) {
  const uint64_t reduced = plugins::axis_mask(axes, input_shape.size());
  Dims kept = input_shape.to_vector();
  for (size_t d = 0; d < kept.size(); ++d) {
    if ((reduced >> d & 1U) != 0) kept[d] = 1;
  }
  return result.reshape(kept);
}

}  // namespace pd::composite::paddle

#endif
