#include "sim/stream.hpp"

#include <pdplug/error.hpp>

#include <utility>

#include "sim/controls.hpp"

namespace sim {

Stream::Stream(Memory& memory) : memory_(memory), thread_([this] { serve(); }) {}

Stream::~Stream() {
  push([this] { stopping_ = true; });
  thread_.join();
}

void Stream::push(std::function<void()> action, std::optional<std::chrono::microseconds> delay) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back({std::move(action), delay});
  if (asleep_ || !delay) changed_.notify_one();
}

void Stream::serve() {
  // All that is queued is taken at once, so the lock is seldom fought over.
  std::deque<Task> taken;
  while (!stopping_) {
    std::unique_lock lock(mutex_);
    const auto has_tasks = [&] { return !tasks_.empty(); };
    // Waking a thread costs more than a launch. So after work it only naps, and launches leave it
    // be.
    if (!changed_.wait_for(lock, std::chrono::microseconds(100), has_tasks)) {
      asleep_ = true;
      changed_.wait(lock, has_tasks);
      asleep_ = false;
    }
    taken.swap(tasks_);
    lock.unlock();
    for (; !taken.empty(); taken.pop_front()) run(taken.front());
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
  push(std::move(work), std::chrono::microseconds(delay_microseconds()));
}

Point Stream::mark() {
  auto reached = std::make_shared<std::promise<void>>();
  Point point = reached->get_future().share();
  push([reached] { reached->set_value(); });
  return point;
}

void Stream::wait_for(const Point& point) {
  if (point.valid()) push([point] { point.wait(); });
}

void Stream::synchronize() {
  mark().wait();
  const std::lock_guard lock(mutex_);
  if (!failure_.empty())
    pd::fail(PD_ERROR_DEVICE, "queued work failed: ", std::exchange(failure_, {}));
}

}  // namespace sim
