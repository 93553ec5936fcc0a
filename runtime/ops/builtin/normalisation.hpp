// The check that layer_norm shares with rms_norm.
#pragma once

#include <initializer_list>

#include "ops/builtin/arguments.hpp"

namespace pdplug {

// Checks a normalisation over the dims of `x` from `begin` on. Each of `parameters` is absent, flat
// or of those dims. Returns the dims before `begin`, which are the shape of the statistics.
inline Dims normalised_rows(Input x, size_t begin, const Attribute& epsilon,
                            std::initializer_list<Input> parameters) {
  const Dims normalised = dims_from(x.dims(), begin);
  const int64_t length = element_count(normalised);
  if (length == 0) x.refuse_shape("; cannot normalise over the empty dims ", normalised);
  epsilon.check_at_least(0);
  for (const Input parameter : parameters) {
    if (!parameter.require_dtype_or_widened(x)) continue;
    if (!may_be_equal(parameter.dims(), {&length, 1}) &&
        !may_be_equal(parameter.dims(), normalised))
      parameter.refuse_shape(", but the normalised dims are ", normalised);
  }
  return {x.dims().data(), begin};
}

}  // namespace pdplug
