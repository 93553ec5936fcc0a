// Timing calls on one thread, for harness.py to read.
#pragma once

#include <ctime>
#include <iostream>
#include <stdexcept>
#include <string>

constexpr int kCalls = 50'000;

// The thread's own time, which leaves out other programs' turns on its core.
inline double thread_nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) * 1e9 + static_cast<double>(now.tv_nsec);
}

// `batch` makes kCalls calls, and returns whether their results were right.
template <class Batch>
void time_batch(const char* name, Batch batch) {
  const double start = thread_nanoseconds();
  if (!batch()) throw std::runtime_error(std::string(name) + " failed, or gave a wrong result");
  std::cout << name << ' ' << (thread_nanoseconds() - start) / kCalls << '\n';
}

// Each case gets a function of its own, so that one loop's registers and alignment do not depend on
// the others.
template <class Call>
[[gnu::noinline]] bool repeat(Call call) {
  for (int i = 0; i < kCalls; ++i) {
    if (!call()) return false;
  }
  return true;
}

// `call` returns whether it succeeded.
template <class Call>
void time_calls(const char* name, Call call) {
  time_batch(name, [&] { return repeat(call); });
}

// This `call` must also leave `expected` in `out`.
template <class Call>
void time_calls(const char* name, float* out, float expected, Call call) {
  *out = 0;
  time_batch(name, [&] { return repeat(call) && *out == expected; });
}
