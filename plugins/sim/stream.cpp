#include "sim/stream.hpp"

#include <pdplug/error.hpp>

#include <utility>

#include "sim/controls.hpp"

namespace sim {

Stream::Stream(Memory& memory) : memory_(memory), thread_([this] { serve(); }) {}

Stream::~Stream() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    changed_.notify_one();
  }
  thread_.join();
}

Point Stream::push(Task task) {
  const std::lock_guard lock(mutex_);
  Task& pushed = tasks_.emplace_back(std::move(task));
  ++unfinished_;
  if (asleep_ || !pushed.delay || pushed.finished) changed_.notify_one();
  // Only now: dropping a promise that has a future takes memory, and ends the process without it.
  return pushed.finished ? pushed.finished->get_future().share() : Point();
}

void Stream::serve() {
  // All that is queued is taken at once, so the lock is seldom fought over.
  for (;;) {
    std::unique_lock lock(mutex_);
    const auto has_tasks = [&] { return stopping_ || !tasks_.empty(); };
    // Waking a thread costs more than a launch. So after work it only naps, and launches leave it
    // be.
    if (!changed_.wait_for(lock, std::chrono::microseconds(100), has_tasks)) {
      asleep_ = true;
      changed_.wait(lock, has_tasks);
      asleep_ = false;
    }
    if (tasks_.empty()) return;
    taken_.swap(tasks_);
    lock.unlock();
    for (; !taken_.empty(); taken_.pop_front()) {
      run(taken_.front());
      --unfinished_;
      if (auto& finished = taken_.front().finished) finished->set_value();
    }
  }
}

void Stream::run(const Task& task) {
  if (!task.delay) return task.action();
  if (task.delay->count() > 0) std::this_thread::sleep_for(*task.delay);
  try {
    maybe_fail("queued");
    task.action();
  } catch (const std::exception& error) {
    const std::lock_guard lock(mutex_);
    if (failure_.empty()) failure_ = error.what();
  }
}

void Stream::launch(std::function<void()> work) {
  push({std::move(work), std::chrono::microseconds(delay_microseconds())});
}

void Stream::launch_and_wait(std::function<void()> work) {
  const std::chrono::microseconds delay(delay_microseconds());
  push({std::move(work), delay, std::promise<void>()}).wait();
}

Point Stream::mark() {
  return push({[] {}, {}, std::promise<void>()});
}

void Stream::wait_for(const Point& point) {
  if (point.valid()) push({[point] { point.wait(); }, {}});
}

void Stream::wait_until_idle() {
  if (unfinished_ > 0) mark().wait();
}

void Stream::report_failure() {
  const std::lock_guard lock(mutex_);
  if (!failure_.empty())
    pd::fail(PD_ERROR_DEVICE, "queued work failed: ", std::exchange(failure_, {}));
}

}  // namespace sim
