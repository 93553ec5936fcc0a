#pragma once

#include <atomic>
#include <cstdint>

namespace pdplug {

// Raises `value` to `candidate`, unless it is at least that already.
inline void atomic_max(std::atomic<uint64_t>& value, uint64_t candidate) {
  uint64_t seen = value.load();
  while (seen < candidate && !value.compare_exchange_weak(seen, candidate)) {
  }
}

}  // namespace pdplug
