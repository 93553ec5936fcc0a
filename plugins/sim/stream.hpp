// Simulated streams, events and graphs. Each stream is a thread that runs its work in order, later.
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
#include <vector>

#include "sim/memory.hpp"

namespace sim {

using Clock = std::chrono::steady_clock;

// A point in a stream. Once all that was queued before it has run, it holds the time of that.
using Point = std::shared_future<Clock::time_point>;

// The work that a stream was given while it was capturing.
struct Graph {
  std::vector<std::function<void()>> work;
  std::mutex running;  // as in CUDA, launches of one graph take turns
};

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

  // One task, with one delay. A piece of it that throws does not stop the next.
  void launch_graph(std::shared_ptr<Graph> graph);

  // Between these, launch() adds to a graph. Any other use of the stream throws, and then so does
  // end_capture(), which ends the capture all the same.
  void begin_capture();
  std::shared_ptr<Graph> end_capture();
  // Throws, as such a use does, if the calling thread began the capture that is going on.
  void refuse_if_thread_captures(const char* what);
  static bool is_any_capturing() { return capture_count_ > 0; }

  Point mark();
  void wait_for(const Point& point);
  void wait_until_idle();
  // Throws the first failure since the last report, if there is one.
  void report_failure();

 private:
  using Promise = std::promise<Clock::time_point>;

  struct Task {
    std::function<void()> action;
    std::optional<std::chrono::microseconds> delay;  // none for a task that cannot throw
    std::optional<Promise> finished{};
  };

  struct Capture {
    Capture() { ++capture_count_; }
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;
    ~Capture() { --capture_count_; }

    std::shared_ptr<Graph> graph = std::make_shared<Graph>();
    std::thread::id thread = std::this_thread::get_id();
    const char* invalidated_by = nullptr;
  };

  // The point is valid if the task has a promise. `uncapturable` names a task that is not plain
  // work.
  Point push(Task task, const char* uncapturable = nullptr);
  void refuse_if_capturing(const char* what);  // the caller holds the lock
  void serve();
  void run(const Task& task);
  void attempt(const std::function<void()>& work);

  static inline std::atomic<int> capture_count_{0};

  Memory& memory_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  std::deque<Task> taken_;  // the thread's alone; made here, where a lack of memory can be reported
  std::atomic<size_t> unfinished_{0};
  bool asleep_ = false;
  bool stopping_ = false;
  std::string failure_;
  std::unique_ptr<Capture> capture_;
  std::thread thread_;
};

class Event {
 public:
  explicit Event(bool is_for_timing) : is_for_timing_(is_for_timing) {}

  void set(Point point) {
    const std::lock_guard lock(mutex_);
    point_ = std::move(point);
  }

  // Not valid() until the event is first recorded, and such an event is already done.
  Point point() {
    const std::lock_guard lock(mutex_);
    return point_;
  }

  // As in CUDA, this throws unless the event is for timing, and has been recorded and reached.
  Clock::time_point time();

 private:
  const bool is_for_timing_;
  std::mutex mutex_;
  Point point_;
};

}  // namespace sim
