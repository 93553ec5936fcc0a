// The largest temporary is placed first, and each in the smallest gap that those in use at the same
// time leave ("greedy by size", in Pisarchyk and Lee, 2020).
#include "program/passes.hpp"

namespace pdplug {
namespace {

struct Lifetime {
  Buffer* buffer;
  size_t first;  // the nodes that use it
  size_t last;
  int64_t bytes;  // with padding
  int64_t offset = 0;
};

std::vector<Lifetime> find_lifetimes(const Nodes& nodes) {
  std::vector<Lifetime> lifetimes;
  std::unordered_map<const Buffer*, size_t> positions;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const auto use = [&](const Tensor& tensor) {
      Buffer& buffer = buffer_of(tensor);
      if (!buffer.is_temporary()) return;
      const auto [position, is_new] = positions.emplace(&buffer, lifetimes.size());
      const int64_t padding = -buffer.bytes & (Buffer::kAlignment - 1);
      if (is_new) lifetimes.push_back({&buffer, i, i, buffer.bytes + padding});
      lifetimes[position->second].last = i;
    };
    nodes[i].for_each_read(use);
    nodes[i].for_each_written(use);
  }
  return lifetimes;
}

// `placed` is sorted by offset.
int64_t find_room(const Lifetime& wanted, const std::vector<Lifetime>& placed) {
  int64_t free_from = 0;
  int64_t best_gap = INT64_MAX;
  std::optional<int64_t> best;
  for (const Lifetime& other : placed) {
    if (other.last < wanted.first || wanted.last < other.first) continue;
    if (const int64_t gap = other.offset - free_from; gap >= wanted.bytes && gap < best_gap) {
      best_gap = gap;
      best = free_from;
    }
    free_from = std::max(free_from, other.offset + other.bytes);
  }
  return best.value_or(free_from);
}

}  // namespace

MemoryPlan plan_memory(const Nodes& nodes) {
  std::vector<Lifetime> lifetimes = find_lifetimes(nodes);
  std::stable_sort(lifetimes.begin(), lifetimes.end(),
                   [](const Lifetime& a, const Lifetime& b) { return a.bytes > b.bytes; });
  MemoryPlan plan;
  std::vector<Lifetime> placed;
  for (Lifetime& lifetime : lifetimes) {
    lifetime.offset = find_room(lifetime, placed);
    const auto is_lower = [](const Lifetime& a, const Lifetime& b) { return a.offset < b.offset; };
    placed.insert(std::upper_bound(placed.begin(), placed.end(), lifetime, is_lower), lifetime);
    plan.offsets.emplace_back(lifetime.buffer, lifetime.offset);
    plan.bytes = std::max(plan.bytes, lifetime.offset + lifetime.bytes);
  }
  return plan;
}

}  // namespace pdplug
