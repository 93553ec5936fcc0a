// A process-wide value behind a lock.
#pragma once

#include <pthread.h>

#include <mutex>

namespace pdplug {

// The value is made at first use and never destroyed, so it serves during exit too. A child of fork
// starts with a new one, since another thread may have been changing the parent's. There can be
// only one of these for each T.
template <class T>
class ForkSafe {
 public:
  class Locked {
   public:
    T* operator->() const { return &value_; }
    T& operator*() const { return value_; }

   private:
    friend class ForkSafe;
    Locked(std::mutex& mutex, T& value) : lock_(mutex), value_(value) {}

    std::lock_guard<std::mutex> lock_;
    T& value_;
  };

  Locked lock() const {
    [[maybe_unused]] static const int registered = [] {
      state_ = new State();
      return pthread_atfork(nullptr, nullptr, [] { state_ = new State{{}, {}, state_}; });
    }();
    return {state_->mutex, state_->value};
  }

 private:
  struct State {
    std::mutex mutex;
    T value;
    State* parents;  // kept, so that it does not count as a leak
  };
  static inline State* state_ = nullptr;
};

}  // namespace pdplug
