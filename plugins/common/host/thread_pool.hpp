// A small pool of threads that start on first need. It survives fork, and is joined at exit.
#ifndef PDPLUG_PLUGINS_COMMON_HOST_THREAD_POOL_HPP
#define PDPLUG_PLUGINS_COMMON_HOST_THREAD_POOL_HPP

#include <cstdint>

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

}  // namespace pd::plugins::host

#endif
