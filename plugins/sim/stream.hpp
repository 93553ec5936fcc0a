// Simulated streams and events. Each stream is a thread that runs its work in order, later.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <thread>

#include "sim/memory.hpp"

namespace sim {

// A point in a stream, which is ready once all that was queued before it has run.
using Point = std::shared_future<void>;

class Stream {
 public:
  explicit Stream(Memory& memory);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();  // finishes the work first

  Memory& memory() const { return memory_; }

  // The work runs after the configured delay. If it throws, report_failure() says so.
  void launch(std::function<void()> work);
  // Returns once the work has run. If this throws, the work was never queued.
  void launch_and_wait(std::function<void()> work);

  Point mark();
  void wait_for(const Point& point);
  void wait_until_idle();
  // Throws the first failure since the last report, if there is one.
  void report_failure();

 private:
  struct Task {
    std::function<void()> action;
    std::optional<std::chrono::microseconds> delay;  // none for a mark or a wait, which cannot fail
    std::optional<std::promise<void>> finished{};
  };

  Point push(Task task);  // valid if the task has a promise
  void serve();
  void run(const Task& task);

  Memory& memory_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  std::deque<Task> taken_;  // the thread's alone; made here, where a lack of memory can be reported
  std::atomic<size_t> unfinished_{0};
  bool asleep_ = false;
  bool stopping_ = false;
  std::string failure_;
  std::thread thread_;
};

class Event {
 public:
  void set(Point point) {
    const std::lock_guard lock(mutex_);
    point_ = std::move(point);
  }

  // Not valid() until the event is first recorded, and such an event is already done.
  Point point() {
    const std::lock_guard lock(mutex_);
    return point_;
  }

 private:
  std::mutex mutex_;
  Point point_;
};

}  // namespace sim
