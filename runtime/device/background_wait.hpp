// A driver's wait cannot be interrupted or given a time limit. This runs one on a thread of its
// own, so that the caller can give up on it.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "core/error.hpp"

namespace pdplug {

// Not a std::future: that stores an exception_ptr, which a host with libc++ would corrupt.
class BackgroundWait {
 public:
  // `wait` must own all that it uses, because it may outlive this object.
  template <class Wait>
  explicit BackgroundWait(Wait wait)
      : outcome_(std::make_shared<Outcome>()),
        thread_([outcome = outcome_, wait = std::move(wait)] {
          std::optional<Error> failure = quietly(wait);
          const std::lock_guard lock(outcome->mutex);
          outcome->failure = std::move(failure);
          outcome->finished = true;
          outcome->changed.notify_one();
        }) {}
  BackgroundWait(const BackgroundWait&) = delete;
  BackgroundWait& operator=(const BackgroundWait&) = delete;
  // Leaves an unfinished wait to go on alone.
  ~BackgroundWait() {
    if (thread_.joinable()) thread_.detach();
  }

  // If the wait failed, this throws its failure.
  bool finishes_within(std::chrono::milliseconds limit) {
    std::unique_lock lock(outcome_->mutex);
    if (!outcome_->changed.wait_for(lock, limit, [&] { return outcome_->finished; })) return false;
    lock.unlock();
    thread_.join();
    if (outcome_->failure) throw Error(*outcome_->failure);
    return true;
  }

 private:
  struct Outcome {
    std::mutex mutex;
    std::condition_variable changed;
    bool finished = false;
    std::optional<Error> failure;
  };

  std::shared_ptr<Outcome> outcome_;
  std::thread thread_;
};

}  // namespace pdplug
