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

void Stream::refuse_if_capturing(const char* what) {
  if (!capture_) return;
  if (!capture_->invalidated_by) capture_->invalidated_by = what;
  pd::fail(PD_ERROR_DEVICE, what, " is not allowed while the stream is capturing");
}

void Stream::refuse_if_thread_captures(const char* what) {
  const std::lock_guard lock(mutex_);
  if (capture_ && capture_->thread == std::this_thread::get_id()) refuse_if_capturing(what);
}

Point Stream::push(Task task, const char* uncapturable) {
  const std::lock_guard lock(mutex_);
  if (capture_) {
    if (uncapturable) refuse_if_capturing(uncapturable);
    capture_->graph->work.push_back(std::move(task.action));
    return {};
  }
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
      if (auto& finished = taken_.front().finished) finished->set_value(Clock::now());
    }
  }
}

void Stream::run(const Task& task) {
  if (!task.delay) return task.action();
  if (task.delay->count() > 0) std::this_thread::sleep_for(*task.delay);
  attempt(task.action);
}

void Stream::attempt(const std::function<void()>& work) {
  try {
    maybe_fail("queued");
    work();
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
  push({std::move(work), delay, Promise()}, "a copy with memory that is not pinned").wait();
}

void Stream::launch_graph(std::shared_ptr<Graph> graph) {
  const std::chrono::microseconds delay(delay_microseconds());
  auto run_all = [this, graph = std::move(graph), delay] {
    std::this_thread::sleep_for(delay);
    const std::lock_guard turn(graph->running);
    for (const std::function<void()>& work : graph->work) attempt(work);
  };
  push({std::move(run_all), {}}, "launching a graph");
}

void Stream::begin_capture() {
  const std::lock_guard lock(mutex_);
  refuse_if_capturing("another capture");
  capture_ = std::make_unique<Capture>();
}

std::shared_ptr<Graph> Stream::end_capture() {
  const std::lock_guard lock(mutex_);
  const std::unique_ptr<Capture> ended = std::move(capture_);
  if (!ended) pd::fail(PD_ERROR_DEVICE, "the stream is not capturing");
  if (ended->invalidated_by)
    pd::fail(PD_ERROR_DEVICE, "the capture was invalidated by ", ended->invalidated_by);
  return ended->graph;
}

Point Stream::mark() {
  return push({[] {}, {}, Promise()}, "recording an event");
}

void Stream::wait_for(const Point& point) {
  if (point.valid()) push({[point] { point.wait(); }, {}}, "waiting for an event");
}

void Stream::wait_until_idle() {
  if (unfinished_ > 0 || is_any_capturing()) push({[] {}, {}, Promise()}, "waiting for it").wait();
}

void Stream::report_failure() {
  const std::lock_guard lock(mutex_);
  refuse_if_capturing("asking for its failures");
  if (!failure_.empty())
    pd::fail(PD_ERROR_DEVICE, "queued work failed: ", std::exchange(failure_, {}));
}

Clock::time_point Event::time() {
  if (!is_for_timing_) pd::fail(PD_ERROR_DEVICE, "the event was not made for timing");
  const Point reached = point();
  if (!reached.valid() || reached.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    pd::fail(PD_ERROR_DEVICE, "the event has not been reached");
  return reached.get();
}

}  // namespace sim
