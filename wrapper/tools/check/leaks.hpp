// Finding a leak of device or host memory, without mistaking a growing cache for one.
#pragma once

#include <pdplug/place.hpp>

#include <functional>
#include <optional>

#include "check/result.hpp"

namespace check {

// Repeats `action`, and returns a finding if the memory in use keeps growing. `wait` must wait for
// the work that `action` has queued.
std::optional<Finding> find_leak(pd::Place place, const std::function<void()>& action,
                                 const std::function<void()>& wait);

}  // namespace check
