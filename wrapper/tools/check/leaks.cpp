#include "check/leaks.hpp"

#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "common/text.hpp"

namespace check {
namespace {

constexpr const char* kMemoryKinds[] = {"device memory, in tensors that it never deletes",
                                        "device memory", "host memory"};
using Usage = std::array<int64_t, std::size(kMemoryKinds)>;

Usage usage_of(pd::Place place) {
#if __GLIBC_PREREQ(2, 33)
  const auto heap = mallinfo2();
#else
  const auto heap = mallinfo();
#endif
  const PD_MemoryStats stats = place.memory_stats();
  return {static_cast<int64_t>(stats.allocated),
          static_cast<int64_t>(stats.device_total - stats.device_free),
          static_cast<int64_t>(heap.uordblks + heap.hblkhd)};
}

}  // namespace

// A cache or a pool stops growing in the end, and another program's use of the device does not
// follow our calls. So growth counts as a leak only if it happens in each of several ever longer
// rounds, has about the same rate per call in the last two, and stops when the calls stop.
std::optional<Finding> find_leak(pd::Place place, const std::function<void()>& action,
                                 const std::function<void()>& wait) {
  constexpr int64_t kBatch = 8;
  constexpr int64_t kLeastPerCall = 8;
  const auto repeat = [&](int64_t calls) {
    for (int64_t i = 1; i <= calls; ++i) {
      action();
      if (i % kBatch == 0) wait();
    }
    return usage_of(place);
  };
  Usage before = repeat(kBatch);
  Usage rate;
  rate.fill(INT64_MAX);
  Usage earlier_rate{};
  constexpr int64_t kLastRound = 1024;
  std::chrono::steady_clock::duration round_time{};
  for (const int64_t calls : std::array<int64_t, 5>{16, 64, 256, 512, kLastRound}) {
    const auto start = std::chrono::steady_clock::now();
    const Usage after = repeat(calls);
    round_time = std::chrono::steady_clock::now() - start;
    bool grows = false;
    earlier_rate = rate;
    for (size_t i = 0; i < rate.size(); ++i) {
      rate[i] = rate[i] < kLeastPerCall ? 0 : (after[i] - before[i]) / calls;
      grows |= rate[i] >= kLeastPerCall;
    }
    if (!grows) return std::nullopt;
    before = after;
  }
  std::this_thread::sleep_for(
      std::min<decltype(round_time)>(round_time, std::chrono::milliseconds(500)));
  const Usage at_rest = usage_of(place);
  for (size_t i = 0; i < rate.size(); ++i) {
    const bool stops = at_rest[i] - before[i] < rate[i] * kLastRound / 8;
    if (stops && rate[i] >= kLeastPerCall && rate[i] < 2 * earlier_rate[i] &&
        earlier_rate[i] < 2 * rate[i]) {
      return Finding("leak", std::string("leaks ") + kMemoryKinds[i],
                     "It keeps about " + common::counted(rate[i], "byte") + " each time.");
    }
  }
  return std::nullopt;
}

}  // namespace check
