#include "sim/stream.hpp"

#include <pdplug/error.hpp>

#include <chrono>
#include <utility>

#include "sim/controls.hpp"

namespace sim {

Stream::Stream(Memory& memory) : memory_(memory), thread_([this] { serve(); }) {}

Stream::~Stream() {
  push([this] { stopping_ = true; });
  thread_.join();
}

void Stream::push(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  changed_.notify_one();
}

void Stream::serve() {
  while (!stopping_) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !tasks_.empty(); });
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

void Stream::launch(std::function<void()> work) {
  push([this, work = std::move(work), delay = std::chrono::microseconds(delay_microseconds())] {
    std::this_thread::sleep_for(delay);
    try {
      maybe_fail("queued");
      work();
    } catch (const std::exception& error) {
      const std::lock_guard lock(mutex_);
      if (failure_.empty()) failure_ = error.what();
    }
  });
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
