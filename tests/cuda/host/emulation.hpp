// What the emulated launches of this thread did, and how the next ones run.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace emulation {

// Fills shared and scratch memory. It makes a large number of every type.
constexpr int kPoison = 0x7b;

struct Log {
  std::set<std::string> paths;  // of the map and tile kernels, so that a test can reach them all
  // The blocks of each of the other kernels' launches. Only the first few are kept, or the kit
  // would take the list's growth for a leak.
  static constexpr size_t kMostGrids = 16;
  std::vector<int64_t> grids;
  // A thread that reads what another writes between the same two barriers is wrong in one order.
  bool backwards = false;
  int64_t last_blocks = INT64_MAX;  // only so many run, which makes a huge grid affordable
};

inline Log& log() {
  thread_local Log own;
  return own;
}

inline Log& fresh_log() { return log() = {}; }

}  // namespace emulation
