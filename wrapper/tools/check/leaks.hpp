// Telling a leak from a cache.
#pragma once

#include <pdplug/place.hpp>

#include <functional>
#include <optional>

#include "check/result.hpp"

namespace check {

// Whether memory keeps growing as `action` is repeated. `settle` waits for its queued work.
std::optional<Finding> find_leak(pd::Place place, const std::function<void()>& action,
                                 const std::function<void()>& settle);

}  // namespace check
