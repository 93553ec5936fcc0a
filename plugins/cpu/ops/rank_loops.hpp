// The inner loop that sorts short lines, compiled once per SIMD target.
#ifndef PDPLUG_PLUGINS_CPU_OPS_RANK_LOOPS_HPP
#define PDPLUG_PLUGINS_CPU_OPS_RANK_LOOPS_HPP

#include <cstdint>

namespace pd::plugins::host {

// Gives each key its place in a stable sort of its line, by comparing every pair. The lines lie one
// after another. Key is uint32_t or uint64_t.
template <class Key>
void rank_keys(Key* ranks, const Key* keys, int64_t lines, int64_t length);

}  // namespace pd::plugins::host

#endif
