// Starting a job on several threads at the same moment, to provoke races.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <thread>
#include <vector>

namespace check {

// Runs `job` on `count` threads, giving each its index, and waits for them. If any of them throws,
// one of the exceptions is rethrown.
inline void on_threads(size_t count, const std::function<void(size_t)>& job) {
  std::atomic<size_t> started{0};
  std::vector<std::exception_ptr> errors(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      for (++started; started < count;) std::this_thread::yield();
      try {
        job(i);
      } catch (...) {
        errors[i] = std::current_exception();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace check
