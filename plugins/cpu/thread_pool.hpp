// A small pool of threads that start on first need. It survives fork, and is joined at exit.
#ifndef PDPLUG_PLUGINS_CPU_THREAD_POOL_HPP
#define PDPLUG_PLUGINS_CPU_THREAD_POOL_HPP

#include <pdplug/numeric.hpp>

#include <cstdint>

namespace pd::plugins::host {

// The most threads that one call uses, its caller included: PDPLUG_NUM_THREADS, or else the number
// of CPUs in the affinity mask. The first call decides.
int thread_count();

using RangeFunction = void (*)(const void* context, int64_t begin, int64_t end);

// Calls `function` on disjoint ranges that cover [0, count), on at most `max_threads` threads, and
// returns when all are done. The caller is one of the threads, and the only one if the pool is
// busy, so calls may nest or come from several threads.
//
// If `function` throws a std::exception, so does this, once no thread is at work. An exception
// that came through the pool is a std::bad_alloc, or else a std::runtime_error with its message.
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
// reading and writing `bytes_each`.
template <class Body>
void parallel_items(int64_t count, int64_t bytes_each, const Body& body) {
  const double threads =
      static_cast<double>(count) * static_cast<double>(bytes_each) / min_bytes_per_thread;
  if (count > 0) parallel_for(count, convert<int32_t>(threads), body);
}

// How many pieces cover `size`, of which the last may be short.
constexpr int64_t pieces_of(int64_t size, int64_t piece) { return (size + piece - 1) / piece; }

}  // namespace pd::plugins::host

#endif
