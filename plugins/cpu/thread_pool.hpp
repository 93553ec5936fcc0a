// A small pool of threads that start on first need. It survives fork, and is joined at exit.
#ifndef PDPLUG_PLUGINS_CPU_THREAD_POOL_HPP
#define PDPLUG_PLUGINS_CPU_THREAD_POOL_HPP

#include <pdplug/numeric.hpp>

#include <atomic>
#include <cstdint>
#include <new>

namespace pd::plugins::host {

// The most threads that one call uses, its caller included: PDPLUG_NUM_THREADS, or else the number
// of CPUs in the affinity mask. The first call decides.
int thread_count();

using RangeFunction = void (*)(const void* context, int64_t begin, int64_t end);

// Calls `function` on disjoint ranges that cover [0, count), on at most `max_threads` threads, and
// returns when all are done. The caller is one of the threads, and the only one if the pool is
// busy, so calls may nest or come from several threads. `function` must not throw.
void parallel_for(int64_t count, int64_t max_threads, RangeFunction function, const void* context);

// The same, for any `body(begin, end)`.
template <class Body>
void parallel_for(int64_t count, int64_t max_threads, const Body& body) {
  if (max_threads <= 1 || count <= 1) return body(int64_t{0}, count);
  const RangeFunction call = [](const void* context, int64_t begin, int64_t end) {
    (*static_cast<const Body*>(context))(begin, end);
  };
  parallel_for(count, max_threads, call, &body);
}

// Reading and writing less than this does not repay handing the work to a thread.
inline constexpr int64_t min_bytes_per_thread = 128 * 1024;

// parallel_for, on as many threads as are repaid by `count` items that each cost about as much as
// reading and writing `bytes_each`. Here `body` may throw std::bad_alloc, which the caller gets.
template <class Body>
void parallel_items(int64_t count, int64_t bytes_each, const Body& body) {
  const double threads =
      static_cast<double>(count) * static_cast<double>(bytes_each) / min_bytes_per_thread;
  if (count <= 0) return;
  std::atomic<bool> is_out_of_memory = false;
  parallel_for(count, convert<int32_t>(threads), [&](int64_t begin, int64_t end) {
    try {
      body(begin, end);
    } catch (const std::bad_alloc&) {
      is_out_of_memory = true;
    }
  });
  if (is_out_of_memory) throw std::bad_alloc();
}

// How many pieces cover `size`, of which the last may be short.
constexpr int64_t pieces_of(int64_t size, int64_t piece) { return (size + piece - 1) / piece; }

}  // namespace pd::plugins::host

#endif
