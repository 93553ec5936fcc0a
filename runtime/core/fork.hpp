// Keeping the runtime usable after fork. The child has one thread, so it would wait for ever for a
// lock that another thread held. Each lock of the runtime is therefore declared here, or belongs to
// a device that the parent had started, which the child cannot use.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

namespace pdplug {

// Counts forks. It is 1 in the first process, and one more in each child.
inline std::atomic<uint32_t> process_depth{1};

// fork takes these locks first, so the child inherits consistent data. A thread may take them only
// in this order.
namespace fork_locks {
inline std::recursive_mutex loading;  // recursive, because a plugin may need another
inline std::mutex waiting_storage;
std::mutex& for_storage(const void* storage);  // one of a few; hold only one at a time
inline std::mutex queued_failures;
}  // namespace fork_locks

// A value behind a lock, of which each process has its own: a child starts with a new one. It is
// made at first use and never destroyed, so it serves during exit too.
template <class T>
class PerProcess {
 public:
  class Locked {
   public:
    T* operator->() const { return &value_; }
    T& operator*() const { return value_; }

   private:
    friend class PerProcess;
    Locked(std::mutex& mutex, T& value) : lock_(mutex), value_(value) {}

    std::lock_guard<std::mutex> lock_;
    T& value_;
  };

  Locked lock() {
    State* state = state_.load();
    if (!state || state->depth != process_depth) {
      std::unique_ptr<State> fresh(new State{{}, {}, process_depth, state});
      if (state_.compare_exchange_strong(state, fresh.get())) state = fresh.release();
    }
    return {state->mutex, state->value};
  }

 private:
  struct State {
    std::mutex mutex;
    T value;
    uint32_t depth;
    State* parents;  // the parent's value, kept so that it is not reported as a leak
  };
  std::atomic<State*> state_{nullptr};
};

}  // namespace pdplug
